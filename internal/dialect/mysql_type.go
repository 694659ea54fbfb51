package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
)

func (mysql) mostDigits() int { return 65 }

var mysqlSynonyms = map[string]string{
	"INTEGER": "INT", "BOOL": "BOOLEAN", "DEC": "DECIMAL", "NUMERIC": "DECIMAL", "FIXED": "DECIMAL", "REAL": "DOUBLE", "DOUBLE PRECISION": "DOUBLE",
	"CHARACTER": "CHAR", "NCHAR": "CHAR", "CHARACTER VARYING": "VARCHAR", "NVARCHAR": "VARCHAR", "GEOMCOLLECTION": "GEOMETRYCOLLECTION",
}

// mysqlIntegers have a signed kind and an unsigned one.
var mysqlIntegers = map[string][2]frame.Kind{
	"TINYINT": {frame.Int8, frame.Uint8}, "SMALLINT": {frame.Int16, frame.Uint16}, "MEDIUMINT": {frame.Int32, frame.Uint32},
	"INT": {frame.Int32, frame.Uint32}, "BIGINT": {frame.Int64, frame.Uint64},
}

// mysqlLongSizes are the most bytes of each size of TEXT and BLOB, with 0 for 4 GiB.
var mysqlLongSizes = map[string]int{"TINY": 1<<8 - 1, "": 1<<16 - 1, "MEDIUM": 1<<24 - 1, "LONG": 0}

var mysqlShapes = strings.Fields("GEOMETRY POINT LINESTRING POLYGON MULTIPOINT MULTILINESTRING MULTIPOLYGON GEOMETRYCOLLECTION")

// mysqlPlain are the types without parameters, but for those above.
var mysqlPlain = map[string]frame.Kind{
	"BOOLEAN": frame.Int8, "DATE": frame.Date, "JSON": frame.String, "UUID": frame.String, "INET4": frame.String, "INET6": frame.String,
}

// mysqlLong returns the size of a TEXT or a BLOB.
func mysqlLong(name string) (bytes int, isLong bool) {
	if !strings.HasSuffix(name, "TEXT") && !strings.HasSuffix(name, "BLOB") {
		return 0, false
	}
	bytes, isLong = mysqlLongSizes[name[:len(name)-len("TEXT")]]
	return bytes, isLong
}

func (mysql) parseType(s spelledType) (Type, error) {
	s.name = cmp.Or(mysqlSynonyms[s.name], s.name)
	values, err := mysqlValues(s)
	t := Type{Type: values, sql: s.String(), charset: strings.ToLower(s.charset), collation: strings.ToLower(s.collation)}
	if t.SQLType = s.name; t.charset == "" && t.collation != "" {
		t.charset, _, _ = strings.Cut(t.collation, "_")
	}
	for _, quoted := range s.members {
		t.members = append(t.members, strings.ReplaceAll(quoted[1:len(quoted)-1], "''", "'"))
	}
	switch {
	case err != nil:
		return t, err
	case s.sign != "" && !t.Kind.IsNumber():
		return t, errors.New("only a number has a sign")
	case t.charset != "" && t.Kind != frame.String:
		return t, errors.New("only text has a character set")
	}
	return t, nil
}

// mysqlValues returns the type in which the driver has a column's values.
func mysqlValues(s spelledType) (frame.Type, error) {
	const mostChars, mostBytes, mostDimensions, singleBits = 255, 65535, 16383, 24
	bytesKind := frame.String
	if strings.HasSuffix(s.name, "BINARY") || strings.HasSuffix(s.name, "BLOB") {
		bytesKind = frame.Bytes
	}
	if kinds, ok := mysqlIntegers[s.name]; ok {
		return frame.Type{Kind: kinds[min(len(s.sign), 1)]}, s.takes(1, 0, mostChars)
	} else if size, ok := mysqlLong(s.name); ok {
		return frame.Type{Kind: bytesKind, Length: size}, s.takes(0, 0, 0)
	} else if kind, ok := mysqlPlain[s.name]; ok {
		return frame.Type{Kind: kind}, s.takes(0, 0, 0)
	} else if slices.Contains(mysqlShapes, s.name) {
		return frame.Type{Kind: frame.Bytes}, s.takes(0, 0, 0)
	}
	switch s.name {
	case "DECIMAL":
		return frame.Decimal(s.number(0, 10), s.number(1, 0)), s.takes(2, 1, mysql{}.mostDigits())
	case "FLOAT", "DOUBLE":
		if s.name == "DOUBLE" || len(s.numbers) == 1 && s.numbers[0] > singleBits {
			return frame.Type{Kind: frame.Float64}, s.takes(2, 0, mostChars)
		}
		return frame.Type{Kind: frame.Float32}, s.takes(2, 0, mostChars)
	case "BIT":
		return frame.Type{Kind: frame.Uint64, Precision: s.number(0, 1)}, s.takes(1, 1, 64)
	case "YEAR":
		return frame.Type{Kind: frame.Uint16}, s.takes(1, 4, 4)
	case "TIME":
		return frame.Type{Kind: frame.Duration, Scale: s.number(0, 0)}, s.takes(1, 0, mysqlFinestSeconds)
	case "DATETIME", "TIMESTAMP":
		return frame.Type{Kind: frame.DateTime, Scale: s.number(0, 0), Instant: s.name == "TIMESTAMP"}, s.takes(1, 0, mysqlFinestSeconds)
	case "CHAR", "BINARY":
		return frame.Type{Kind: bytesKind, Length: s.number(0, 1)}, s.takes(1, 0, mostChars)
	case "VARCHAR", "VARBINARY":
		if s.numbers == nil {
			return frame.Type{}, fmt.Errorf("%s needs a length in brackets; LONGTEXT and LONGBLOB have no limit", s.name)
		}
		return frame.Type{Kind: bytesKind, Length: s.numbers[0]}, s.takes(1, 0, mostBytes)
	case "VECTOR":
		return frame.Type{Kind: frame.Bytes, Length: 4 * s.number(0, 2048)}, s.takes(1, 1, mostDimensions)
	case "ENUM", "SET":
		if s.members == nil {
			return frame.Type{}, fmt.Errorf("write its members, as in %s('a','b')", s.name)
		}
		return frame.Type{Kind: frame.String}, nil
	}
	return frame.Type{}, errors.New("it has none of that name; the usual ones are BIGINT, DECIMAL(p,s), DOUBLE, BOOLEAN, VARCHAR(n), LONGTEXT, DATE, DATETIME(6) and JSON")
}

const mysqlFinestSeconds = 6

// mysqlCharBytes returns the most bytes that a character of a set takes. A new table's own is utf8mb4.
func mysqlCharBytes(charset string) int {
	switch charset {
	case "", "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
		return 4
	case "utf8", "utf8mb3", "ujis", "eucjpms":
		return 3
	case "ucs2", "big5", "sjis", "cp932", "euckr", "gb2312", "gbk":
		return 2
	}
	return 1
}

// mysqlBytes returns the most bytes of a value that is kept in its row, and 0 for a type whose values need not be.
func mysqlBytes(t Type) int {
	switch t.SQLType {
	case "CHAR", "VARCHAR":
		return t.Length * mysqlCharBytes(t.charset)
	case "BINARY", "VARBINARY", "VECTOR":
		return t.Length
	case "DECIMAL":
		return t.Precision/2 + 2
	case "TINYINT", "BOOLEAN", "YEAR":
		return 1
	case "SMALLINT", "ENUM":
		return 2
	case "INT", "MEDIUMINT", "FLOAT", "DATE", "INET4":
		return 4
	case "UUID", "INET6":
		return 16
	case "SET":
		return 8
	}
	if t.Kind.IsBytes() {
		return 0
	}
	return 8
}
