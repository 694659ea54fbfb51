package mssql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mssql"
)

func wantNumber(t testing.TB, err error, number int32) {
	t.Helper()
	if e, ok := errors.AsType[mssql.Error](err); !ok || e.Number != number {
		t.Errorf("got the error %v; want the server's error %d", err, number)
	}
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func one[T any](t testing.TB, db querier, query string, args ...any) (v T) {
	t.Helper()
	testkit.Check(t, db.QueryRowContext(context.Background(), query, args...).Scan(&v))
	return v
}

func begin(t testing.TB, db *sql.DB, options *sql.TxOptions) *sql.Tx {
	t.Helper()
	tx, err := db.BeginTx(t.Context(), options)
	testkit.Check(t, err)
	return tx
}

// readAll spells out a reply, with | between rows and || between result sets.
func readAll(t testing.TB, db querier, query string, args ...any) string {
	t.Helper()
	text, err := tryReadAll(db, query, args...)
	testkit.Check(t, err)
	return text
}

func tryReadAll(db querier, query string, args ...any) (string, error) {
	rows, err := db.QueryContext(context.Background(), query, args...)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var sets []string
	for more := true; more; more = rows.NextResultSet() {
		var lines []string
		for rows.Next() {
			values, err := scanAny(rows)
			if err != nil {
				return "", err
			}
			cells := make([]string, len(values))
			for i, v := range values {
				cells[i] = spell(v)
			}
			lines = append(lines, strings.Join(cells, " "))
		}
		sets = append(sets, strings.Join(lines, "|"))
	}
	return strings.Join(sets, "||"), rows.Err()
}

func scanAny(rows *sql.Rows) ([]any, error) {
	columns, _ := rows.Columns() // Scan reports the same error
	values, pointers := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		pointers[i] = &values[i]
	}
	return values, rows.Scan(pointers...)
}

func spell(v any) string {
	switch v := v.(type) {
	case []byte:
		if len(v) > 0 && strings.Trim(string(v), "-.0123456789") == "" {
			return string(v)
		}
		return fmt.Sprintf("0x%X", v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(v)
}

// runMessageLoop runs the loop that sqlexp documents, and spells out what it met.
func runMessageLoop(ctx context.Context, rows *sql.Rows, messages *sqlexp.ReturnMessage) string {
	var log strings.Builder
	for active := true; active; {
		switch m := messages.Message(ctx).(type) {
		case sqlexp.MsgNotice:
			fmt.Fprintf(&log, "notice %s;", m.Message.String())
		case sqlexp.MsgError:
			if e, ok := errors.AsType[mssql.Error](m.Error); ok {
				fmt.Fprintf(&log, "error %s;", e.Message)
			} else {
				log.WriteString("failure;")
			}
		case sqlexp.MsgRowsAffected:
			fmt.Fprintf(&log, "count %d;", m.Count)
		case sqlexp.MsgNext:
			for rows.Next() {
				values, _ := scanAny(rows)
				fmt.Fprintf(&log, "row %v;", values[0])
			}
		case sqlexp.MsgNextResultSet:
			log.WriteString("next;")
			active = rows.NextResultSet()
		}
	}
	return log.String()
}
