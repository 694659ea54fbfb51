package tables

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
)

// A column makes its value from 64 random bits.
type column struct {
	name, definition string
	frame.Type
	add func(c *frame.Column, r uint64)
}

const (
	day   = 86400 * 1_000_000 // in microseconds
	prose = "a mill race is the channel that carries water from the weir to the wheel and back to the river"
)

var columns = []column{
	integer[int8]("tinyint", "TINYINT", frame.Int8, 8),
	integer[uint8]("tinyint_u", "TINYINT UNSIGNED", frame.Uint8, 8),
	integer[int16]("smallint", "SMALLINT", frame.Int16, 16),
	integer[uint16]("smallint_u", "SMALLINT UNSIGNED", frame.Uint16, 16),
	integer[int32]("mediumint", "MEDIUMINT", frame.Int32, 24),
	integer[uint32]("mediumint_u", "MEDIUMINT UNSIGNED", frame.Uint32, 24),
	integer[int32]("int", "INT", frame.Int32, 32),
	integer[uint32]("int_u", "INT UNSIGNED", frame.Uint32, 32),
	integer[int64]("bigint", "BIGINT", frame.Int64, 64),
	integer[uint64]("bigint_u", "BIGINT UNSIGNED", frame.Uint64, 64),
	fixed("float", "FLOAT", frame.Type{Kind: frame.Float32}, func(r uint64) float32 { return float32(r%100_000) / 100 }),
	fixed("double", "DOUBLE", frame.Type{Kind: frame.Float64}, func(r uint64) float64 { return float64(r%1e12) / 1e4 }),
	fixed("decimal", "DECIMAL(12,2)", frame.Decimal(12, 2), func(r uint64) int64 { return int64(r) % 1e12 }),
	fixed("decimal_wide", "DECIMAL(65,30)", frame.Decimal(65, 30), func(r uint64) frame.Int256 { return frame.Int256{r, r >> 8} }),
	fixed("bit", "BIT(12)", frame.Type{Kind: frame.Uint64, Precision: 12}, func(r uint64) uint64 { return r % (1 << 12) }),
	fixed("year", "YEAR", frame.Type{Kind: frame.Uint16}, func(r uint64) uint16 { return uint16(1901 + r%255) }),
	fixed("date", "DATE", frame.Type{Kind: frame.Date}, func(r uint64) int32 { return int32(r % 25_000) }),
	fixed("time", "TIME(6)", frame.Type{Kind: frame.Duration, Scale: 6}, func(r uint64) int64 { return int64(r) % day * 1000 }),
	fixed("datetime", "DATETIME(6)", frame.Type{Kind: frame.DateTime, Scale: 6}, func(r uint64) int64 { return int64(r % (25_000 * day)) }),
	fixed("timestamp", "TIMESTAMP NULL", frame.Type{Kind: frame.DateTime, Instant: true}, func(r uint64) int64 { return int64(1+r%2e9) * 1e6 }),
	words("char", "CHAR(10)", frame.String, 10),
	words("varchar", "VARCHAR(40)", frame.String, 40),
	words("tinytext", "TINYTEXT", frame.String, 20),
	words("text", "TEXT", frame.String, 40),
	words("mediumtext", "MEDIUMTEXT", frame.String, 60),
	words("longtext", "LONGTEXT", frame.String, 80),
	varying("binary", "BINARY(8)", frame.Bytes, 8, func(r uint64) []byte { return binary.LittleEndian.AppendUint64(nil, r) }),
	words("varbinary", "VARBINARY(40)", frame.Bytes, 40),
	words("tinyblob", "TINYBLOB", frame.Bytes, 20),
	words("blob", "BLOB", frame.Bytes, 40),
	words("mediumblob", "MEDIUMBLOB", frame.Bytes, 60),
	words("longblob", "LONGBLOB", frame.Bytes, 80),
	varying("enum", "ENUM('small','medium','large')", frame.String, 6, oneOf("small", "medium", "large")),
	varying("set", "SET('read','write')", frame.String, 10, oneOf("", "read", "write", "read,write")),
	varying("json", "JSON", frame.String, 0, func(r uint64) []byte { return fmt.Appendf(nil, `{"n": %d, "ok": true}`, r%1000) }),
	varying("geometry", "GEOMETRY", frame.Bytes, 0, point),
}

func newColumn(name, definition string, t frame.Type, add func(*frame.Column, uint64)) column {
	t.SQLType = definition[:strings.IndexAny(definition+" ", " (")]
	return column{"c_" + name, definition, t, add}
}

func fixed[T frame.Element](name, definition string, t frame.Type, value func(r uint64) T) column {
	return newColumn(name, definition, t, func(c *frame.Column, r uint64) { frame.Append(c, value(r)) })
}

// integer covers the whole range of a type of so many bits.
func integer[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](name, definition string, kind frame.Kind, bits int) column {
	return fixed(name, definition, frame.Type{Kind: kind}, func(r uint64) T {
		if !kind.IsUnsigned() {
			return T(int64(r) >> (64 - bits))
		}
		return T(r >> (64 - bits))
	})
}

func varying(name, definition string, kind frame.Kind, length int, value func(r uint64) []byte) column {
	return newColumn(name, definition, frame.Type{Kind: kind, Length: length}, func(c *frame.Column, r uint64) { c.AppendBytes(value(r)) })
}

func words(name, definition string, kind frame.Kind, longest int) column {
	declared := 0
	if strings.Contains(definition, "(") {
		declared = longest
	}
	return varying(name, definition, kind, declared, func(r uint64) []byte {
		return []byte(strings.TrimSpace(prose[r>>32%10:][:r%uint64(longest+1)]))
	})
}

func oneOf(choices ...string) func(r uint64) []byte {
	return func(r uint64) []byte { return []byte(choices[r%uint64(len(choices))]) }
}

// point returns a geometry as MySQL keeps it: an SRID, and then well-known binary.
func point(r uint64) []byte {
	value := []byte{0, 0, 0, 0, 1, 1, 0, 0, 0}
	value = binary.LittleEndian.AppendUint64(value, math.Float64bits(float64(r%360)-180))
	return binary.LittleEndian.AppendUint64(value, math.Float64bits(float64(r>>32%180)-90))
}

// allTypes yields an id and a column of every MySQL type, in which one value in 16 is NULL.
func allTypes(n int) frame.Stream {
	fields := []frame.Field{{Name: "id", Type: frame.Type{Kind: frame.Int32}, NotNull: true}}
	for _, c := range columns {
		fields = append(fields, frame.Field{Name: c.name, Type: c.Type})
	}
	return workload.Generate(fields, n, func(f *frame.Frame, seq int) {
		frame.Append(f.Column(0), int32(seq))
		for i, c := range columns {
			if r := uint64(workload.Hash(c.name, seq)) * 0x9e3779b97f4a7c15; r>>40%16 == 0 {
				f.Column(1 + i).AppendNull()
			} else {
				c.add(f.Column(1+i), r)
			}
		}
	})
}

func createAllTypes() string {
	definitions := []string{"id INT NOT NULL PRIMARY KEY"}
	for _, c := range columns {
		definitions = append(definitions, c.name+" "+c.definition)
	}
	return "CREATE TABLE alltypes (" + strings.Join(definitions, ", ") + ") CHARACTER SET utf8mb4"
}
