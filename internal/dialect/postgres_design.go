package dialect

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

const postgresFinestSeconds, postgresLongest = 6, 10 << 20

// A numeric may have more digits, but then no decimal kind holds it.
func (postgres) mostDigits() int { return frame.Decimal256.Digits() }

var postgresPlain = map[string]frame.Kind{
	"BOOLEAN": frame.Bool, "BOOL": frame.Bool, "BYTEA": frame.Bytes, "UUID": frame.UUID, "DATE": frame.Date,
	"SMALLINT": frame.Int16, "INT2": frame.Int16, "SMALLSERIAL": frame.Int16, "INTEGER": frame.Int32, "INT": frame.Int32, "INT4": frame.Int32, "SERIAL": frame.Int32,
	"BIGINT": frame.Int64, "INT8": frame.Int64, "BIGSERIAL": frame.Int64, "OID": frame.Uint32,
	"REAL": frame.Float32, "FLOAT4": frame.Float32, "DOUBLE PRECISION": frame.Float64, "FLOAT8": frame.Float64, "FLOAT": frame.Float64,
}

var (
	postgresSynonyms = map[string]string{"DECIMAL": "NUMERIC", "CHARACTER VARYING": "VARCHAR", "CHARACTER": "BPCHAR", "CHAR": "BPCHAR", "BIT VARYING": "VARBIT"}
	postgresTimes    = map[string]frame.Kind{"TIME": frame.Time, "TIMESTAMP": frame.DateTime, "TIMESTAMPTZ": frame.Timestamp}
)

// parseType takes any other name for a type whose values are text, and leaves it to the server to know it.
func (d postgres) parseType(s spelledType) (t Type, err error) {
	const mostNumericDigits = 1000
	if s.isZoned && (s.name == "TIME" || s.name == "TIMESTAMP") {
		s.name += "TZ"
	}
	t = Type{sql: strings.ToLower(s.String()) + strings.Repeat("[]", s.dimensions), Type: frame.Type{Kind: frame.String}}
	if s.collation != "" {
		t.collation = d.syntax().Quote(s.collation)
	}
	isChar := s.name == "CHAR" || s.name == "CHARACTER"
	switch t.SQLType = cmp.Or(postgresSynonyms[s.name], s.name); {
	case s.sign != "" || s.charset != "" || s.isMax || s.members != nil:
		return t, errors.New("only COLLATE or [] can follow a type; the usual ones are bigint, numeric(p,s), double precision, boolean, text, date, timestamp, timestamptz and jsonb")
	case s.dimensions > 0:
		t.SQLType = "_" + t.SQLType
	case t.SQLType == "NUMERIC":
		if err = s.takes(2, 1, mostNumericDigits); s.numbers != nil && s.numbers[0] <= d.mostDigits() {
			t.Type = frame.Decimal(s.numbers[0], s.number(1, 0))
		}
	case t.SQLType == "VARCHAR", t.SQLType == "BPCHAR":
		if t.Length, err = s.number(0, 0), s.takes(1, 1, postgresLongest); isChar {
			t.Length = s.number(0, 1)
		}
	case postgresTimes[s.name] != 0:
		t.Kind, t.Scale, err = postgresTimes[s.name], s.number(0, postgresFinestSeconds), s.takes(1, 0, postgresFinestSeconds)
	case postgresPlain[s.name] != 0:
		t.Kind, err = postgresPlain[s.name], s.takes(0, 0, 0)
	}
	t.Extended = t.Kind.IsDecimal() || t.Kind.IsTemporal()
	return t, err
}

func (p postgres) design(ctx context.Context, db millrace.Querier, d *Design) error {
	const mostColumns, mostKeyParts = 1600, 32
	if len(d.columns) > mostColumns {
		return fmt.Errorf("%w: %d, and a table has at most %d", ErrTooWide, len(d.columns), mostColumns)
	}
	for i := range d.columns {
		c := &d.columns[i]
		err := p.checkName(c.Name)
		if err == nil && !c.isGiven {
			err = d.declare(c, postgresTypeFor(*c, d.origin))
		}
		if err == nil && !c.isGiven && d.origin == p && c.from.Declared != "" {
			err = p.keepDeclared(ctx, db, d, c)
		}
		if err != nil {
			return err
		}
	}
	if len(d.key) > mostKeyParts {
		d.dropKey(fmt.Sprintf("PostgreSQL indexes at most %d columns", mostKeyParts))
	}
	d.key = slices.Clone(d.key)
	for i := range d.key {
		d.key[i].Prefix = 0
	}
	return nil
}

// keepDeclared gives a column the source's own type and collation, where the database has those.
func (p postgres) keepDeclared(ctx context.Context, db millrace.Querier, d *Design, c *newColumn) error {
	has, err := millrace.One[struct{ Type, Collation bool }](ctx, db, `
		SELECT pg_catalog.to_regtype($1) IS NOT NULL AS type, $2 = '' OR pg_catalog.to_regcollation(pg_catalog.quote_ident($2)) IS NOT NULL AS "collation"`,
		c.from.Declared, c.from.Collation)
	if err != nil && !means(err, mistake) { // as for a schema that the user may not see
		return fmt.Errorf("asking for the type of column %q: %w", c.Name, err)
	}
	isPlanned := slices.ContainsFunc(d.schema.Types, func(p Piece) bool { return p.Name == strings.TrimSuffix(c.from.Declared, "[]") })
	if d.isRehearsal && isPlanned && !has.Type {
		has.Type, d.lacksTypes = true, true
	}
	if has.Type {
		c.declared = Type{Type: c.Type, sql: c.from.Declared}
	} else {
		if c.SQLType == "" && strings.HasSuffix(c.from.Declared, "[]") {
			c.declared.sql += "[]"
		}
		d.Warnings = append(d.Warnings, fmt.Sprintf("the database lacks the type %s, so column %q is %s", c.from.Declared, c.Name, c.declared))
	}
	if has.Collation && c.from.Collation != "" {
		c.declared.collation = p.syntax().Quote(c.from.Collation)
	} else if c.from.Collation != "" {
		d.Warnings = append(d.Warnings, fmt.Sprintf("the database lacks the collation %s, so column %q has its default", c.from.Collation, c.Name))
	}
	return nil
}

var postgresNames = map[frame.Kind]string{
	frame.Bool: "boolean", frame.Int8: "smallint", frame.Int16: "smallint", frame.Int32: "integer", frame.Int64: "bigint",
	frame.Uint8: "smallint", frame.Uint16: "integer", frame.Uint32: "bigint", frame.Uint64: "numeric(20,0)",
	frame.Float32: "real", frame.Float64: "double precision", frame.Bytes: "bytea", frame.UUID: "uuid", frame.Date: "date", frame.Duration: "interval",
	frame.Time: "time", frame.DateTime: "timestamp", frame.Timestamp: "timestamptz",
	frame.DateTimeOffset: "varchar(36)", // a timestamptz would drop the offset
	frame.String:         "text", frame.Variant: "text",
}

// postgresOwnText are types whose values are text in a frame, and whose names no other database gives to text.
var postgresOwnText = strings.Fields(`NUMERIC INTERVAL TIMETZ MONEY INET CIDR MACADDR MACADDR8 VARBIT JSONB JSONPATH TSVECTOR TSQUERY PG_LSN
	POINT LINE LSEG BOX PATH POLYGON CIRCLE INT4RANGE INT8RANGE NUMRANGE DATERANGE TSRANGE TSTZRANGE
	INT4MULTIRANGE INT8MULTIRANGE NUMMULTIRANGE DATEMULTIRANGE TSMULTIRANGE TSTZMULTIRANGE`)

// postgresTypeFor also serves a file that was exported from PostgreSQL, which has its names.
func postgresTypeFor(c newColumn, origin Dialect) string {
	const keepsItsText = 38 // the Precision of JSON from a column that does
	name := postgresNames[c.Kind]
	element, isArray := strings.CutPrefix(c.SQLType, "_")
	switch {
	case c.Kind.IsDecimal():
		return fmt.Sprintf("numeric(%d,%d)", max(c.Precision, c.Scale, 1), c.Scale)
	case c.Kind == frame.Uint64 && c.SQLType == "BIT" && c.Precision > 1:
		return fmt.Sprintf("bit(%d)", c.Precision)
	case c.Kind == frame.Uint64 && c.SQLType == "BIT" && c.Precision == 1:
		return postgresNames[frame.Bool]
	case c.Instant, c.from.HoldsUTC:
		name = postgresNames[frame.Timestamp]
		fallthrough
	case strings.HasPrefix(name, "time"):
		if c.Scale < postgresFinestSeconds {
			name += fmt.Sprintf("(%d)", c.Scale)
		}
	case c.Kind != frame.String:
	case c.SQLType == "JSON" && c.Precision >= keepsItsText:
		return "json"
	case c.SQLType == "JSON":
		return "jsonb"
	case c.SQLType == "XML" && origin == postgres{}, slices.Contains(postgresOwnText, c.SQLType):
		return c.SQLType
	case element == "BIT": // alone, that name means one bit
		return "varbit" + strings.Repeat("[]", len(c.SQLType)-len(element))
	case isArray && plainName.MatchString(element) && element != "CHAR" && element != "RECORD":
		return element + "[]"
	case c.SQLType == "BPCHAR" && c.Length > 0:
		return fmt.Sprintf("char(%d)", c.Length)
	case c.Length > 0 && c.Length <= postgresLongest && !strings.Contains(c.SQLType, "TEXT"):
		return fmt.Sprintf("varchar(%d)", c.Length)
	}
	return name
}

// create begins the transaction that the rows join, so that nobody ever sees the table without them.
func (postgres) create(ctx context.Context, conn *sql.Conn, d *Design, _ func(string)) (Creation, error) {
	isOpen := true
	created := Creation{
		IsTransaction: true,
		Keep: func(ctx context.Context) error {
			isOpen = false
			return Execute(ctx, conn, "COMMIT")
		},
		Release: func() {
			if isOpen {
				tidy(ctx, conn, "ROLLBACK")
			}
		},
	}
	err := Execute(ctx, conn, "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL standard_conforming_strings = on", d.Statement)
	if err == nil {
		err = Execute(ctx, conn, d.before...)
	}
	if err != nil {
		created.Release()
	}
	return created, err
}

func (p postgres) rehearse(ctx context.Context, conn *sql.Conn, d *Design) error {
	if d.lacksTypes {
		return nil
	}
	created, err := p.create(ctx, conn, d, nil)
	if driverkit.PostgresState(err) == "3F000" { // the schema would be created
		return nil
	}
	if err == nil {
		created.Release()
	}
	return err
}

func (postgres) isUnfinished(context.Context, millrace.Querier, Table) bool { return false }
func (postgres) isMarked(context.Context, millrace.Querier, Table) bool     { return false }
func (postgres) abandon(context.Context, *sql.Conn, Table) error            { return nil }

func (postgres) Limits(_ context.Context, _ millrace.Querier, fields []frame.Field, _ []Column) ([]Limit, error) {
	limits := make([]Limit, len(fields))
	for i, field := range fields {
		limits[i] = postgresLimit(field.Type)
	}
	return limits, nil
}

func postgresLimit(t frame.Type) (limit Limit) {
	switch {
	case convert.HoldsZeroDates(t):
		limit.Check = func(values *frame.Column, row int) string {
			return whyNot(!convert.IsZeroDate(values, row), convert.NotADay)
		}
	case t.Kind == frame.String:
		tooLong := longerThan(cmp.Or(t.Length, math.MaxInt32), "characters", func(value []byte) int {
			if t.SQLType == "BPCHAR" {
				value = bytes.TrimRight(value, " ")
			}
			return utf8.RuneCount(value)
		})
		limit.Check = func(values *frame.Column, row int) string {
			value := values.Bytes(row)
			return cmp.Or(whyNot(bytes.IndexByte(value, 0) < 0, "has a NUL, which PostgreSQL cannot store"), whyNot(utf8.Valid(value), "is not UTF-8"),
				whyNot(!t.IsJSON() || json.Valid(value), "is not JSON"), tooLong(values, row))
		}
		if !slices.Contains([]string{"TEXT", "VARCHAR", "BPCHAR", "JSON"}, t.SQLType) {
			limit.Unchecked = "the spelling"
		}
	}
	return limit
}
