package servercompat

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/server"
)

var goSQLDriver = servertest.Client{Driver: "mysql", Protocol: server.MySQL}

func TestGoSQLDriver(t *testing.T) { goSQLDriver.Run(t) }

// wantSample compares a sample's rows, as spelled by spell, and the name of its type.
func wantSample(t *testing.T, rows *sql.Rows, s servertest.Sample, typeName string, want []string, spell func(any) string) {
	t.Helper()
	defer rows.Close()
	types, err := rows.ColumnTypes()
	testkit.Check(t, err)
	if got := types[0].DatabaseTypeName(); got != typeName || types[0].Name() != s.Name {
		t.Errorf("%s: got the column %s of type %s, want %s", s.Name, types[0].Name(), got, typeName)
	}
	if precision, scale, _ := types[0].DecimalSize(); typeName == "DECIMAL" && s.Kind.IsDecimal() && (int(precision) != s.Precision || int(scale) != s.Scale) {
		t.Errorf("%s: got DECIMAL(%d,%d)", s.Name, precision, scale)
	}
	var got []string
	for rows.Next() {
		var value any
		if testkit.Check(t, rows.Scan(&value)); value == nil {
			got = append(got, "<null>")
		} else {
			got = append(got, spell(value))
		}
	}
	if want = append(slices.Clip(want), "<null>"); rows.Err() != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %.50q, want %.50q: %v", s.Name, got, want, rows.Err())
	}
}

func plain(value any) string {
	if b, ok := value.([]byte); ok {
		return string(b)
	}
	return fmt.Sprint(value)
}

func TestGoSQLDriverReadsEveryType(t *testing.T) {
	db := goSQLDriver.Open(t, servertest.Start(t), "")
	for _, s := range servertest.Samples {
		rows, err := db.Query("SAMPLE " + s.Name)
		testkit.Check(t, err)
		wantSample(t, rows, s, s.MySQL, s.MySQLText(), plain)

		stmt, err := db.Prepare("SAMPLE " + s.Name)
		testkit.Check(t, err)
		rows, err = stmt.Query()
		testkit.Check(t, err)
		wantSample(t, rows, s, s.MySQL, s.MySQLText(), plain)
		testkit.Check(t, stmt.Close())
	}
}

func TestGoSQLDriverConnectsWithItsSettings(t *testing.T) {
	certificate := testcert.New(t, "localhost", "127.0.0.1")
	for _, native := range []bool{false, true} {
		e := servertest.Start(t, func(s *server.Server) {
			s.TLS, s.Encryption, s.NativePassword = certificate.Server, server.EncryptAll, native
		})
		db := goSQLDriver.Open(t, e, "tls=skip-verify&charset=utf8mb4&collation=utf8mb4_bin&maxAllowedPacket=0&autocommit=1&compress=true")
		_, err := db.Exec("TEST session")
		testkit.Check(t, err)
		e.Expect(t, "app in shop, encrypted true, transaction false, data <nil>")
	}
}

func TestGoSQLDriverSendsALongParameterAhead(t *testing.T) {
	want := strings.Repeat("long ", 50_000)
	e := servertest.Start(t, func(s *server.Server) {
		s.Handler = server.HandlerFunc(func(_ context.Context, req *server.Request, _ *server.Reply) error {
			var got string
			if err := req.Scan(&got, nil); err != nil || got != want {
				return fmt.Errorf("%d bytes came: %w", len(got), err)
			}
			return nil
		})
	})
	_, err := goSQLDriver.Open(t, e, "maxAllowedPacket=4096").Exec("INSERT INTO t VALUES (?, ?)", want, 1)
	testkit.Check(t, err)
}

func TestALongErrorIsCutBetweenCharacters(t *testing.T) {
	e := servertest.Start(t, func(s *server.Server) {
		s.Handler = server.HandlerFunc(func(context.Context, *server.Request, *server.Reply) error {
			return errors.New(strings.Repeat("é", 1000))
		})
	})
	_, err := goSQLDriver.Open(t, e, "").Exec("SCAN")
	if e, ok := errors.AsType[*mysql.MySQLError](err); !ok || e.Message != strings.Repeat("é", 255) {
		t.Errorf("got %v", err)
	}
}

func TestGoSQLDriverGetsAnErrorsCodes(t *testing.T) {
	_, err := goSQLDriver.Open(t, servertest.Start(t), "").Exec("TEST fail")
	if e, ok := errors.AsType[*mysql.MySQLError](err); !ok || e.Number != 1105 || string(e.SQLState[:]) != "23000" {
		t.Errorf("got %v", err)
	}
}
