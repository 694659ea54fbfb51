package mssqlcompat

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-sql/sqlexp"
	"github.com/google/uuid"
	theirs "github.com/microsoft/go-mssqldb"
	"github.com/shopspring/decimal"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	ours "github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/peers/internal/spell"
)

const (
	theirDriver = "sqlserver"
	ourDriver   = "millrace-mssql"
	recordings  = "../../internal/mssql/tds/testdata/babelfish.zip"
)

func open(t *testing.T, driver, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	testkit.Check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// sameLines compares what the two drivers did.
func sameLines(t *testing.T, their, our []string) {
	t.Helper()
	for i := range min(len(their), len(our)) {
		if their[i] != our[i] {
			t.Fatalf("line %d differs\ngo-mssqldb: %.400s\n  millrace: %.400s", i+1, their[i], our[i])
		}
	}
	if len(their) != len(our) || len(our) == 0 {
		t.Fatalf("go-mssqldb gave %d lines and millrace %d:\n%.1000q\n%.1000q", len(their), len(our), their, our)
	}
}

// beginning names the recordings in which a transaction begins.
var beginning = regexp.MustCompile(`/(transactions\.[14]|pytds-begin-transaction)$`)

// eachRecording compares what read makes of each recording with either driver.
func eachRecording(t *testing.T, options string, read func(db *sql.DB, driver, statement string) []string) {
	tdsmock.EachRecording(t, recordings, func(t *testing.T, rec *tdsmock.Recording) {
		if strings.Contains(rec.Name, "sessionstate") {
			t.Skip("go-mssqldb cannot read a SESSIONSTATE token")
		}
		dsn, statement := tdsmock.Start(t, rec.Replay)+options, "a statement"
		if beginning.MatchString(t.Name()) {
			if _, err := open(t, ourDriver, dsn).Exec(statement); !errors.Is(err, millrace.ErrTransactionLeftOpen) {
				t.Errorf("a statement that did not ask for its transaction gave %v", err)
			}
			statement = "BEGIN TRANSACTION"
		}
		sameLines(t, read(open(t, theirDriver, dsn), theirDriver, statement), read(open(t, ourDriver, dsn), ourDriver, statement))
	})
}

type (
	label string
	count int32
	blob  []byte
	// witness shows what a Scanner is given.
	witness struct{ got string }
)

func (w *witness) Scan(src any) error {
	w.got = show(src)
	return nil
}

func destinations(driver string) []any {
	own := []any{
		new(ours.UniqueIdentifier), new(ours.NullUniqueIdentifier), new(ours.NullDate), new(ours.NullDateTime), new(ours.NullTime),
		new(ours.Money[decimal.Decimal]), new(ours.Money[decimal.NullDecimal]),
	}
	if driver == theirDriver {
		own = []any{
			new(theirs.UniqueIdentifier), new(theirs.NullUniqueIdentifier), new(theirs.NullDate), new(theirs.NullDateTime), new(theirs.NullTime),
			new(theirs.Money[decimal.Decimal]), new(theirs.Money[decimal.NullDecimal]),
		}
	}
	return append(own,
		new(any), new(string), new([]byte), new(bool), new(time.Time), new(float32), new(float64),
		new(int), new(int8), new(int16), new(int32), new(int64), new(uint), new(uint8), new(uint16), new(uint32), new(uint64),
		new(*string), new(*int64), new(*float64), new(*time.Time), new(label), new(count), new(blob), new(time.Duration),
		new(sql.NullString), new(sql.NullInt64), new(sql.NullInt32), new(sql.NullInt16), new(sql.NullByte), new(sql.NullFloat64),
		new(sql.NullBool), new(sql.NullTime), new(sql.Null[string]), new(sql.Null[uint16]), new(sql.Null[[]byte]),
		new(witness), new(decimal.Decimal), new(uuid.UUID), new([16]byte),
	)
}

func show(v any) string {
	r := reflect.ValueOf(v)
	switch {
	case r.Kind() == reflect.Pointer && !r.IsNil():
		return show(r.Elem().Interface())
	case (r.Kind() == reflect.Slice || r.Kind() == reflect.String) && r.Len() > 1000:
		return fmt.Sprintf("%T %x", v, sha256.Sum256(r.Convert(reflect.TypeFor[[]byte]()).Bytes()))
	case r.Kind() == reflect.Slice:
		return fmt.Sprintf("%T %x nil=%v", v, v, r.IsNil())
	}
	return fmt.Sprintf("%T %v", v, v)
}

// isID picks out uniqueidentifier, whose bytes go-mssqldb gives and whose text we do.
func isID(c *sql.ColumnType) bool { return c.DatabaseTypeName() == "UNIQUEIDENTIFIER" }

func describeColumns(rows *sql.Rows) (lines []string) {
	columns, _ := rows.ColumnTypes() // fails if there is no result set
	for _, c := range columns {
		scanType := c.ScanType()
		if isID(c) {
			scanType = nil
		}
		lines = append(lines, fmt.Sprintln(c.Name(), c.DatabaseTypeName(), scanType,
			fmt.Sprint(c.Length()), fmt.Sprint(c.DecimalSize()), fmt.Sprint(c.Nullable())))
	}
	return lines
}

// scanEveryWay scans each column of the row into each kind of destination.
func scanEveryWay(rows *sql.Rows, driver string, guidConversion bool) (lines []string) {
	names, _ := rows.Columns()
	types, _ := rows.ColumnTypes()
	for column, name := range names {
		if isID(types[column]) {
			row := slices.Repeat([]any{discard{}}, len(names))
			var id any
			row[column] = &id
			err := rows.Scan(row...)
			if driver == theirDriver {
				id = spell.GUID(id, guidConversion)
			}
			lines = append(lines, fmt.Sprint(name, err, show(id)))
			continue
		}
		for _, dest := range destinations(driver) {
			row := slices.Repeat([]any{discard{}}, len(names))
			if row[column] = dest; rows.Scan(row...) != nil {
				lines = append(lines, fmt.Sprintf("%s does not go into %T", name, dest))
			} else {
				lines = append(lines, name+" "+show(dest))
			}
		}
	}
	// These come last, as database/sql allows no Scan of the row after them.
	lent := make([]any, len(names))
	for i := range lent {
		if lent[i] = new(sql.RawBytes); isID(types[i]) {
			lent[i] = discard{}
		}
	}
	lines = append(lines, fmt.Sprint(rows.Scan(lent...)))
	for i := range lent {
		lines = append(lines, names[i]+" "+show(lent[i]))
	}
	return lines
}

type discard struct{}

func (discard) Scan(any) error { return nil }

func readEveryWay(db *sql.DB, driver, statement string, guidConversion bool) (lines []string) {
	const thoroughRows = 8
	rows, err := db.Query(statement)
	if err != nil {
		return []string{err.Error()}
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		lines = append(lines, describeColumns(rows)...)
		n := 0
		for ; rows.Next(); n++ {
			if n < thoroughRows {
				lines = append(lines, scanEveryWay(rows, driver, guidConversion)...)
			}
		}
		lines = append(lines, fmt.Sprint(n, " rows"))
	}
	return append(lines, fmt.Sprint(rows.Err()))
}

func TestScanAndColumnTypesAgree(t *testing.T) {
	eachRecording(t, "", func(db *sql.DB, driver, statement string) []string { return readEveryWay(db, driver, statement, false) })
}

func TestScanAgreesUnderTimeZoneAndGUIDConversion(t *testing.T) {
	eachRecording(t, "&timezone=America/New_York&guid+conversion=true", func(db *sql.DB, driver, statement string) []string {
		return readEveryWay(db, driver, statement, true)
	})
}

func TestExecAgrees(t *testing.T) {
	eachRecording(t, "", func(db *sql.DB, driver, statement string) []string {
		var status any = new(ours.ReturnStatus)
		if driver == theirDriver {
			status = new(theirs.ReturnStatus)
		}
		var affected int64
		result, err := db.Exec(strings.Replace(statement, "a statement", "p", 1), status)
		if err == nil {
			affected, err = result.RowsAffected()
		}
		return []string{fmt.Sprintf("%d rows, %s, %#v", affected, show(status), err)}
	})
}

func TestMessageLoopAgrees(t *testing.T) {
	eachRecording(t, "", func(db *sql.DB, _, statement string) (lines []string) {
		var messages sqlexp.ReturnMessage
		rows, err := db.Query(statement, &messages)
		if err != nil {
			return []string{err.Error()}
		}
		defer rows.Close()
		for active := true; active; {
			switch m := messages.Message(t.Context()).(type) {
			case sqlexp.MsgNext:
				lines = append(lines, describeColumns(rows)...)
				for rows.Next() {
					lines = append(lines, "row")
				}
			case sqlexp.MsgNextResultSet:
				active = rows.NextResultSet()
			default:
				lines = append(lines, fmt.Sprintf("%#v", m))
			}
		}
		return append(lines, fmt.Sprint(rows.Err()))
	})
}
