package mssql_test

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
)

const recordings = "../internal/mssql/tds/testdata/babelfish.zip"

// isStated reports whether a scanned value is the one that a recording spells.
func isStated(value any, stated *string) bool {
	if value == nil || stated == nil {
		return value == nil && stated == nil
	}
	switch v := value.(type) {
	case bool:
		return *stated == map[bool]string{false: "0", true: "1"}[v]
	case float64:
		wide, _ := strconv.ParseFloat(*stated, 64)
		narrow, _ := strconv.ParseFloat(*stated, 32)
		return v == wide || v == narrow
	case []byte:
		var id mssql.UniqueIdentifier
		return string(v) == *stated || strings.EqualFold(hex.EncodeToString(v), strings.TrimPrefix(*stated, "0x")) ||
			id.Scan(v) == nil && id.String() == *stated
	case time.Time:
		for _, layout := range []string{time.DateOnly, time.TimeOnly, time.DateTime, time.DateTime + " -07:00"} {
			if want, err := time.Parse(layout, *stated); err == nil {
				if layout == time.TimeOnly {
					want = want.AddDate(1, 0, 0)
				}
				return spell(want) == spell(v)
			}
		}
	}
	return fmt.Sprint(value) == *stated
}

func checkRows(t *testing.T, rows *sql.Rows, stated [][]*string) {
	t.Helper()
	n := 0
	for ; rows.Next(); n++ {
		values, err := scanAny(rows)
		testkit.Check(t, err)
		for i, v := range values {
			if n < len(stated) && !isStated(v, stated[n][i]) {
				t.Errorf("row %d, column %d is %.80s", n+1, i+1, spell(v))
			}
		}
	}
	testkit.Equal(t, n, len(stated))
}

// The message loop shows all of a reply, also what follows an error.
func TestRecordingsGiveTheirStatedValues(t *testing.T) {
	tdsmock.EachRecording(t, recordings, func(t *testing.T, rec *tdsmock.Recording) {
		var (
			messages        sqlexp.ReturnMessage
			status          mssql.ReturnStatus
			sets            int
			errors, notices []string
		)
		args, outputs := []any{&messages, &status}, make([]sql.Null[any], len(rec.OutputParams))
		for i, p := range rec.OutputParams {
			args = append(args, sql.Named(strings.TrimPrefix(p.Name, "@"), sql.Out{Dest: &outputs[i]}))
		}
		db := openMock(t, "", rec.Replay)
		rows, err := db.Query("p", args...)
		testkit.Check(t, err)
		for active := true; active; {
			switch m := messages.Message(t.Context()).(type) {
			case sqlexp.MsgNext:
				checkRows(t, rows, rec.Results[sets].Rows)
				sets++
			case sqlexp.MsgError:
				errors = append(errors, m.Error.Error())
			case sqlexp.MsgNotice:
				notices = append(notices, m.Message.String())
			case sqlexp.MsgNextResultSet:
				active = rows.NextResultSet()
			}
		}
		if slices.Contains([]string{"transactions.1", "transactions.4", "pytds-begin-transaction"}, path.Base(t.Name())) {
			wantIs(t, rows.Err(), millrace.ErrTransactionLeftOpen)
			errors = errors[:len(errors)-1]
		} else {
			testkit.Check(t, rows.Err())
		}
		testkit.Equal(t, fmt.Sprint(sets, len(errors), len(notices)), fmt.Sprint(len(rec.Results), len(rec.Errors), len(rec.Info)))
		for i, e := range rec.Errors {
			testkit.Equal(t, errors[i], fmt.Sprintf("mssql: %s (%d)", e.Message, e.Number))
		}
		for i, info := range rec.Info {
			testkit.Equal(t, notices[i], info.Message)
		}
		if rec.ReturnStatus != nil {
			testkit.Equal(t, int32(status), *rec.ReturnStatus)
		}
		for i, p := range rec.OutputParams {
			if !isStated(outputs[i].V, p.Value) {
				t.Errorf("the output %s is %v", p.Name, outputs[i].V)
			}
		}
		db.wantConnections(t, 1)
	})
}
