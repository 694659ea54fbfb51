// Package tdsrecord reads recorded TDS traffic, in the form that
// internal/mssql/tds/testdata describes. It imports no codec, so that theirs can use it.
package tdsrecord

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// An Exchange is a request, its reply, and what they are stated to hold.
type Exchange struct {
	Name        string `json:"-"`
	Sent, Reply []byte `json:"-"` // packets; not every reply has its request
	Captured    bool   `json:"-"` // from a real SQL Server

	Kind, SQL, Request string
	Params             []Param
	Data               Result // of a bulk load
	Results            []Result
	Errors, Info       []Message
	ReturnStatus       *int32   `json:"return_status"`
	OutputParams       []Output `json:"output_params"`
	RowCounts          []uint64 `json:"row_counts"`
}

// A Result is a result set or a table, with its values as text.
type Result struct {
	Columns []struct {
		Name, Type string
		WireType   string `json:"wire_type"`
	}
	Rows [][]*string
}

// A Message is an error or a notice.
type Message struct {
	Number  int32
	Message string
}

// A Param is a parameter of a call. Its value is text, null or a [Result].
type Param struct {
	Name, Type string
	Value      json.RawMessage
	Output     bool
}

// An Output is the value that a parameter came back with.
type Output struct {
	Name  string
	Value *string
}

// Each runs a subtest for each exchange in the archive of Babelfish's traffic,
// and for each of the captures of real servers, but for those of the given kinds.
func Each(t *testing.T, archive string, test func(*testing.T, Exchange), except ...string) {
	run := func(t *testing.T, all []Exchange) {
		for _, e := range all {
			if !slices.Contains(except, e.Kind) {
				t.Run(e.Name, func(t *testing.T) { test(t, e) })
			}
		}
	}
	t.Run("babelfish", func(t *testing.T) { run(t, Babelfish(t, archive)) })
	t.Run("sqlserver", func(t *testing.T) { run(t, load(t, os.DirFS(testenv.Variable(t, "MILLRACE_TDS_CAPTURES")), true)) })
}

// Babelfish returns the exchanges in an archive.
func Babelfish(t testing.TB, archive string) []Exchange {
	t.Helper()
	folder, err := zip.OpenReader(archive)
	testkit.Check(t, err)
	defer folder.Close()
	return load(t, folder, false)
}

// load leaves out PRELOGIN, whose reply is not made of tokens.
func load(t testing.TB, folder fs.FS, captured bool) (all []Exchange) {
	t.Helper()
	for _, file := range testkit.Must(fs.Glob(folder, "*.json")) {
		var whole struct {
			Exchange
			Steps []Exchange
		}
		stated, err := fs.ReadFile(folder, file)
		if err = cmp.Or(err, json.Unmarshal(stated, &whole)); err != nil {
			t.Fatal(file, err)
		}
		steps := whole.Steps
		if steps == nil {
			steps = []Exchange{whole.Exchange}
		}
		for i, step := range steps {
			if step.Name, step.Captured = strings.TrimSuffix(file, ".json"), captured; whole.Steps != nil {
				step.Name += "." + strconv.Itoa(i+1)
			}
			step.Sent, _ = fs.ReadFile(folder, step.Name+".req")
			step.Reply, err = fs.ReadFile(folder, step.Name+".tds")
			testkit.Check(t, err)
			if step.Kind != "prelogin" {
				all = append(all, step)
			}
		}
	}
	if len(all) < 40 {
		t.Fatalf("found only %d recordings", len(all))
	}
	return all
}
