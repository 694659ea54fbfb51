package csv_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/csv"
	"github.com/millrace/millrace/frame"
	. "github.com/millrace/millrace/internal/testkit"
)

func TestWhoseEscapesAFileHas(t *testing.T) {
	const refused = "refused"
	read := func(value, escape string, column frame.Type) string {
		options := format.ReadOptions{Delimiter: '\t', Escape: escape, Fields: []frame.Field{{Name: "v", Type: column}}}
		for f, err := range Must(csv.NewReader(strings.NewReader("v\n"+value+"\n"), options)).Frames() {
			if err == nil {
				return string(f.Column(0).Bytes(0))
			}
		}
		return refused
	}
	text, blob, bytea := frame.Type{Kind: frame.String}, frame.Type{Kind: frame.Bytes}, frame.Type{Kind: frame.Bytes, SQLType: "BYTEA"}
	for _, c := range []struct {
		value                   string
		column                  frame.Type
		either, mysql, postgres string
	}{
		{`a\tb\\f`, text, "a\tb\\f", "a\tb\\f", "a\tb\\f"},
		{`a\fb\vc`, text, refused, "afbvc", "a\fb\vc"},
		{`\1011\x41\xz`, text, refused, "1011x41xz", "A1Axz"},
		{`\377`, text, refused, "377", refused},
		{`\.`, text, refused, ".", refused},
		{`\\x00ff`, bytea, "\x00\xff", `\x00ff`, "\x00\xff"},
		{`\\x00ff`, blob, refused, `\x00ff`, "\x00\xff"},
		{`\\000`, bytea, `\000`, `\000`, refused},
	} {
		for escape, want := range map[string]string{format.Backslash: c.either, format.MySQLEscapes: c.mysql, format.PostgreSQLEscapes: c.postgres} {
			Equal(t, read(c.value, escape, c.column), want, fmt.Sprint(c.value, " under ", escape))
		}
	}

	var file strings.Builder
	f := frame.New(frame.Field{Name: "v", Type: blob})
	f.Column(0).AppendString(`\x41`)
	w := Must(csv.NewWriter(&file, format.WriteOptions{Escape: format.Backslash}))
	Check(t, w.Write(f))
	Check(t, w.Close())
	for _, escape := range []string{format.Backslash, format.MySQLEscapes} {
		Equal(t, read(strings.Fields(file.String())[1], escape, bytea), `\x41`, escape)
	}
}
