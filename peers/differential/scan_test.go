//go:build go1.27

package differential

import (
	"context"
	"database/sql"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/server"
)

// Before Go 1.27 it is database/sql that fills the RawBytes, so both drivers give nil.
func TestEmptyTextIsNotNilRawBytes(t *testing.T) {
	wantOnPage(t, "migrating-mssql.md", "Empty text into `sql.RawBytes`")
	f := frame.New(frame.Field{Type: frame.Type{Kind: frame.String}})
	f.Column(0).AppendString("")
	p := mssqlPair(t, "", func(_ context.Context, _ *server.Request, w *server.Reply) error { return w.Frame(f) })
	for db, wantNil := range map[*sql.DB]bool{p.theirs: true, p.ours: false} {
		rows, err := db.Query("SELECT it")
		testkit.Check(t, err)
		var got sql.RawBytes
		rows.Next()
		testkit.Check(t, rows.Scan(&got))
		if (got == nil) != wantNil {
			t.Errorf("got %#v, want nil: %v", got, wantNil)
		}
		testkit.Check(t, rows.Close())
	}
}
