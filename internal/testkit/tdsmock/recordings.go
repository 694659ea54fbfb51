package tdsmock

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit/testenv"
)

// A Recording is a server's reply to a statement or a call, and what it is stated to hold.
type Recording struct {
	Name    string
	Packets []byte

	Kind    string
	Results []struct {
		Rows [][]*string // values as text
	}
	Errors, Info []struct {
		Number  int32
		Message string
	}
	ReturnStatus *int32 `json:"return_status"`
	OutputParams []struct {
		Name  string
		Value *string
	} `json:"output_params"`
	Steps []Recording
}

// Replay answers every message with the recording.
func (r *Recording) Replay(s *Session, _ Message) {
	_, _ = s.Write(r.Packets) // a client that has gone shows in Next
}

// EachRecording runs a subtest for each recording in the archive of Babelfish's
// replies, and for each of the captures of real servers.
func EachRecording(t *testing.T, archive string, test func(*testing.T, *Recording)) {
	t.Run("babelfish", func(t *testing.T) {
		folder, err := zip.OpenReader(archive)
		if err != nil {
			t.Fatal(err)
		}
		defer folder.Close()
		eachIn(t, folder, test)
	})
	t.Run("sqlserver", func(t *testing.T) { eachIn(t, os.DirFS(testenv.Variable(t, "MILLRACE_TDS_CAPTURES")), test) })
}

func eachIn(t *testing.T, folder fs.FS, test func(*testing.T, *Recording)) {
	files, _ := fs.Glob(folder, "*.json") // the pattern is valid
	if len(files) == 0 {
		t.Fatal("found no recordings")
	}
	for _, file := range files {
		var whole Recording
		stated, err := fs.ReadFile(folder, file)
		if err = cmp.Or(err, json.Unmarshal(stated, &whole)); err != nil {
			t.Fatal(file, err)
		}
		steps := whole.Steps
		if steps == nil {
			steps = []Recording{whole}
		}
		for i, step := range steps {
			if step.Name = strings.TrimSuffix(file, ".json"); whole.Steps != nil {
				step.Name += "." + strconv.Itoa(i+1)
			}
			if step.Packets, err = fs.ReadFile(folder, step.Name+".tds"); err != nil {
				t.Fatal(err)
			}
			if step.Kind != "prelogin" && step.Kind != "login" && step.Kind != "attention" {
				t.Run(step.Name, func(t *testing.T) { test(t, &step) })
			}
		}
	}
}
