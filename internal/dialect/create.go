package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
)

// A Shape is what a new table is made from.
type Shape struct {
	Fields []frame.Field
	// Origin is the kind of server whose names the fields' SQLTypes are, or 0 for a file.
	Origin Dialect
	Key    []string // the columns of the primary key, if any
}

// KeyFits reports whether both kinds of server can index the columns of the key.
func (s Shape) KeyFits() bool {
	const longest = 450
	found := 0
	for _, field := range s.Fields {
		if slices.Contains(s.Key, field.Name) {
			sized := field.Kind == frame.String || field.Kind == frame.Bytes || field.Kind == frame.Variant
			if sized && (field.Length == 0 || field.Length > longest) {
				return false
			}
			found++
		}
	}
	return found == len(s.Key)
}

// Create returns the statement that creates the table. Each column gets a type
// that holds every value of its field, but for times finer than the server keeps.
func (t Table) Create(shape Shape) (string, error) {
	var lines []string
	row := mysqlRow{room: mysqlRowBytes - mysqlOtherColumnBytes*len(shape.Fields)}
	for i, field := range shape.Fields {
		if field.Name == "" {
			return "", fmt.Errorf("column %d has no name; give it one", i+1)
		}
		if field.SQLType == "UDT" || field.SQLType == "NULL" || shape.Origin != t.Dialect {
			field.SQLType = ""
		}
		declaration := row.typeFor(field.Type)
		if t.Dialect == SQLServer {
			info, err := tds.TypeFor(field.Type, tds.Latin1)
			if err != nil {
				return "", fmt.Errorf("column %q: %w", field.Name, err)
			}
			declaration = info.String()
		}
		if field.NotNull {
			declaration += " NOT"
		}
		lines = append(lines, t.Quote(field.Name)+" "+declaration+" NULL")
	}
	if len(shape.Key) > 0 {
		lines = append(lines, "PRIMARY KEY ("+t.Join(shape.Key, ", ")+")")
	}
	statement := "CREATE TABLE " + t.String() + " (\n  " + strings.Join(lines, ",\n  ") + "\n)"
	if t.Dialect == MySQL {
		statement += " ENGINE=InnoDB CHARACTER SET utf8mb4"
	}
	return statement, nil
}

const (
	mysqlRowBytes         = 65535 // the limit on the declared sizes of a row's columns
	mysqlOtherColumnBytes = 32    // enough for a number, a time or a TEXT's pointer
)

// A mysqlRow chooses types until the row has no room for another VARCHAR.
type mysqlRow struct{ room int }

var mysqlNames = map[frame.Kind]string{
	frame.Bool: "BOOLEAN", frame.Float32: "FLOAT", frame.Float64: "DOUBLE", frame.Date: "DATE",
	frame.Int8: "TINYINT", frame.Int16: "SMALLINT", frame.Int32: "INT", frame.Int64: "BIGINT",
	frame.Uint8: "TINYINT UNSIGNED", frame.Uint16: "SMALLINT UNSIGNED", frame.Uint32: "INT UNSIGNED", frame.Uint64: "BIGINT UNSIGNED",
	frame.Time: "TIME", frame.Duration: "TIME", frame.DateTime: "DATETIME", frame.Timestamp: "TIMESTAMP",
	frame.UUID: "VARCHAR(36)", frame.DateTimeOffset: "VARCHAR(36)", frame.Variant: "LONGTEXT",
}

func (r *mysqlRow) typeFor(t frame.Type) string {
	const mostDigits, mostPlaces, finestSeconds = 65, 30, 6
	name := mysqlNames[t.Kind]
	switch {
	case t.SQLType == "YEAR", t.SQLType == "JSON", t.SQLType == "GEOMETRY", strings.HasSuffix(t.SQLType, "TEXT"), strings.HasSuffix(t.SQLType, "BLOB"):
		return t.SQLType
	case t.SQLType == "MEDIUMINT":
		return "MEDIUM" + name
	case t.SQLType == "BIT":
		return fmt.Sprintf("BIT(%d)", max(t.Precision, 1))
	case t.Kind == frame.String:
		return r.sized(t, 4, "CHAR", "LONGTEXT")
	case t.Kind == frame.Bytes:
		return r.sized(t, 1, "BINARY", "LONGBLOB")
	case t.Kind.IsDecimal() && (t.Precision > mostDigits || t.Scale > mostPlaces):
		return "VARCHAR(80)"
	case t.Kind.IsDecimal():
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case strings.Contains(name, "TIME"):
		return fmt.Sprintf("%s(%d)", name, min(t.Scale, finestSeconds))
	}
	return name
}

func (r *mysqlRow) sized(t frame.Type, bytesEach int, fixed, unlimited string) string {
	if t.Length == 0 || t.Length > r.room/bytesEach {
		return unlimited
	}
	r.room -= t.Length * bytesEach
	if t.SQLType != fixed {
		fixed = "VAR" + fixed
	}
	return fmt.Sprintf("%s(%d)", fixed, t.Length)
}
