package mysqlrow

import (
	"errors"
	"testing"

	"github.com/millrace/millrace/frame"
)

func TestBitIsReadAsBytesOrDigitsAndNeverGuessed(t *testing.T) {
	cases := []struct {
		column Column
		sent   string
		want   string // empty for an error
	}{
		{Column{Table: "t", Length: 8}, "1", "49"},
		{Column{Length: 8, Flags: FlagBinary}, "1", "1"},
		{Column{Length: 1}, "0", "0"},
		{Column{Length: 1}, "\x01", "1"},
		{Column{Length: 8}, "49", "49"},
		{Column{Length: 8}, "A", "65"},
		{Column{Length: 8}, "5", ""},
		{Column{Length: 8}, "\xc3\x88", ""},
	}
	for _, c := range cases {
		c.column.Type = TypeBit
		var d Decoder
		d.Reset([]Column{c.column}, Options{Typed: true})
		f, got := frame.New(d.Fields()...), ""
		if err := d.DecodeRow(f, append([]byte{byte(len(c.sent))}, c.sent...)); err == nil {
			got = string(f.Column(0).AppendText(nil, 0))
		} else if !errors.Is(err, ErrUnclear) {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v, sent as %q: got %q, want %q", c.column, c.sent, got, c.want)
		}
	}
}
