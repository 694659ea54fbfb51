package transfer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/internal/atomicfile"
	"github.com/millrace/millrace/internal/store"
)

// The journal has a line for each part that was finished since the manifest was saved,
// as saving that for each would take time in the square of the parts. An export that
// ends in good order, even by failing, saves the manifest and removes the journal.
const journalName = "_manifest.journal"

type journalLine struct {
	Index int   `json:"index"`
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

// noteDone puts on disk that a part is there. It may be called from several goroutines.
func (s *staging) noteDone(ctx context.Context, part manifestPart) error {
	line, _ := json.Marshal(journalLine{part.Index, part.Rows, part.Bytes}) // numbers cannot fail
	if line = append(line, '\n'); s.inPlace != nil {
		return s.inPlace.addToJournal(ctx, line)
	}
	file, err := os.OpenFile(filepath.Join(s.path, journalName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, atomicfile.Permissions(s.older(manifestName))|0o200)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return cmp.Or(err, file.Sync(), file.Close())
}

// replay marks the journal's parts as done. A line that a crash has torn is passed over, so its part is read again.
func (s *staging) replay(ctx context.Context, m *manifest) error {
	text, err := store.ReadFile(ctx, s.pathOf(journalName))
	for line := range bytes.Lines(text) {
		var done journalLine
		if json.Unmarshal(line, &done) == nil && done.Index >= 0 && done.Index < len(m.Parts) {
			part := &m.Parts[done.Index]
			part.Done, part.Rows, part.Bytes = true, done.Rows, done.Bytes
		}
	}
	return unlessAbsent(err)
}

// checkpoint saves the manifest, which then needs no journal. No part may be under way.
func (s *staging) checkpoint(ctx context.Context, m *manifest) error {
	ctx, cancel := store.Linger(ctx)
	defer cancel()
	if err := s.write(ctx, manifestName, m.encode); err != nil {
		return err
	}
	if s.inPlace != nil {
		return s.inPlace.dropJournal(ctx)
	}
	return store.Remove(ctx, s.pathOf(journalName))
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
