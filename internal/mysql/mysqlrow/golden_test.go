package mysqlrow_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/netio"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

const rowCount, firstID, null = 4, 300, "NULL"

// table is what the recorded servers were given, and so what they must be heard to say.
var table = []struct {
	name, declared, sqlType string
	kind                    frame.Kind
	values                  [rowCount]string
}{
	{"id", "INT AUTO_INCREMENT PRIMARY KEY", "INT", frame.Int32, [...]string{"300", "301", "302", "303"}},
	{"i8", "TINYINT", "TINYINT", frame.Int8, [...]string{"-128", "127", "0", null}},
	{"u8", "TINYINT UNSIGNED", "TINYINT", frame.Uint8, [...]string{"0", "255", null, "7"}},
	{"i16", "SMALLINT", "SMALLINT", frame.Int16, [...]string{"-32768", "32767", "0", null}},
	{"i24", "MEDIUMINT", "MEDIUMINT", frame.Int32, [...]string{"-8388608", "8388607", null, "-1"}},
	{"u32", "INT UNSIGNED", "INT", frame.Uint32, [...]string{"0", "4294967295", "100000000", null}},
	{"i64", "BIGINT", "BIGINT", frame.Int64, [...]string{"-9223372036854775808", "9223372036854775807", null, "99999999"}},
	{"u64", "BIGINT UNSIGNED", "BIGINT", frame.Uint64, [...]string{"0", "18446744073709551615", "1", null}},
	{"f32", "FLOAT", "FLOAT", frame.Float32, [...]string{"-1.5", "0.1", null, "0"}},
	{"f64", "DOUBLE", "DOUBLE", frame.Float64, [...]string{"-0.25", "3.141592653589793", "0", null}},
	{"d9", "DECIMAL(9,2)", "DECIMAL", frame.Decimal64, [...]string{"-9999999.99", "0.05", null, "0.00"}},
	{"d38", "DECIMAL(38,10)", "DECIMAL", frame.Decimal128, [...]string{"-0.0000000001", nines(28, 10), "1.0000000000", null}},
	{"d65", "DECIMAL(65,30)", "DECIMAL", frame.Decimal256, [...]string{"-" + nines(35, 30), nines(1, 30), null, null}},
	{"bits", "BIT(14)", "BIT", frame.Uint64, [...]string{"0", "16383", "12594", null}},
	{"y", "YEAR", "YEAR", frame.Uint16, [...]string{"1901", "2155", null, "2024"}},
	{"d", "DATE", "DATE", frame.Date, [...]string{"0000-00-00", "9999-12-31", "2024-02-30", null}},
	{"dt", "DATETIME", "DATETIME", frame.DateTime, [...]string{"0000-00-00 00:00:00", "2024-02-29 00:00:00", null, "1969-12-31 23:59:59"}},
	{"dt6", "DATETIME(6)", "DATETIME", frame.DateTime, [...]string{"1000-01-01 00:00:00.000001", "9999-12-31 23:59:59.999999", "2024-01-02 03:04:05.000000", null}},
	{"ts", "TIMESTAMP(3) NULL", "TIMESTAMP", frame.DateTime, [...]string{"1970-01-01 00:00:01.000", "2038-01-19 03:14:07.999", null, null}},
	{"tm", "TIME(6)", "TIME", frame.Duration, [...]string{"-838:59:59.000000", "25:00:00.000001", "00:00:00.000000", null}},
	{"c", "CHAR(3)", "CHAR", frame.String, [...]string{"", "é日😀", null, "a"}},
	{"vc", "VARCHAR(300)", "VARCHAR", frame.String, [...]string{"", strings.Repeat("x", 250), strings.Repeat("y", 251), null}},
	{"vb", "VARBINARY(9)", "VARBINARY", frame.Bytes, [...]string{"", "\x01\x7f", null, "é"}},
	{"tx", "TEXT", "TEXT", frame.String, [...]string{"", "two\nlines", "z", null}},
	{"bl", "MEDIUMBLOB", "MEDIUMBLOB", frame.Bytes, [...]string{"", "b", null, null}},
	{"e", "ENUM('a','b')", "ENUM", frame.String, [...]string{"a", "b", "a", null}},
	{"s", "SET('a','b')", "SET", frame.String, [...]string{"", "a,b", null, "b"}},
}

func nines(whole, places int) string {
	return strings.Repeat("9", whole) + "." + strings.Repeat("9", places)
}

const classic = mysqlwire.CapMySQL | mysqlwire.CapProtocol41 | mysqlwire.CapTransactions | mysqlwire.CapSecureConn | mysqlwire.CapPluginAuth

// The files of testdata are all that MariaDB 10.11, MySQL 8.4 and MySQL 9.6 sent in one
// conversation. What we read from each message, we must write again as the same bytes.
func TestGoldenConversations(t *testing.T) {
	for style, caps := range map[string]mysqlwire.Capabilities{
		"classic": classic,
		"modern":  classic | mysqlwire.CapDeprecateEOF | mysqlwire.CapSessionTrack,
	} {
		file := func(server string) string { return "testdata/" + server + "-" + style + ".bin" }
		if *rerecord {
			for _, s := range mysqltest.Shared(t) {
				testkit.Check(t, os.WriteFile(file(s.Name), record(t, s, caps), 0o644))
			}
		}
		for server, version := range map[string]string{"mariadb": "MariaDB", "mysql8": "8.", "mysql9": "9."} {
			t.Run(server+"-"+style, func(t *testing.T) {
				c := conversation{T: t, caps: caps, stream: mysqlwire.Stream{Limit: mysqlwire.MaxPayload}}
				c.stream.Reset(duplex{bytes.NewReader(testkit.Must(os.ReadFile(file(server)))), io.Discard})
				c.login(version)
				c.statements()
				c.result(false)
				c.prepared()
				c.result(true)
				testkit.WantIs(t, testkit.ErrorOf(c.stream.Read()), io.EOF)
			})
		}
	}
}

type conversation struct {
	*testing.T
	caps   mysqlwire.Capabilities
	stream mysqlwire.Stream
}

func (c *conversation) next() []byte {
	c.Helper()
	payload, err := c.stream.Read()
	testkit.Check(c, err)
	return bytes.Clone(payload)
}

// reply returns the first payload of the answer to the next command.
func (c *conversation) reply() []byte {
	c.stream.Seq = 1
	return c.next()
}

func (c *conversation) same(what string, ours, theirs []byte) {
	c.Helper()
	testkit.Equal(c, hex.EncodeToString(ours), hex.EncodeToString(theirs), what)
}

func (c *conversation) login(version string) {
	payload := c.next()
	g := testkit.Must(mysqlwire.ParseGreeting(payload))
	if !strings.Contains(g.Version, version) || len(g.Nonce) != mysqlwire.NonceSize || !g.Capabilities.Has(c.caps&^mysqlwire.CapMySQL) ||
		g.Plugin != mysqlwire.PluginNative && g.Plugin != mysqlwire.PluginCachingSHA2 {
		c.Errorf("the greeting is %+v", g)
	}
	c.same("the greeting", g.Append(nil), payload)
	c.stream.Seq = 2
	c.ok(c.next())
}

func (c *conversation) ok(payload []byte) mysqlwire.OK {
	c.Helper()
	ok, err := mysqlwire.ParseOK(payload, c.caps)
	testkit.Check(c, err)
	c.same("an OK", ok.Append(nil, c.caps), payload)
	return ok
}

func (c *conversation) statements() {
	used := c.ok(c.reply())
	changed := slices.ContainsFunc(slices.Collect(used.Changes()), func(change mysqlwire.Change) bool {
		return change.Kind == mysqlwire.ChangeDatabase && bytes.HasPrefix(change.Value, []byte("test_"))
	})
	testkit.Equal(c, changed, c.caps.Has(mysqlwire.CapSessionTrack), "whether the new database is told")
	c.ok(c.reply()) // SET
	c.ok(c.reply()) // CREATE TABLE

	inserted := c.ok(c.reply())
	testkit.Equal(c, inserted.AffectedRows, rowCount)
	testkit.Equal(c, inserted.LastInsertID, firstID+rowCount-1)
	testkit.Equal(c, string(inserted.Info), "Records: 4  Duplicates: 0  Warnings: 0")
	testkit.Equal(c, inserted.Status&(mysqlwire.StatusAutocommit|mysqlwire.StatusInTransaction), mysqlwire.StatusAutocommit)

	payload := c.reply()
	e := testkit.Must(mysqlwire.ParseError(payload))
	testkit.Equal(c, fmt.Sprintf("%d %s %.24s", e.Number, e.SQLState, e.Message), "1054 42S22 Unknown column 'missing'")
	c.same("the error", e.Append(nil), payload)
}

func (c *conversation) prepared() {
	payload := c.reply()
	p := testkit.Must(mysqlwire.ParsePrepared(payload))
	testkit.Equal(c, p, mysqlwire.Prepared{ID: p.ID, Columns: uint16(len(table)), Params: 1})
	c.same("the answer to a prepare", p.Append(nil), payload)
	c.definitions(1)
	c.definitions(len(table))
}

func (c *conversation) definitions(n int) (columns []mysqlrow.Column) {
	for range n {
		payload := c.next()
		columns = append(columns, testkit.Must(mysqlrow.ParseColumn(payload)))
		for size := range len(payload) {
			testkit.WantIs(c, testkit.ErrorOf(mysqlrow.ParseColumn(payload[:size])), mysqlwire.ErrMalformed)
		}
	}
	if !c.caps.Has(mysqlwire.CapDeprecateEOF) {
		payload := c.next()
		c.same("the end of definitions", testkit.Must(mysqlwire.ParseEOF(payload)).AppendEOF(nil), payload)
	}
	return columns
}

func (c *conversation) result(binary bool) {
	header := testkit.Must(mysqlwire.ParseResultHeader(c.reply(), c.caps))
	testkit.Equal(c, header, mysqlwire.ResultHeader{Columns: uint64(len(table))})
	columns := c.definitions(len(table))
	var d mysqlrow.Decoder
	d.Reset(columns, mysqlrow.Options{Binary: binary, Typed: true})
	for i, f := range d.Fields() {
		want, ours := table[i], mysqlrow.ColumnFor(&f)
		testkit.Equal(c, fmt.Sprintln(f.Name, f.Kind, f.SQLType, f.NotNull), fmt.Sprintln(want.name, want.kind, want.sqlType, i == 0))
		testkit.Equal(c, ours.Type, columns[i].Type, "the type that we declare for", f.Name)
	}

	seq, oneByOne := c.stream.Seq, frame.New(d.Fields()...)
	rows := mysqlwire.Stream{Seq: seq}
	for range rowCount {
		payload := c.next()
		rows.End(append(rows.Begin(), payload...))
		for size := range len(payload) {
			testkit.WantIs(c, d.DecodeRow(oneByOne, payload[:size]), mysqlwire.ErrMalformed)
		}
		testkit.Check(c, d.DecodeRow(oneByOne, payload))
	}
	together := frame.New(d.Fields()...)
	_, _, err := d.Decode(together, slices.Grow(rows.Out, netio.Slack), seq)
	testkit.Check(c, err)
	c.holdsTheTable(oneByOne)
	c.holdsTheTable(together)

	var e mysqlrow.Encoder
	testkit.Check(c, e.Reset(d.Fields(), binary))
	e.Load(together)
	encoded := mysqlwire.Stream{Seq: seq}
	testkit.Must(e.Append(&encoded, math.MaxInt))
	c.same(fmt.Sprint("the rows, with binary ", binary), encoded.Out, rows.Out)

	payload := c.next()
	testkit.Equal(c, mysqlwire.IsEnd(payload), true)
	c.same("the end of rows", testkit.Must(mysqlwire.ParseEnd(payload, c.caps)).AppendEnd(nil, c.caps), payload)
}

func (c *conversation) holdsTheTable(f *frame.Frame) {
	c.Helper()
	for i, want := range table {
		var got []string
		for row := range f.Len() {
			if got = append(got, null); !f.Column(i).IsNull(row) {
				got[row] = string(f.Column(i).AppendText(nil, row))
			}
		}
		if !slices.Equal(got, want.values[:]) {
			c.Errorf("column %s holds %q; want %q", want.name, got, want.values)
		}
	}
}
