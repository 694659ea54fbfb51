package mssqlcompat

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-sql/civil"
	theirs "github.com/microsoft/go-mssqldb"
	theirbatch "github.com/microsoft/go-mssqldb/batch"
	theirdsn "github.com/microsoft/go-mssqldb/msdsn"
	"github.com/shopspring/decimal"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	ours "github.com/millrace/millrace/mssql"
	ourbatch "github.com/millrace/millrace/mssql/batch"
	ourdsn "github.com/millrace/millrace/mssql/msdsn"
)

var (
	moment = time.Date(2020, 1, 1, 0, 30, 0, 123456789, time.FixedZone("", 2*3600))
	id     = [16]byte{0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xAA, 0xBB, 0xCC, 0xDD, 0xEE, 0xFF}
	price  = decimal.RequireFromString("-1234.5678")

	bulkTable = tdsmock.Columns("i int", "f float", "d decimal(38,3)", "m money", "b bit", "s nvarchar(10)", "c varchar(10)",
		"l nvarchar(max)", "bin varbinary(8)", "g uniqueidentifier", "day date", "t time(7)", "dt datetime", "dt2 datetime2(7)", "dto datetimeoffset(7)")
)

// A recorder is a server that keeps what it is sent, and agrees to everything.
type recorder struct {
	dsn      string
	mu       sync.Mutex
	messages []tdsmock.Message
}

func record(t *testing.T) *recorder {
	r := new(recorder)
	r.dsn = tdsmock.Start(t, func(s *tdsmock.Session, m tdsmock.Message) {
		r.mu.Lock()
		r.messages = append(r.messages, tdsmock.Message{Header: m.Header, Payload: bytes.Clone(m.Payload)})
		r.mu.Unlock()
		var tokens []byte
		if m.Type == tds.PacketTransaction {
			change := map[byte]tds.EnvType{5: tds.EnvBegin, 7: tds.EnvCommit, 8: tds.EnvRollback}[m.Payload[22]]
			tokens = tdsmock.Env(tds.EnvChange{Type: change, Transaction: 0x0102030405060708})
		} else if bytes.Contains(m.Payload, utf16le.AppendString(nil, " [wide]")) {
			tokens = bulkTable.Metadata()
		}
		s.Reply(tokens, tdsmock.Done(0, 0))
	})
	return r
}

// A side is one of the two drivers.
type side bool

func (our side) pick(their, mine any) any {
	if our {
		return mine
	}
	return their
}

// sent returns the messages that a driver sends for some work.
func sent(t *testing.T, our side, work func(*sql.DB, side) error) []tdsmock.Message {
	t.Helper()
	r := record(t)
	testkit.Check(t, work(open(t, our.pick(theirDriver, ourDriver).(string), r.dsn), our))
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.messages
}

func compareSent(t *testing.T, spell func(*testing.T, []tdsmock.Message) []string, work func(*sql.DB, side) error) {
	t.Helper()
	sameLines(t, spell(t, sent(t, false, work)), spell(t, sent(t, true, work)))
}

// asBytes leaves out only whether the first request resets the session, which
// go-mssqldb asks of a fresh one too.
func asBytes(_ *testing.T, messages []tdsmock.Message) (lines []string) {
	for i, m := range messages {
		lines = append(lines, fmt.Sprintf("%d %v % X", m.Type, i > 0 && m.Status&tds.StatusReset != 0, m.Payload))
	}
	return lines
}

func packetsOf(m tdsmock.Message) *bytes.Buffer {
	var packets bytes.Buffer
	w := tds.NewWriter(&packets, tds.MaxPacketSize)
	w.Begin(m.Type, 0)
	w.Buf = append(w.Buf, m.Payload...)
	_ = w.End() // a bytes.Buffer takes it all
	return &packets
}

func spellRows(f *frame.Frame) (lines []string) {
	for i := range f.Width() {
		for row := range f.Len() {
			lines = append(lines, fmt.Sprintf("%s %v %q", f.Column(i).Type, f.Column(i).IsNull(row), f.Column(i).AppendText(nil, row)))
		}
	}
	return lines
}

// lengths is what millrace declares differently on purpose.
var lengths = regexp.MustCompile(`(char|binary)\((\d+|max)\)|[\[\]]`)

// asCalls decodes calls, leaving out declared lengths and collations.
func asCalls(t *testing.T, messages []tdsmock.Message) (lines []string) {
	for _, m := range messages {
		r, call := tds.NewReader(packetsOf(m)), new(tds.Call)
		_, err := r.NextMessage()
		_, headersErr := r.ReadHeaders()
		testkit.Check(t, errors.Join(err, headersErr, r.ReadCall(call)))
		lines = append(lines, call.Procedure)
		for _, p := range call.Params {
			if lines = append(lines, fmt.Sprint(p.Name, p.Output, p.Default, p.UDT)); p.Table != nil {
				lines = append(lines, spellRows(p.Table)...)
			}
		}
		for _, line := range spellRows(&call.Values) {
			lines = append(lines, strings.ReplaceAll(lengths.ReplaceAllString(line, "$1"), "time(7)", "time"))
		}
	}
	return lines
}

func exec(query string, args func(side) []any) func(*sql.DB, side) error {
	return func(db *sql.DB, our side) error {
		_, err := db.Exec(query, args(our)...)
		return err
	}
}

func fixedArgs(our side) []any {
	clock := civil.DateTimeOf(moment)
	return []any{
		1, int16(-2), int32(3), int64(-4), uint8(5), uint32(6), count(7), new(int32(8)), float32(0.1), 0.2, true, moment,
		clock, clock.Date, clock.Time, sql.NullInt64{}, sql.NullInt32{}, sql.NullInt16{Int16: 9, Valid: true}, sql.NullByte{},
		sql.NullFloat64{}, sql.NullBool{}, sql.NullTime{}, sql.Named("named", 10), sql.Named("out", sql.Out{Dest: new(int32(11))}),
		our.pick(theirs.DateTime1(moment), ours.DateTime1(moment)),
		our.pick(theirs.DateTimeOffset(moment), ours.DateTimeOffset(moment)),
		our.pick(theirs.UniqueIdentifier(id), ours.UniqueIdentifier(id)),
		our.pick(theirs.NullDate{}, ours.NullDate{}),
		our.pick(theirs.NullDateTime{}, ours.NullDateTime{}),
		our.pick(theirs.NullTime{Time: clock.Time, Valid: true}, ours.NullTime{Time: clock.Time, Valid: true}),
		our.pick(new(theirs.ReturnStatus), new(ours.ReturnStatus)),
		sql.Named("money", sql.Out{Dest: our.pick(&theirs.Money[decimal.Decimal]{Decimal: price}, &ours.Money[decimal.Decimal]{Decimal: price})}),
		sql.Named("none", sql.Out{Dest: our.pick(new(theirs.Money[decimal.NullDecimal]), new(ours.Money[decimal.NullDecimal]))}),
	}
}

func variableArgs(our side) []any {
	return []any{
		"", "Мир😀", strings.Repeat("x", 5000), label("l"), []byte{}, []byte{1}, []byte(nil), bytes.Repeat([]byte{2}, 9000),
		sql.NullString{}, price, sql.Named("text", sql.Out{Dest: new("ab")}),
		our.pick(theirs.VarChar("a"), ours.VarChar("a")),
		our.pick(theirs.VarCharMax("b"), ours.VarCharMax("b")),
		our.pick(theirs.NVarCharMax("c"), ours.NVarCharMax("c")),
		our.pick(theirs.NChar("d"), ours.NChar("d")),
	}
}

func tableArgs(our side) []any {
	type row struct {
		ID    int64 `tvp:"@identity"`
		N     int32
		S     *string
		B     []byte
		F     sql.NullFloat64
		At    time.Time
		Spare int `tvp:"-"`
	}
	rows := []row{{At: moment}, {N: 1, S: new("abc"), B: []byte{1}, F: sql.NullFloat64{Float64: 2, Valid: true}, At: moment}}
	return []any{our.pick(theirs.TVP{TypeName: "dbo.rows", Value: rows}, ours.TVP{TypeName: "dbo.rows", Value: rows})}
}

func transactions(db *sql.DB, _ side) error {
	conn, err := db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	for i, level := range []sql.IsolationLevel{
		sql.LevelDefault, sql.LevelReadUncommitted, sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSnapshot, sql.LevelSerializable,
	} {
		tx, err := conn.BeginTx(context.Background(), &sql.TxOptions{Isolation: level})
		if err != nil {
			return err
		}
		_, err = tx.Exec("DELETE t")
		if err = errors.Join(err, []func() error{tx.Commit, tx.Rollback}[i%2]()); err != nil {
			return err
		}
	}
	return nil
}

func statements(db *sql.DB, _ side) (err error) {
	for _, query := range []string{"SELECT N'é😀'", "commit", "dbo.p", "[a b].[c]]d]", "#p", "p;", " p", "db..p", "p(1)", "", "RECONFIGURE"} {
		_, failure := db.Exec(query)
		err = errors.Join(err, failure)
	}
	return errors.Join(err, db.Ping())
}

func subscription(db *sql.DB, _ side) error {
	conn, err := db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error {
		stmt, err := raw.(driver.Conn).Prepare("SELECT 1")
		if err != nil {
			return err
		}
		stmt.(interface {
			SetQueryNotification(id, options string, timeout time.Duration)
		}).SetQueryNotification("id", "service=s", time.Hour)
		_, err = stmt.(driver.StmtExecContext).ExecContext(context.Background(), nil)
		return err
	})
}

func bulkCopy(db *sql.DB, our side) error {
	var columns []string
	for _, c := range bulkTable {
		columns = append(columns, c.Name)
	}
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	stmt, err := tx.Prepare(our.pick(
		theirs.CopyIn("wide", theirs.BulkOptions{KeepNulls: true, Order: []string{"i desc"}, Tablock: true}, columns...),
		ours.CopyIn("wide", ours.BulkOptions{KeepNulls: true, Order: []string{"i desc"}, Tablock: true}, columns...),
	).(string))
	for _, row := range [][]any{
		{1, 0.5, "-1.001", "12.3457", true, "имя", "c", "note", []byte{1}, id[:], moment, moment, moment, moment, moment},
		make([]any, len(columns)),
		{int64(2), 3, 4.5, price, false, "a", 5, "b", []byte{2}, our.pick(theirs.UniqueIdentifier(id), ours.UniqueIdentifier(id)),
			"2024-02-29", "01:02:03.5", "2024-12-31 23:59:59.999Z", "2024-01-01 00:00:00+02:00", "2024-01-01 00:00:00+02:00"},
		{},
	} {
		if err == nil {
			_, err = stmt.Exec(row...)
		}
	}
	return errors.Join(err, tx.Commit())
}

func TestRequestsAreTheSameBytes(t *testing.T) {
	for name, work := range map[string]func(*sql.DB, side) error{
		"statements and names": statements,
		"transactions":         transactions,
		"query notification":   subscription,
		"fixed-size arguments": exec("dbo.p", fixedArgs),
		"untyped NULL":         exec("dbo.p", func(side) []any { return []any{nil, (*int)(nil)} }),
	} {
		t.Run(name, func(t *testing.T) { compareSent(t, asBytes, work) })
	}
}

func TestCallsHaveTheSameTypesAndValues(t *testing.T) {
	for name, args := range map[string]func(side) []any{"fixed": fixedArgs, "variable": variableArgs, "table": tableArgs} {
		for _, query := range []string{"dbo.p", "SELECT @p1"} {
			t.Run(name+"/"+query, func(t *testing.T) { compareSent(t, asCalls, exec(query, args)) })
		}
	}
}

func TestBulkCopySendsTheSameRows(t *testing.T) {
	compareSent(t, func(t *testing.T, messages []tdsmock.Message) []string {
		insert, bulk := messages[len(messages)-3], messages[len(messages)-2]
		statement := strings.NewReplacer(" ", "", "time(7)", "time").Replace(string(utf16le.AppendUTF8(nil, insert.Payload[22:])))
		r := tds.NewReader(packetsOf(bulk))
		_, err := r.NextMessage()
		meta, metaErr := r.ReadMetadata()
		testkit.Check(t, errors.Join(err, metaErr))
		f := frame.New(meta.Fields...)
		for token, err := r.Peek(); token != tds.TokenDone; token, err = r.Peek() {
			testkit.Check(t, errors.Join(err, r.ReadRows(f)))
		}
		return append(spellRows(f), statement)
	}, bulkCopy)
}

func TestPlaceholdersAreRewrittenAlike(t *testing.T) {
	var texts [2][]string
	for i := range texts {
		r := record(t)
		theirConfig, theirErr := theirdsn.Parse(r.dsn)
		ourConfig, ourErr := ourdsn.Parse(r.dsn)
		db := sql.OpenDB([]driver.Connector{
			theirs.NewConnectorWithProcessQueryText(theirConfig), ours.NewConnectorWithProcessQueryText(ourConfig),
		}[i])
		defer db.Close()
		for _, query := range []string{
			"select ?, ?", "select $2, :1", "select ?2, ?", "select '?', \"?\", [a]]?], ? -- ?\n, ? /* /* ? */ ? */", "select ? - ? / 2, $, a: b",
		} {
			if _, err := db.Exec(query, 1, 2); errors.Join(theirErr, ourErr, err) != nil {
				t.Fatal(query, theirErr, ourErr, err)
			}
		}
		_, err := db.Exec("select :a, $b, :a", sql.Named("a", 1), sql.Named("b", 2))
		_, tooFew := db.Exec("select ?, ?", 1)
		texts[i] = append(asCalls(t, r.messages), fmt.Sprint(err, tooFew))
	}
	sameLines(t, texts[0], texts[1])
}

func TestScriptsAreSplitAlike(t *testing.T) {
	for _, script := range []string{
		"SELECT 'a\\\nb'\nCREATE TABLE t (gone int)\nGO\nSELECT 'it''s\ngo\n' -- go\ngo 2\n/*\ngo\n*/ SELECT 2\r\n  Go\r\ngoto x\ngo",
		"go\nSELECT 1 go\n",
	} {
		sameLines(t, theirbatch.Split(script, "go"), ourbatch.Split(script, "go"))
	}
}
