package servercompat

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/server"
)

var goMSSQL = servertest.Client{Driver: "sqlserver", Protocol: server.TDS}

func TestGoMSSQL(t *testing.T) { goMSSQL.Run(t) }

// spellAs writes one of go-mssqldb's values as a frame does.
func spellAs(s servertest.Sample) func(any) string {
	places := strings.TrimSuffix(".0000000"[:1+min(s.Scale, 7)], ".")
	layouts := map[frame.Kind]string{
		frame.Date: time.DateOnly, frame.Time: time.TimeOnly + places, frame.DateTime: time.DateTime + places,
		frame.Timestamp: time.DateTime + places + "-07:00", frame.DateTimeOffset: time.DateTime + places + " -07:00",
	}
	return func(value any) string {
		var id mssql.UniqueIdentifier
		switch v := value.(type) {
		case bool:
			return map[bool]string{false: "0", true: "1"}[v]
		case time.Time:
			return v.Format(layouts[s.Kind])
		case []byte:
			if s.Kind == frame.UUID && id.Scan(v) == nil {
				return id.String()
			}
		}
		return plain(value)
	}
}

func TestGoMSSQLReadsEveryType(t *testing.T) {
	db := goMSSQL.Open(t, servertest.Start(t), "encrypt=disable&packet+size=512")
	for _, s := range servertest.Samples {
		if s.TDS == "" {
			var value any
			testkit.WantText(t, db.QueryRow("SAMPLE "+s.Name).Scan(&value), s.Name)
			continue
		}
		rows, err := db.Query("SAMPLE " + s.Name)
		testkit.Check(t, err)
		wantSample(t, rows, s, s.TDS, s.Values, spellAs(s))
	}
}

func TestGoMSSQLUnderEachEncryption(t *testing.T) {
	certificate := testcert.New(t, "localhost", "127.0.0.1")
	for encrypt, least := range map[string]server.Encryption{"false": server.EncryptLogin, "true": server.EncryptAll, "strict": server.EncryptStrict} {
		t.Run(encrypt, func(t *testing.T) {
			e := servertest.Start(t, func(s *server.Server) { s.TLS, s.Encryption = certificate.Server, least })
			db := goMSSQL.Open(t, e, "encrypt="+encrypt+"&certificate="+url.QueryEscape(certificate.PEMFile))
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			go func() { _, _ = db.ExecContext(ctx, "TEST wait") }()
			e.Expect(t, "waiting")
			cancel()
			e.Expect(t, "cancelled")
			for range 2 { // the pool resets the connection in between
				_, err := db.Exec("TEST session")
				testkit.Check(t, err)
				e.Expect(t, fmt.Sprintf("app in shop, encrypted %v, transaction false, data <nil>", encrypt != "false"))
			}
		})
	}
}

func TestGoMSSQLCallsAProcedure(t *testing.T) {
	db := goMSSQL.Open(t, servertest.Start(t), "")
	var doubled int64
	var status mssql.ReturnStatus
	_, err := db.Exec("twice", sql.Named("n", 21), sql.Named("doubled", sql.Out{Dest: &doubled}), &status)
	if err != nil || doubled != 42 || status != 7 {
		t.Errorf("got %d and the status %d: %v", doubled, status, err)
	}
	_, err = db.Exec("TEST fail")
	if e, ok := errors.AsType[mssql.Error](err); !ok || e.Number != 2627 || e.Class != 14 || e.State != 3 {
		t.Errorf("got %#v", err)
	}
}

func TestGoMSSQLSendsATableAndGetsText(t *testing.T) {
	e := servertest.Start(t, func(s *server.Server) {
		s.Handler = server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			table := req.Param(0).Table
			return w.Output(req.Params.Index("summary"), fmt.Sprintf("%d rows, to %s", table.Len(), table.Column(1).Bytes(1)))
		})
	})
	type person struct {
		ID   int64
		Name string
	}
	var summary string
	_, err := goMSSQL.Open(t, e, "").Exec("dbo.Add",
		sql.Named("people", mssql.TVP{TypeName: "dbo.People", Value: []person{{1, "Ann"}, {2, "Zoë"}}}), sql.Named("summary", sql.Out{Dest: &summary}))
	if err != nil || summary != "2 rows, to Zoë" {
		t.Errorf("got %q: %v", summary, err)
	}
}

func TestGoMSSQLBulkLoads(t *testing.T) {
	e := servertest.Start(t)
	conn, err := goMSSQL.Open(t, e, "").Conn(t.Context())
	testkit.Check(t, err)
	defer conn.Close()
	stmt, err := conn.PrepareContext(t.Context(), mssql.CopyIn("people", mssql.BulkOptions{}, "id", "name"))
	testkit.Check(t, err)
	defer stmt.Close()
	for id := 1; id <= 10_000; id++ {
		var name any
		if id%4 != 0 {
			name = fmt.Sprint("né ", id)
		}
		_, err = stmt.Exec(id, name)
		testkit.Check(t, err)
	}
	result, err := stmt.Exec()
	testkit.Check(t, err)
	if n, _ := result.RowsAffected(); n != 10_000 {
		t.Errorf("%d rows were loaded", n)
	}
	e.Expect(t, "load people: 10000 rows, sum 50005000, 2500 NULL")
}
