package read

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	incumbent "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mssql/tdstype"
)

// typeShapes are calls of a procedure that takes a value of one type, and returns
// it in many rows.
func typeShapes() []shape {
	moment := time.Date(2024, 2, 29, 12, 34, 56, 123456700, time.FixedZone("", 2*3600))
	sumTime := func(t time.Time) uint64 { return uint64(t.Unix()) + uint64(t.Nanosecond()) }
	shapes := []shape{
		typeShape("bit", true, func(v bool) uint64 {
			if v {
				return 1
			}
			return 0
		}),
		typeShape("tinyint", uint8(200), sumInteger),
		typeShape("smallint", int16(-12345), sumInteger),
		typeShape("int", int32(1234567890), sumInteger),
		typeShape("bigint", int64(1234567890123456789), sumInteger),
		typeShape("real", float32(1.5), func(v float32) uint64 { return uint64(math.Float32bits(v)) }),
		typeShape("float", math.Pi, math.Float64bits),
		typeShape("smallmoney", "1234.5678", sumText),
		typeShape("money", "123456789.1234", sumText),
		typeShape("decimal(15,2)", "1234567.89", sumText),
		typeShape("decimal(38,10)", "1234567890123456789012345678.0123456789", sumText),
		typeShape("date", moment.UTC().Truncate(24*time.Hour), sumTime),
		typeShape("time(7)", moment, sumTime),
		typeShape("smalldatetime", moment.Truncate(time.Minute), sumTime),
		typeShape("datetime", moment.Truncate(time.Second), sumTime),
		typeShape("datetime2(7)", moment, sumTime),
		typeShape("datetimeoffset(7)", moment, sumTime),
		guidShape(),
		typeShape("sql_variant", any(int64(1234567)), func(v any) uint64 { return uint64(v.(int64)) }),
	}
	for _, sized := range []struct {
		declarations string
		bytes        int
	}{
		{"char(10) nchar(5) binary(10)", 10},
		{"varchar(100) nvarchar(50) varbinary(100) varchar(max) nvarchar(max) varbinary(max) text ntext image xml", 100},
		{"varchar(8000) nvarchar(4000) varbinary(8000)", 8000},
		{"varchar(max) nvarchar(max) varbinary(max)", 1 << 20},
	} {
		for declaration := range strings.FieldsSeq(sized.declarations) {
			shapes = append(shapes, sizedShape(declaration, sized.bytes))
		}
	}
	return shapes
}

func sumInteger[T uint8 | int16 | int32 | int64](v T) uint64 { return uint64(v) }

// guidShape has Query read plain bytes. Under Scan that takes a Scanner, to undo the wire's order.
func guidShape() shape {
	id := incumbent.UniqueIdentifier{0: 1, 15: 2}
	s := typeShape("uniqueidentifier", id, func(v incumbent.UniqueIdentifier) uint64 { return uint64(v[0]) })
	s.clients[0].name += ", Scanner"
	plain := typed("millrace Query", ourMSSQL(), queryValues(id, func(v [16]byte) uint64 { return uint64(v[0]) }))
	s.clients = append([]client{plain}, s.clients...)
	return s
}

// sizedShape has text or binary values that take the given bytes on the wire.
func sizedShape(declaration string, bytes int) shape {
	length := bytes
	if declaration[0] == 'n' || declaration == "xml" {
		length /= 2
	}
	// The argument stays short: it is the reply that is measured.
	value := prose(rand.New(rand.NewPCG(1, 2)), english, min(length, 100))
	s := typeShape(declaration, value, sumText)
	if strings.Contains(declaration, "binary") || declaration == "image" {
		s = typeShape(declaration, []byte(value), sumText)
	}
	s.name += fmt.Sprintf("/%d", bytes)
	s.rows = min(s.rows, 16<<20/bytes)
	s.frames = func(rows int) frame.Stream {
		return repeated(declaration, strings.Repeat(value, length/len(value)+1)[:length], rows)
	}
	return s
}

func queryValues[T any](value any, sum func(T) uint64) typedRead {
	return func(ctx context.Context, db millrace.Querier, procedure string) (t tally, _ error) {
		for v, err := range millrace.Query[T](ctx, db, procedure, value) {
			if err != nil {
				return t, err
			}
			t.rows, t.sum = t.rows+1, t.sum+sum(v)
		}
		return t, nil
	}
}

// typeShape reads a column of the declared type into a T, which value is.
func typeShape[T any](declaration string, value T, sum func(T) uint64) shape {
	scan := func(rows *sql.Rows) (t tally, err error) {
		var v T
		for err == nil && rows.Next() {
			if err = rows.Scan(&v); err == nil {
				t.rows, t.sum = t.rows+1, t.sum+sum(v)
			}
		}
		return t, err
	}
	return shape{
		name: "tds/type/" + declaration, rows: 100_000, query: "dbo.repeat_value",
		frames: func(rows int) frame.Stream { return repeated(declaration, value, rows) },
		clients: []client{
			typed("millrace Query", ourMSSQL(), queryValues(value, sum)),
			scanning("millrace Scan", ourMSSQL(), false, scan, value),
			scanning("go-mssqldb", theirMSSQL, false, scan, value),
		},
	}
}

// repeated yields a column of the declared type that holds value in every row.
func repeated(declaration string, value any, rows int) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		t, err := tdstype.ParseType(declaration, tdstype.Latin1)
		if err != nil {
			yield(nil, err)
			return
		}
		if id, ok := value.(incumbent.UniqueIdentifier); ok {
			value = id.String()
		}
		f := frame.New(frame.Field{Name: "value", Type: t.FrameType()})
		for i := 0; i < rows && err == nil; i++ {
			err = convert.AppendValue(f.Column(0), value, convert.RoundTimes)
		}
		yield(f, err)
	}
}
