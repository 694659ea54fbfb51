package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/ctxio"
	"github.com/millrace/millrace/internal/dialect"
)

// The kinds of a note.
const ofRun, ofCursor = "run", "cursor"

// A runNote is how far a run has got with one table. It is changed in the transaction of the rows.
type runNote struct {
	Of             string `json:"of"` // the move's job
	Creates        bool   `json:"creates,omitempty"`
	CreatedEarlier bool   `json:"createdEarlier,omitempty"` // by a run that did not finish
	Done           bool   `json:"done,omitempty"`
	Rows           int64  `json:"rows,omitempty"`
}

// notes are a run's dealings with the target's table of state.
type notes struct {
	state  dialect.State
	stored map[string]dialect.Note // as the run found them, by job
	exists bool                    // the table does
	inUse  bool                    // this run keeps notes
}

func fingerprint(parts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(asJSON(parts))))
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // only plain values come here
	return string(text)
}

func (m *move) noteJob() string { return fingerprint(ofRun, m.Table) }

func (n *notes) read(ctx context.Context, s *session) error {
	n.state, n.stored = dialect.StateIn(s.db.dialect), map[string]dialect.Note{}
	all, exists, err := n.state.Read(ctx, s.Conn)
	for _, note := range all {
		n.stored[note.Job] = note
	}
	n.exists = exists
	return err
}

// recall takes up what an unfinished run did with a move's table.
func (n *notes) recall(ctx context.Context, m *move) error {
	var note runNote
	t := m.target
	table, err := dialect.ParseTable(t.db.dialect, m.Table)
	if err != nil || json.Unmarshal([]byte(n.stored[m.noteJob()].Content), &note) != nil {
		return nil //nolint:nilerr // there is no note, and a bad name is refused later
	}
	return t.db.borrow(ctx, func(s *session) error {
		if note.Creates && !t.dryRun && table.IsMarked(ctx, s) {
			return table.Abandon(ctx, s.Conn)
		}
		hasRows, err := table.HasRows(ctx, s)
		if dialect.IsMistake(err) || !note.Done { // the user has dropped it, or it was never reached
			m.note.Creates = note.Creates && err == nil && note.CreatedEarlier
			return nil
		}
		m.note.Creates = note.Creates
		switch {
		case err != nil || note.Of != m.job || !hasRows && note.Rows > 0:
		case t.resume:
			m.Status, m.Rows, m.note, t.mayCreate, t.types = DoneEarlier, note.Rows, note, false, nil
		case t.mode != Replace && t.mode != Upsert:
			return optionf("an unfinished run has already written its rows; add %s to go on with that run, or delete its rows from %s", option("Resume"), dialect.StateTable)
		}
		return err
	})
}

// begin notes each table, if the run could be left half done.
func (n *notes) begin(ctx context.Context, s *session, r *run) (err error) {
	m := r.moves[0]
	hasCursors := slices.ContainsFunc(r.moves, func(m *move) bool { return m.cursor != nil })
	hasSteps := m.note.Creates && m.schema != nil && m.schema.OutlastsRows(r.db.dialect)
	_, isNoted := n.stored[m.noteJob()]
	if n.stored == nil || len(r.moves) == 1 && !hasCursors && !hasSteps && !isNoted {
		return nil
	}
	if !n.exists {
		err = n.state.Create(ctx, s.Conn)
	}
	var added []dialect.Note
	for _, m := range r.moves {
		if m.note.Of = m.job; m.note.Creates && !m.target.create && m.Status != DoneEarlier {
			m.note.CreatedEarlier = true
		}
		if stored, has := n.stored[m.noteJob()]; !has {
			added = append(added, dialect.Note{Job: m.noteJob(), TableName: m.Table, Kind: ofRun, Content: asJSON(m.note)})
		} else if err == nil && stored.Content != asJSON(m.note) {
			err = n.state.Change(ctx, s.Conn, m.noteJob(), asJSON(m.note))
		}
	}
	if err == nil {
		err = n.state.Add(ctx, s.Conn, added...)
	}
	if n.inUse = err == nil; !n.inUse && !hasCursors && dialect.IsMistake(err) {
		if len(r.moves) > 1 {
			r.db.report.warn(fmt.Sprintf("if this run fails it cannot be resumed: %v", err))
		}
		return nil
	}
	return err
}

// noteDone belongs in the transaction of the rows.
func (n *notes) noteDone(ctx context.Context, s *session, m *move) (err error) {
	var outdated []string
	for job, note := range n.stored { // a cursor says nothing of other rows than those that it brought
		if note.Kind == ofCursor && note.TableName == m.Table && (m.target.mode == Replace || m.target.create) {
			outdated = append(outdated, job)
		}
	}
	if err = n.state.Remove(ctx, s.Conn, outdated...); err != nil || !n.inUse {
		return err
	}
	if c := m.cursor; c != nil {
		if stored, has := n.stored[c.job]; !has || slices.Contains(outdated, c.job) {
			err = n.state.Add(ctx, s.Conn, dialect.Note{Job: c.job, TableName: m.Table, Kind: ofCursor, Content: asJSON(c.note)})
		} else if stored.Content != asJSON(c.note) {
			err = n.state.Change(ctx, s.Conn, c.job, asJSON(c.note))
		}
	}
	return cmp.Or(err, n.state.Change(ctx, s.Conn, m.noteJob(), asJSON(runNote{Of: m.job, Creates: m.note.Creates, Done: true, Rows: m.Rows})))
}

// end removes the run's notes, unless it has left work for another to take up.
func (n *notes) end(ctx context.Context, r *run, isFinished bool) error {
	isUntouched := r.db.report.left == LeftNothing && !slices.ContainsFunc(r.moves, func(m *move) bool {
		return m.Status == Done || m.Status == DoneEarlier || m.note.CreatedEarlier
	})
	if !isFinished && !isUntouched || !n.inUse && !n.exists {
		return nil
	}
	ctx, cancel := ctxio.Outlast(ctx, dialect.Patience)
	defer cancel()
	var jobs []string
	for i := 0; n.inUse && i < len(r.moves); i++ {
		jobs = append(jobs, r.moves[i].noteJob())
	}
	err := r.db.borrow(ctx, func(s *session) error { return n.state.Clear(ctx, s.Conn, jobs) })
	if err != nil && isFinished && n.inUse {
		return optionf("the run is still noted as unfinished in %s: %v; end it with %s", dialect.StateTable, err, option("Resume"))
	}
	return nil
}
