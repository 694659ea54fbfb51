package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
)

const sqlServerFinestSeconds, sqlServerShortBytes = 7, 8000

func (sqlServer) mostDigits() int { return 38 }

// sqlServerPlain are the types without parameters.
var sqlServerPlain = map[string]frame.Type{
	"BIT": {Kind: frame.Bool}, "TINYINT": {Kind: frame.Uint8}, "SMALLINT": {Kind: frame.Int16}, "INT": {Kind: frame.Int32}, "BIGINT": {Kind: frame.Int64},
	"REAL": {Kind: frame.Float32}, "MONEY": frame.Decimal(19, 4), "SMALLMONEY": frame.Decimal(10, 4), "UNIQUEIDENTIFIER": {Kind: frame.UUID},
	"DATE": {Kind: frame.Date}, "DATETIME": {Kind: frame.DateTime, Scale: 3}, "SMALLDATETIME": {Kind: frame.DateTime}, "SQL_VARIANT": {Kind: frame.Variant},
	"TEXT": {Kind: frame.String}, "NTEXT": {Kind: frame.String}, "XML": {Kind: frame.String}, "JSON": {Kind: frame.String}, "IMAGE": {Kind: frame.Bytes},
}

var (
	sqlServerSynonyms = map[string]string{"INTEGER": "INT", "DEC": "DECIMAL", "DOUBLE PRECISION": "FLOAT", "CHARACTER": "CHAR", "CHARACTER VARYING": "VARCHAR"}
	sqlServerTimes    = map[string]frame.Kind{"TIME": frame.Time, "DATETIME2": frame.DateTime, "DATETIMEOFFSET": frame.DateTimeOffset}
)

func (d sqlServer) parseType(s spelledType) (t Type, err error) {
	const singleBits, doubleBits = 24, 53
	s.name = cmp.Or(sqlServerSynonyms[s.name], s.name)
	t = Type{sql: strings.ToLower(s.String()), collation: s.collation}
	switch s.name {
	case "DECIMAL", "NUMERIC":
		t.Type, err = frame.Decimal(s.number(0, 18), s.number(1, 0)), s.takes(2, 1, d.mostDigits())
	case "FLOAT":
		if t.Kind, err = frame.Float64, s.takes(1, 1, doubleBits); s.number(0, doubleBits) <= singleBits {
			t.Kind = frame.Float32
		}
	case "TIME", "DATETIME2", "DATETIMEOFFSET":
		t.Kind, t.Scale, err = sqlServerTimes[s.name], s.number(0, sqlServerFinestSeconds), s.takes(1, 0, sqlServerFinestSeconds)
	case "CHAR", "VARCHAR", "NCHAR", "NVARCHAR", "BINARY", "VARBINARY":
		if t.Kind = frame.String; strings.HasSuffix(s.name, "BINARY") {
			t.Kind = frame.Bytes
		}
		if !s.isMax || !strings.Contains(s.name, "VAR") {
			t.Length, err = s.number(0, 1), s.takes(1, 1, sqlServerShortBytes/sqlServerUnit(s.name))
		}
	default:
		if t.Type, err = sqlServerPlain[s.name], s.takes(0, 0, 0); t.Kind == 0 {
			err = errors.New("it has none of that name; the usual ones are bigint, decimal(p,s), float, bit, nvarchar(n), nvarchar(max), date, datetime2 and datetimeoffset")
		}
	}
	if t.SQLType = s.name; err == nil && (s.sign != "" || s.charset != "" || s.collation != "" && t.Kind != frame.String) {
		err = errors.New("only COLLATE can follow a type, and only one of text")
	}
	return t, err
}

// sqlServerUnit returns the bytes that a type's length counts in.
func sqlServerUnit(name string) int {
	if name == "NCHAR" || name == "NVARCHAR" {
		return 2
	}
	return 1
}

func (s sqlServer) design(_ context.Context, _ millrace.Querier, d *Design) error {
	const mostColumns, mostKeyBytes, otherBytes = 1024, 900, 17
	if len(d.columns) > mostColumns {
		return fmt.Errorf("%w: %d, and a table has at most %d", ErrTooWide, len(d.columns), mostColumns)
	}
	keyBytes := 0
	for i := range d.columns {
		c := &d.columns[i]
		if !c.isGiven {
			declared := s.typeFor(*c, d.origin == s)
			if declared == "" {
				return fmt.Errorf("column %q: no SQL Server type holds a column of kind %s", c.Name, c.Kind)
			} else if err := d.declare(c, declared); err != nil {
				return err
			}
		}
		if t := c.declared; c.isKey && t.Kind.IsBytes() {
			keyBytes += cmp.Or(t.Length*sqlServerUnit(t.SQLType), mostKeyBytes+1)
		} else if c.isKey && d.origin != s { // its own key was short enough
			keyBytes += otherBytes
		}
	}
	if keyBytes > mostKeyBytes {
		d.dropKey(fmt.Sprintf("SQL Server indexes at most %d bytes, and the source's could have more", mostKeyBytes))
	}
	d.key = slices.Clone(d.key)
	for i := range d.key {
		d.key[i].Prefix = 0
	}
	// Only a key's own collation is sure to tell its values apart, or else a binary one.
	for i := range d.columns {
		if c := &d.columns[i]; (c.isKey || c.isUnique) && c.declared.Kind == frame.String && c.declared.collation == "" && d.origin != s {
			c.declared.collation = "Latin1_General_BIN2"
		}
	}
	if len(d.columns) > sqlServerShortBytes/24 {
		d.Unchecked = append(d.Unchecked, "whether each row fits a page, as there are so many columns")
	}
	return nil
}

var sqlServerNames = map[frame.Kind]string{
	frame.Bool: "bit", frame.Int8: "smallint", frame.Int16: "smallint", frame.Int32: "int", frame.Int64: "bigint",
	frame.Uint8: "tinyint", frame.Uint16: "int", frame.Uint32: "bigint", frame.Uint64: "decimal(20,0)",
	frame.Float32: "real", frame.Float64: "float", frame.UUID: "uniqueidentifier", frame.Variant: "sql_variant", frame.Date: "date",
	frame.Time: "time", frame.DateTime: "datetime2", frame.Timestamp: "datetimeoffset", frame.DateTimeOffset: "datetimeoffset",
}

// typeFor keeps narrow text narrow only with its collation, as the database's own
// code page may lack some of its characters.
func (s sqlServer) typeFor(c newColumn, isOwnKind bool) string {
	own, name, collate := "", sqlServerNames[c.Kind], ""
	// Only servers since 2019 have the collations of UTF-8.
	collation, isUTF8 := strings.CutSuffix(c.from.Collation, "_UTF8")
	if isOwnKind {
		if own = strings.ToLower(c.SQLType); plainName.MatchString(collation) {
			collate = " COLLATE " + collation
		}
	}
	isOwn := func(names ...string) bool { return slices.Contains(names, own) }
	sized := func(name string, length int) string {
		if length <= 0 || length*sqlServerUnit(strings.ToUpper(name)) > sqlServerShortBytes {
			return name + "(max)"
		}
		return fmt.Sprintf("%s(%d)", name, length)
	}
	switch staysNarrow := collate != "" && !isUTF8; {
	case isOwn("money", "smallmoney", "datetime", "smalldatetime", "image", "xml"):
		return own
	case isOwn("ntext"), isOwn("text") && staysNarrow:
		return own + collate
	case isOwn("binary", "nchar"), isOwn("char", "varchar") && staysNarrow:
		return sized(own, c.Length) + collate
	case isOwn("char", "varchar", "nvarchar"):
		return sized("nvarchar", c.Length) + collate
	case c.Kind == frame.String:
		return sized("nvarchar", 2*c.Length) // a character may take two units of UTF-16
	case c.Kind == frame.Bytes:
		return sized("varbinary", c.Length)
	case c.Kind == frame.Duration, c.Kind == frame.Decimal256, c.Kind.IsDecimal() && max(c.Precision, c.Scale) > s.mostDigits():
		return "nvarchar(80)" // no type holds these but their text
	case c.Kind.IsDecimal():
		if !isOwn("numeric") {
			own = "decimal"
		}
		return fmt.Sprintf("%s(%d,%d)", own, max(cmp.Or(c.Precision, s.mostDigits()), c.Scale), c.Scale)
	case c.Instant, c.from.HoldsUTC:
		name = sqlServerNames[frame.Timestamp]
		fallthrough
	case strings.Contains(name, "time"):
		return fmt.Sprintf("%s(%d)", name, min(c.Scale, sqlServerFinestSeconds))
	}
	return name
}

// sqlServerUnfinished is the extended property of a table until it has its rows. The
// session that fills it holds an application lock. A server without these gets a plain table.
const sqlServerUnfinished = "N'millrace has not finished filling this table'"

// sqlServerMark returns a batch that adds or drops the property.
func sqlServerMark(verb string, t Table) string {
	o := sqlServerObjectAt(t.parts)
	return "DECLARE @schema sysname, @table sysname; SELECT @schema = s.name, @table = t.name FROM " + o.sys + "tables t JOIN " + o.sys +
		"schemas s ON s.schema_id = t.schema_id WHERE t.object_id = " + o.id + "; EXEC " + o.sys + "sp_" + verb + "extendedproperty @name = " + sqlServerUnfinished +
		", @level0type = N'SCHEMA', @level0name = @schema, @level1type = N'TABLE', @level1name = @table"
}

func (sqlServer) rehearse(context.Context, *sql.Conn, *Design) error { return nil }

func (sqlServer) isMarked(ctx context.Context, db millrace.Querier, t Table) bool {
	o := sqlServerObjectAt(t.parts)
	marks, _ := millrace.All[int](ctx, db, "SELECT 1 FROM "+o.sys+"extended_properties WHERE class = 1 AND major_id = "+o.id+" AND name = "+sqlServerUnfinished)
	return len(marks) > 0
}

func (s sqlServer) isUnfinished(ctx context.Context, db millrace.Querier, t Table) bool {
	if !s.isMarked(ctx, db, t) {
		return false
	}
	rows, err := millrace.All[int](ctx, db, "SELECT TOP 1 1 FROM "+t.String()+" WITH (READCOMMITTEDLOCK)")
	return err == nil && len(rows) == 0
}

func (s sqlServer) create(ctx context.Context, conn *sql.Conn, d *Design, warn func(string)) (Creation, error) {
	const timedOut = -1
	t := d.table
	plain := Creation{Keep: func(context.Context) error { return nil }, Release: func() {}}
	sys := sqlServerObjectAt(t.parts).sys // a lock belongs to a database, and another session may have logged in to another
	lock := "@Resource = " + sqlServerString("millrace "+strings.ToLower(t.Name())) + ", @LockOwner = 'Session'"
	outcome, err := millrace.One[int](ctx, conn, "DECLARE @outcome int; EXEC @outcome = "+sys+"sp_getapplock "+lock+", @LockMode = 'Exclusive', @LockTimeout = 10000; SELECT @outcome")
	if outcome == timedOut {
		return plain, errClaimed
	} else if err != nil || outcome < 0 {
		return plain, runCreate(ctx, conn, d.Statement)
	}
	created := Creation{Keep: plain.Keep, Release: func() { tidy(ctx, conn, "EXEC "+sys+"sp_releaseapplock "+lock) }}
	if s.isUnfinished(ctx, conn, t) {
		warn(leftUnfinished(t))
		err = Execute(ctx, conn, t.drop())
	}
	if err == nil {
		err = runCreate(ctx, conn, d.Statement)
	}
	if err != nil {
		created.Release()
	} else if Execute(ctx, conn, sqlServerMark("add", t)) == nil {
		created.Keep = func(ctx context.Context) error { return Execute(ctx, conn, sqlServerMark("drop", t)) }
	}
	return created, err
}

func (sqlServer) abandon(ctx context.Context, conn *sql.Conn, t Table) error {
	return Execute(ctx, conn, t.drop())
}

func (sqlServer) Limits(_ context.Context, _ millrace.Querier, fields []frame.Field, _ []Column) ([]Limit, error) {
	limits := make([]Limit, len(fields))
	for i, field := range fields {
		limits[i] = sqlServerLimit(field.Type)
	}
	return limits, nil
}

func sqlServerLimit(t frame.Type) Limit {
	most := cmp.Or(t.Length, math.MaxInt32)
	switch t.SQLType {
	case "REAL", "FLOAT":
		return limitFinite(t.Kind, sqlServer{})
	case "NCHAR", "NVARCHAR", "NTEXT":
		return Limit{Check: longerThan(most, "units of UTF-16", func(value []byte) int { return len(utf16.Encode([]rune(string(value)))) })}
	case "CHAR", "VARCHAR", "TEXT":
		return Limit{Check: longerThan(most, "characters", utf8.RuneCount), Unchecked: "the characters"}
	case "BINARY", "VARBINARY":
		return Limit{Check: longerThan(most, "bytes", countBytes)}
	case "MONEY", "SMALLMONEY", "DATETIME", "SMALLDATETIME":
		return Limit{Unchecked: "the range"}
	case "DATE", "DATETIME2":
		return Limit{Check: func(values *frame.Column, row int) string {
			at, isRegular := values.Time(row)
			return whyNot(isRegular && at.Year() > 0, "is not a date from year 1 to 9999")
		}}
	case "XML", "JSON", "VECTOR", "SQL_VARIANT":
		return Limit{Unchecked: "the " + t.SQLType + " values"}
	}
	return Limit{}
}

func (sqlServer) Remedy(err error, _ Column) string {
	const rowTooLarge, badNull, constraint, tableTooWide, duplicateInIndex, duplicate, exists = 511, 515, 547, 1701, 2601, 2627, 2714
	switch driverkit.SQLServerNumber(err) {
	case badNull:
		return "give each row a value for that column, or the column a default"
	case constraint:
		return "fill the table that it refers to first, or mend the value"
	case duplicate, duplicateInIndex:
		return "another row has a key that its collation takes for the same; remove one of the two"
	case rowTooLarge, tableTooWide:
		return "a row has 8,060 bytes, of which each long text takes 24; choose fewer columns, or narrower types for them"
	case exists:
		return "drop it first, or add the rows to it"
	}
	return ""
}
