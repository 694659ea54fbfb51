package servertest

import (
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

// A Sample is a column of one type, with its extremes.
type Sample struct {
	frame.Field
	// Values are spelled as a frame spells them. The column has these and then a NULL.
	Values []string
	// MySQL and TDS are the names that clients should see for the type. A sample
	// that has no TDS name holds values that SQL Server lacks.
	MySQL, TDS string
}

func sample(name string, t frame.Type, mysql, tds string, values ...string) Sample {
	return Sample{frame.Field{Name: name, Type: t}, values, mysql, tds}
}

func kind(k frame.Kind) frame.Type              { return frame.Type{Kind: k} }
func scaled(k frame.Kind, scale int) frame.Type { return frame.Type{Kind: k, Scale: scale} }

func named(k frame.Kind, name string, length int) frame.Type {
	return frame.Type{Kind: k, SQLType: name, Length: length}
}

// Samples has every kind of column, and every type that either protocol treats apart.
var Samples = []Sample{
	sample("bool", kind(frame.Bool), "TINYINT", "BIT", "0", "1"),
	sample("int8", kind(frame.Int8), "TINYINT", "SMALLINT", "0", "127", "-128"),
	sample("int16", kind(frame.Int16), "SMALLINT", "SMALLINT", "7", "32767", "-32768"),
	sample("int32", kind(frame.Int32), "INT", "INT", "99999999", "100000000", "2147483647", "-2147483648"),
	sample("int64", kind(frame.Int64), "BIGINT", "BIGINT", "10", "9223372036854775807", "-9223372036854775808"),
	sample("uint8", kind(frame.Uint8), "UNSIGNED TINYINT", "TINYINT", "0", "255"),
	sample("uint16", kind(frame.Uint16), "UNSIGNED SMALLINT", "INT", "0", "65535"),
	sample("uint32", kind(frame.Uint32), "UNSIGNED INT", "BIGINT", "0", "4294967295"),
	sample("uint64", kind(frame.Uint64), "UNSIGNED BIGINT", "DECIMAL", "0", "18446744073709551615"),
	sample("mediumint", named(frame.Int32, "MEDIUMINT", 0), "MEDIUMINT", "INT", "8388607", "-8388608"),
	sample("year", named(frame.Uint16, "YEAR", 0), "YEAR", "INT", "1901", "2155"),
	sample("bit", frame.Type{Kind: frame.Uint64, SQLType: "BIT", Precision: 15}, "BIT", "DECIMAL", "16706", "31097", "12594"),
	sample("float32", kind(frame.Float32), "FLOAT", "REAL", "1.5", "-0.25", "16384"),
	sample("float64", kind(frame.Float64), "DOUBLE", "FLOAT", "0.5", "-123456.75", "1.7976931348623157e+308"),
	sample("decimal64", frame.Decimal(18, 2), "DECIMAL", "DECIMAL", "0.00", "0.05", "12.50", "-0.01", "9999999999999999.99"),
	sample("decimal128", frame.Decimal(38, 10), "DECIMAL", "DECIMAL", "0.0000000001", "-9999999999999999999999999999.9999999999"),
	sample("decimal256", frame.Decimal(65, 30), "DECIMAL", "NVARCHAR", "-"+strings.Repeat("9", 35)+"."+strings.Repeat("9", 30)),
	sample("money", frame.Type{Kind: frame.Decimal128, Precision: 19, Scale: 4, SQLType: "MONEY"}, "DECIMAL", "MONEY", "1.2500", "-922337203685477.5808"),
	sample("string", named(frame.String, "", 300), "VARCHAR", "NVARCHAR", "plain", "", "NULL", "Привет 世界 🙂", strings.Repeat("é", 300)),
	sample("varchar", named(frame.String, "VARCHAR", 20), "VARCHAR", "VARCHAR", "café €", ""),
	sample("char", named(frame.String, "NCHAR", 3), "CHAR", "NCHAR", "abc"),
	sample("text", kind(frame.String), "TEXT", "NVARCHAR", "short", "", strings.Repeat("長い text ", 1250)),
	sample("enum", named(frame.String, "ENUM", 5), "ENUM", "NVARCHAR", "large"),
	sample("set", named(frame.String, "SET", 5), "SET", "NVARCHAR", "a,b"),
	sample("json", named(frame.String, "JSON", 0), "JSON", "NVARCHAR", `{"a": [1, 2]}`),
	sample("xml", named(frame.String, "XML", 0), "TEXT", "XML", "<a>é</a>"),
	sample("varbinary", named(frame.Bytes, "", 8), "VARBINARY", "VARBINARY", "\xff", "", "\xfb\xfe\x80a"),
	sample("blob", kind(frame.Bytes), "BLOB", "VARBINARY", "\xff\xfe", strings.Repeat("\xfb\x01", 1000)),
	sample("date", kind(frame.Date), "DATE", "DATE", "2024-02-29", "1900-02-28", "2100-03-01", "0001-01-01", "9999-12-31"),
	sample("odd_date", kind(frame.Date), "DATE", "", "0000-00-00", "2024-02-30", "2024-00-00"),
	sample("time", scaled(frame.Time, 6), "TIME", "TIME", "00:00:00.000000", "23:59:59.999999"),
	sample("time7", scaled(frame.Time, 7), "VARCHAR", "TIME", "12:34:56.1234567"),
	sample("duration", scaled(frame.Duration, 3), "TIME", "NVARCHAR", "00:00:00.000", "838:59:59.000", "-25:00:00.001"),
	sample("datetime", kind(frame.DateTime), "DATETIME", "DATETIME2", "2024-01-02 03:04:05", "1969-12-31 00:00:00"),
	sample("datetime3", frame.Type{Kind: frame.DateTime, Scale: 3, SQLType: "DATETIME"}, "DATETIME", "DATETIME", "2024-01-02 03:04:05.500"),
	sample("datetime6", scaled(frame.DateTime, 6), "DATETIME", "DATETIME2", "0001-01-01 00:00:00.000001", "9999-12-31 23:59:59.999999"),
	sample("datetime7", scaled(frame.DateTime, 7), "VARCHAR", "DATETIME2", "9999-12-31 23:59:59.9999999"),
	sample("odd_datetime", kind(frame.DateTime), "DATETIME", "", "0000-00-00 00:00:00", "2024-02-30 01:02:03"),
	sample("timestamp", scaled(frame.Timestamp, 6), "TIMESTAMP", "DATETIMEOFFSET", "2038-01-19 03:14:07.999999+00:00"),
	sample("offset", scaled(frame.DateTimeOffset, 7), "VARCHAR", "DATETIMEOFFSET", "2024-01-02 03:04:05.1234567 -09:30"),
	sample("uuid", frame.Type{Kind: frame.UUID, SQLType: "UNIQUEIDENTIFIER"}, "CHAR", "UNIQUEIDENTIFIER", "01234567-89AB-CDEF-0123-456789ABCDEF"),
	sample("variant", kind(frame.Variant), "BLOB", "SQL_VARIANT", "42", "text"),
}

// Frame returns the sample's values and a NULL, the given number of times over.
func (s Sample) Frame(times int) *frame.Frame {
	f := frame.New(s.Field)
	c := f.Column(0)
	for i, value := range s.Values {
		var err error
		if s.Kind == frame.Variant {
			base := frame.New(frame.Field{Type: kind([...]frame.Kind{frame.Int32, frame.String}[i])}).Column(0)
			err = convert.AppendParsed(base, []byte(value))
			c.AppendVariant(base, 0)
		} else {
			err = convert.AppendParsed(c, []byte(value))
		}
		if err != nil {
			panic(s.Name + ": " + err.Error())
		}
	}
	c.AppendNull()
	once := f.Clone()
	for range times - 1 {
		f.AppendRange(once, 0, once.Len())
	}
	return f
}

// MySQLText returns the sample's values as they are in a MySQL text row.
func (s Sample) MySQLText() []string {
	switch s.Name {
	case "bit":
		return []string{"AB", "yy", "12"}
	case "timestamp":
		return []string{strings.TrimSuffix(s.Values[0], "+00:00")}
	}
	return s.Values
}
