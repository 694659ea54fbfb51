package format_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	arrowgo "github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/arrow"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

func TestOtherProgramsLayoutsAreRead(t *testing.T) {
	want := map[string]string{
		"n": "7;-;-3;7;900", "s": "apple;apply;-;;apple", "b": "1;-;0;1;1",
		"wide": "-2147483648;2147483646;-2147483646;2147483644",
		"list": `[1,null];-;[];[2]`, "deep": `{"m":{"1":["a\"",null],"2":[]},"d":"2024-02-29"};{"m":null,"d":null};-;{"m":{},"d":null}`,
		"h": "1.5;-;-2", "none": "-;-;-", "span": "-;-838:59:59.000000;838:59:58.999999",
	}
	for name, file := range smallFiles(t) {
		f, err := read(filepath.Ext(name)[1:], bytes.NewReader(file), format.ReadOptions{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for i, field := range f.Fields() {
			var values []string
			for row := range f.Len() {
				values = append(values, strings.Replace(cell(f.Column(i), row), null, "-", 1))
			}
			if got := strings.Join(values, ";"); got != want[field.Name] {
				t.Errorf("%s, column %s: got %s, want %s", name, field.Name, got, want[field.Name])
			}
		}
	}
}

func fromJSON(t *testing.T, itsType arrowgo.DataType, values string) arrowgo.Array {
	t.Helper()
	a, _, err := array.FromJSON(memory.DefaultAllocator, itsType, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// foreignStream has arrow-go write a column c that is declared NOT NULL.
func foreignStream(t *testing.T, a arrowgo.Array, ourMetadata string) *bytes.Buffer {
	t.Helper()
	metadata := arrowgo.NewMetadata([]string{exact.MetadataKey}, []string{ourMetadata})
	return streamOf(t, arrowgo.NewSchema([]arrowgo.Field{{Name: "c", Type: a.DataType()}}, &metadata), a)
}

func streamOf(t *testing.T, schema *arrowgo.Schema, a arrowgo.Array) *bytes.Buffer {
	t.Helper()
	var file bytes.Buffer
	w := ipc.NewWriter(&file, ipc.WithSchema(schema))
	if err := w.Write(array.NewRecordBatch(schema, []arrowgo.Array{a}, int64(a.Len()))); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return &file
}

func TestValuesThatTheirFieldsCannotHoldAreRefused(t *testing.T) {
	for _, c := range []struct {
		values         arrowgo.Array
		metadata, want string
	}{
		{fromJSON(t, arrowgo.PrimitiveTypes.Int64, "[1,null]"), "", `row 2, column "c": it is NULL`},
		{
			fromJSON(t, &arrowgo.TimestampType{Unit: arrowgo.Microsecond}, "[1000000,1500000]"),
			`[{"name":"c","kind":"datetime"}]`, `row 2, column "c": the time has more than the 0 decimal places`,
		},
		{
			fromJSON(t, arrowgo.MapOf(arrowgo.PrimitiveTypes.Int8, arrowgo.PrimitiveTypes.Int8), `[[], [{"key":1,"value":2},{"key":1,"value":3}]]`),
			"", `row 2, column "c": the map has the key "1" twice`,
		},
	} {
		if _, err := read("arrows", foreignStream(t, c.values, c.metadata), format.ReadOptions{}); !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestArrowsOtherTypesAreSpelled(t *testing.T) {
	number, word := arrowgo.Field{Name: "n", Type: arrowgo.PrimitiveTypes.Float64, Nullable: true}, arrowgo.Field{Name: "s", Type: arrowgo.BinaryTypes.String}
	runs := array.NewRunEndEncodedArray(fromJSON(t, arrowgo.PrimitiveTypes.Int32, "[2,3]"), fromJSON(t, word.Type, `["a","b"]`), 3, 0)
	for want, a := range map[string]arrowgo.Array{
		`1.5;"x"`:               fromJSON(t, arrowgo.DenseUnionOf([]arrowgo.Field{number, word}, []arrowgo.UnionTypeCode{5, 7}), `[[5,1.5],[7,"x"]]`),
		`["NaN",1e+300]`:        fromJSON(t, arrowgo.LargeListViewOf(number.Type), `[["NaN",1e300]]`),
		`[true,false]`:          fromJSON(t, arrowgo.FixedSizeListOf(2, arrowgo.FixedWidthTypes.Boolean), `[[true,false]]`),
		`["0x00ff"]`:            fromJSON(t, arrowgo.ListOf(arrowgo.BinaryTypes.Binary), `[["AP8="]]`),
		`[12345678901234567.5]`: fromJSON(t, arrowgo.ListOf(&arrowgo.Decimal128Type{Precision: 20, Scale: 1}), `[["12345678901234567.5"]]`),
		"P1M-2DT30.5S":          fromJSON(t, arrowgo.FixedWidthTypes.MonthDayNanoInterval, `[{"months":1,"days":-2,"nanoseconds":30500000000}]`),
		"P0M3DT0S":              fromJSON(t, arrowgo.FixedWidthTypes.DayTimeInterval, `[{"days":3,"milliseconds":0}]`),
		"a;a;b":                 runs,
	} {
		if f, err := read("arrows", foreignStream(t, a, ""), format.ReadOptions{}); err != nil || show(f) != want {
			t.Errorf("%v: got %v, want %s", a, err, want)
		}
	}
}

func TestColumnarFilesHeedTheOptionsForColumns(t *testing.T) {
	f := build(t, 6, named("i8"), named("zoned"), named("f64"), named("d9"))
	options := format.ReadOptions{
		Columns: []string{"f64", "zoned", "d9"}, Rename: map[string]string{"d9": "price"}, Nulls: []string{"NaN"},
		Types: map[string]frame.Type{"price": of(frame.String, 0)},
	}
	for _, name := range []string{"arrow", "parquet"} {
		got, err := read(name, bytes.NewReader(write(t, name, f, format.WriteOptions{})), options)
		if err != nil {
			t.Fatal(err)
		}
		row := frame.New(got.Fields()...)
		row.AppendRange(got, 4, 5)
		if price := got.Column(2); price.Name != "price" || price.Kind != frame.String || show(row) != "9999-12-31 23:59:59.9999999 +14:00|"+null+"|-999999.999" {
			t.Errorf("%s: %v: %s", name, got.Fields(), show(row))
		}
	}
}

func TestOneLongEntryDoesNotMakeHugeFrames(t *testing.T) {
	const rows, size = 200, 100_000
	indexes := fromJSON(t, arrowgo.PrimitiveTypes.Int8, "[0"+strings.Repeat(",0", rows-1)+"]")
	entries := fromJSON(t, arrowgo.BinaryTypes.String, `["`+strings.Repeat("x", size)+`"]`)
	column := array.NewDictionaryArray(&arrowgo.DictionaryType{IndexType: indexes.DataType(), ValueType: entries.DataType()}, indexes, entries)
	r, err := arrow.NewReader(foreignStream(t, column, ""), format.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	for f, err := range r.Frames() {
		if err != nil {
			t.Fatal(err)
		}
		_, data := f.Column(0).Buffers()
		if total += len(data); len(data) > exact.ColumnBytes {
			t.Errorf("a frame has %d bytes", len(data))
		}
	}
	if total != rows*size {
		t.Errorf("%d bytes were read", total)
	}
}

// pyarrow gives this type to a column that has nothing but None.
func TestColumnsOfTheNullTypeAreRead(t *testing.T) {
	indexes := fromJSON(t, arrowgo.PrimitiveTypes.Int8, "[null,null]")
	categories := &arrowgo.DictionaryType{IndexType: indexes.DataType(), ValueType: arrowgo.Null}
	for _, column := range []arrowgo.Array{array.NewNull(2), array.NewDictionaryArray(categories, indexes, array.NewNull(0))} {
		schema := arrowgo.NewSchema([]arrowgo.Field{{Name: "c", Type: column.DataType(), Nullable: true}}, nil)
		f, err := read("arrows", streamOf(t, schema, column), format.ReadOptions{})
		if err != nil || f.Len() != 2 || !f.Column(0).IsNull(0) || !f.Column(0).IsNull(1) {
			t.Errorf("%v was not read as two NULLs: %v", column.DataType(), err)
		}
	}
}
