package format_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
)

var document = frame.Type{Kind: frame.String, SQLType: "JSON"}

func TestStringsAndDocumentsAreNotConfused(t *testing.T) {
	const mixed = `{"val":{"a":1}}` + "\n" + `{"val":"42"}`
	table := []frame.Field{{Name: "val", Type: document}}
	tryReadings(t, "jsonl", []reading{
		{file: mixed, options: format.ReadOptions{Fields: table}, fails: "line 2...json nested"},
		{file: mixed, fails: "line 2...json nested"},
		{file: mixed, options: format.ReadOptions{JSON: format.NestedJSON}, want: `val JSON: {"a":1};"42"`},
		{file: `{"val":"{\"a\":1}"}` + "\n" + `{"val":"42"}`, options: format.ReadOptions{Fields: table}, want: `val JSON: {"a":1};42`},
		{file: strings.Repeat(`{"n":1}`+"\n", 5000) + `{"n":""}`, options: format.ReadOptions{InferRows: 1}, fails: "line 5001...empty string"},
		{file: `{"n":"1"}` + "\n" + `{"n":"2"}`, want: "n string: 1;2"},
		{file: `{"a":1,"A":2}`, want: "a int64,A_2 int64: 1|2", warns: `"A", is read as "A_2"`},
	})
}

func TestJSONArraysAndLayouts(t *testing.T) {
	const want = "a int64,b string: 1|x;2|~"
	tryReadings(t, "json", []reading{
		{file: `[{"a":1,"b":"x"},{"a":2}]`, want: want},
		{file: "\uFEFF[\r\n {\r\n  \"a\": 1,\r\n  \"b\": \"x\"\r\n },\r\n {\"a\": 2}\r\n]\r\n", want: want},
		{file: "{\n\"a\": 1, \"b\": \"x\"\n}\n{\n\"a\": 2\n}\n", want: want},
		{file: `{"a": 1,` + "\n" + `"b": "x"} {"a": 2}`, want: want},
		{file: `{"a":1,"b":"x"}` + "\r" + `{"a":2}` + "\r", want: want},
		{file: `{"a":1` + "\n" + `{"a":2}`, fails: "line 1"},
		{file: `[{"a":1},`, fails: "never closed"},
		{file: `[{"a":1}] [{"a":2}]`, fails: "the end of the file"},
		{file: "[\n{\"a\":1},\n7]", fails: "line 3...an object"},
	})
}

func TestNestedDocumentsReadBack(t *testing.T) {
	want := build(t, 6, named("i8"), sample{"doc", document, []string{`{"a": [1, "]"]}`, `"42"`, `42`, `1.50`, `true`}})
	for _, name := range []string{"jsonl", "json"} {
		for _, style := range []string{"", format.NestedJSON} {
			file := write(t, name, want, format.WriteOptions{JSON: style})
			if nested := bytes.Contains(file, []byte(`"doc":{"a"`)); nested != (style != "") {
				t.Errorf("%s, %q: %s", name, style, file)
			}
			got, err := read(name, bytes.NewReader(file), format.ReadOptions{Fields: want.Fields(), JSON: style})
			wantSame(t, got, err, want)
		}
	}
	err := writeTo(io.Discard, "jsonl", repeat(build(t, 2, sample{"doc", document, []string{"null"}}), 1), format.WriteOptions{JSON: format.NestedJSON})
	if !strings.Contains(fmt.Sprint(err), "could not be told from NULL") {
		t.Error(err)
	}
}
