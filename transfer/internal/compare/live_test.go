package compare_test

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/transfer"
	"github.com/millrace/millrace/transfer/internal/compare"
)

func of(sqlType string, values ...string) pgtest.Sample {
	return pgtest.Sample{Type: sqlType, Values: values}
}

var mysqlSamples = []pgtest.Sample{
	of("TINYINT", "-128", "127"), of("BOOLEAN", "0", "7"), of("MEDIUMINT UNSIGNED", "16777215"), of("INT UNSIGNED", "4294967295"),
	of("BIGINT", "-9223372036854775808"), of("BIGINT UNSIGNED", "0", "18446744073709551615"), of("YEAR", "0", "2155"),
	of("BIT(1)", "0", "1"), of("BIT(14)", "0x3132", "1"), of("BIT(64)", "~0"),
	of("FLOAT", "0.1", "-3.4e38", "16777215"), of("DOUBLE", "0.1", "1.7976931348623157e308", "-0e0"),
	of("DECIMAL(9,3)", "-999999.999", "1.5"), of("DECIMAL(65,30)", strings.Repeat("9", 35)+".5", "1e-30"),
	of("DATE", "'0001-01-01'", "'9999-12-31'"), of("DATETIME", "'9999-12-31 23:59:59'"), of("DATETIME(6)", "'1969-12-31 23:59:59.999999'"),
	of("TIMESTAMP(3) NULL", "'1970-01-01 00:00:01.001'"), of("TIME", "'-838:59:59'", "'00:00:00'", "'24:00:00'"), of("TIME(6)", "'-00:00:00.000001'"),
	of("CHAR(3)", "''", "'a'", "'A'", "'é😀'"), of("VARCHAR(9)", "''", "'a'", "'a '", "'A'"), of("VARCHAR(9) CHARACTER SET latin1", "'é€'"),
	of("TEXT", `'a,b;\t"c"\r\n'`), of("BINARY(2)", "X'0000'", "X'FBFE'"), of("BLOB", "''", "X'00'"), of("ENUM('a','1')", "'1'"), of("SET('a','b')", "''", "'a,b'"),
	of("POINT", "POINT(1, 2)"), of("JSON", `'{"b": 1.50, "aa": [1e2, "é\\n", 1e-7, 18446744073709551615]}'`, "'null'"),
}

// portable returns PostgreSQL's samples, without the values that no other server has.
func portable() (samples []pgtest.Sample) {
	for _, s := range pgtest.Samples {
		isOwn := func(v string) bool {
			return slices.ContainsFunc([]string{"NaN", "nfinity", " BC", "24:00", "10000-", "5874897", "2942", "1e400", "0.1234567890123", `"a": "\u00e9"`},
				func(part string) bool { return strings.Contains(v, part) })
		}
		samples = append(samples, of(s.Type, slices.DeleteFunc(slices.Clone(s.Values), isOwn)...))
	}
	return samples
}

func read(t *testing.T, db *sql.DB, table string) (all *frame.Frame) {
	for f, err := range millrace.Frames(t.Context(), db, "SELECT * FROM "+table+" ORDER BY id") {
		if testkit.Check(t, err); all == nil {
			all = frame.New(f.Fields()...)
		}
		all.AppendRange(f, 0, f.Len())
	}
	return all
}

func rows(t *testing.T, from, to *frame.Frame) compare.Outcome {
	side := func(f *frame.Frame) compare.Side {
		return func(_ context.Context, use func(frame.Stream) error) error {
			return use(func(yield func(*frame.Frame, error) bool) { yield(f, nil) })
		}
	}
	return testkit.Must(compare.Rows(t.Context(), side(from), side(to), []int{0}))
}

// check wants a copy to be equal, and to differ if any value is replaced by the one below it.
func check(t *testing.T, from, to *frame.Frame) {
	t.Helper()
	if got := rows(t, from, to); !got.Equal {
		t.Fatalf("%+v", got)
	}
	for i := 1; i < to.Width(); i++ {
		values := to.Column(i)
		original := frame.New(from.Column(0).Field, from.Column(i).Field)
		for row := range min(to.Len()-1, 10) {
			if was, is := fmt.Sprint(values.Value(row)), fmt.Sprint(values.Value(row+1)); was == is {
				continue
			}
			changed := frame.New(to.Column(0).Field, values.Field)
			changed.Column(0).AppendRange(to.Column(0), row, row+1)
			changed.Column(1).AppendRange(values, row+1, row+2)
			original.Truncate(0)
			original.Column(0).AppendRange(from.Column(0), row, row+1)
			original.Column(1).AppendRange(from.Column(i), row, row+1)
			got := rows(t, original, changed)
			if got.Equal || len(got.First) != 1 || len(got.First[0].Columns) != 1 || got.First[0].Columns[0].From == got.First[0].Columns[0].To {
				t.Errorf("%s, %s to %s, row %d: %+v", values.Name, from.Column(i).Type, values.Type, row, got)
			}
		}
	}
}

func TestCopiesOfEveryTypeAreEqual(t *testing.T) {
	const inUTC = "time_zone='%2B00:00'"
	postgres := pgtest.Newest(t).Open(t)
	servers := map[string]*sql.DB{"postgres": postgres, "mariadb": mysqltest.MariaDB(t).Open(t, inUTC), "mysql": mysqltest.MySQL(t)[0].Open(t, inUTC)}
	pgtest.Run(t, postgres, pgtest.OwnTypes)
	for table, samples := range map[string][]pgtest.Sample{"own": pgtest.Samples, "t": portable()} {
		pgtest.CreateSamples(t, postgres, table, samples)
		pgtest.FillSamples(t, postgres, table, samples)
	}
	for _, db := range []*sql.DB{servers["mariadb"], servers["mysql"]} {
		pgtest.CreateSamples(t, db, "t", mysqlSamples)
		for id := range 5 {
			values := []string{fmt.Sprint(id)}
			for _, s := range mysqlSamples {
				values = append(values, append(slices.Clone(s.Values), "NULL")[min(id, len(s.Values))])
			}
			pgtest.Run(t, db, "INSERT INTO t VALUES ("+strings.Join(values, ", ")+")")
		}
	}
	copied := func(t *testing.T, from *sql.DB, table string, to *sql.DB, name string, types map[string]string) *frame.Frame {
		t.Helper()
		testkit.Check(t, testkit.ErrorOf(transfer.Copy(t.Context(), from, transfer.Source{Table: table}, to, name, transfer.CopyOptions{Create: true, Types: types})))
		return read(t, to, name)
	}
	allText := func(f *frame.Frame) map[string]string {
		types := map[string]string{}
		for _, field := range f.Fields()[1:] {
			if field.Kind != frame.Bytes {
				types[field.Name] = "text"
			}
		}
		return types
	}
	t.Run("values that only PostgreSQL has", func(t *testing.T) {
		own := read(t, postgres, "own")
		check(t, own, copied(t, postgres, "own", postgres, "own_copy", nil))
		check(t, own, copied(t, postgres, "own", postgres, "own_text", allText(own)))
	})
	for fromName, from := range servers {
		source := read(t, from, "t")
		t.Run(fromName+" as text", func(t *testing.T) {
			check(t, source, copied(t, from, "t", postgres, "text_of_"+fromName, allText(source)))
		})
		for toName, to := range servers {
			t.Run(fromName+" to "+toName, func(t *testing.T) {
				target := copied(t, from, "t", to, "from_"+fromName, nil)
				check(t, source, target)
				check(t, target, source)

				file := filepath.Join(t.TempDir(), "t.parquet")
				testkit.Check(t, testkit.ErrorOf(transfer.Export(t.Context(), from, transfer.Source{Table: "t"}, file, transfer.ExportOptions{})))
				testkit.Check(t, testkit.ErrorOf(transfer.Load(t.Context(), to, "file_of_"+fromName, file, transfer.LoadOptions{Create: true})))
				check(t, source, read(t, to, "file_of_"+fromName))
			})
		}
	}
}
