package mysql

import (
	"bytes"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/testkit"
)

func TestLinesByColumnAgreeWithLinesByRow(t *testing.T) {
	const rows = 1500
	of := func(kind frame.Kind, sqlType string) target {
		return target{Field: frame.Field{Type: frame.Type{Kind: kind, SQLType: sqlType}}}
	}
	typed := func(t frame.Type) target { return target{Field: frame.Field{Type: t}} }
	misread := of(frame.String, "JSON")
	misread.isMisread = true
	samples := []struct {
		target
		values []string
	}{
		{of(frame.Int8, ""), []string{"-128", "7"}},
		{of(frame.Int64, ""), []string{"-9223372036854775808", "123456789012", "0"}},
		{of(frame.Uint64, "BIT"), []string{"18446744073709551615"}},
		{of(frame.Uint16, "YEAR"), []string{"0", "2155"}},
		{of(frame.Bool, ""), []string{"1", "0"}},
		{of(frame.Float32, ""), []string{"0.1", "-3e38"}},
		{of(frame.Float64, ""), []string{"0.1", "-1.7976931348623157e308", "-0.000001234567890123456"}},
		{typed(frame.Decimal(15, 2)), []string{"0.05", "-1234567890123.45"}},
		{typed(frame.Decimal(30, 4)), []string{"1", "-12345678901234567890123456.789"}},
		{typed(frame.Decimal(65, 30)), []string{"-12345678901234567890123456789012345.5"}},
		{of(frame.Date, ""), []string{"2024-02-29", "0000-00-00", "9999-12-31"}},
		{typed(frame.Type{Kind: frame.DateTime, Scale: 6}), []string{"2024-02-29 01:02:03.000004", "0000-00-00 00:00:00"}},
		{typed(frame.Type{Kind: frame.Duration, Scale: 3}), []string{"-838:59:59", "00:00:00.5"}},
		{of(frame.UUID, "UUID"), []string{"00112233-4455-6677-8899-aabbccddeeff"}},
		{of(frame.String, ""), []string{"", "é\"\r", string(bytes.Repeat([]byte("long"), 200))}},
		{of(frame.String, ""), []string{"a\tb"}},
		{of(frame.String, ""), []string{"a\nb"}},
		{of(frame.Bytes, ""), []string{`\N`, "\x00\xff"}},
		{misread, []string{"[99.95161632266823]"}},
	}
	var s sink
	var fields []frame.Field
	for _, sample := range samples {
		s.targets, fields = append(s.targets, sample.target), append(fields, sample.Field)
	}
	s.sent.Frame = frame.New(fields...)
	for i, sample := range samples {
		for row := range rows {
			if c := s.sent.Column(i); (row+i)%7 == 0 || row == 100 {
				c.AppendNull()
			} else {
				testkit.Check(t, convert.AppendParsed(c, []byte(sample.values[row%len(sample.values)])))
			}
		}
	}
	for _, some := range []span{{0, rows}, {67, 400}} {
		var byColumn, byRow bytes.Buffer
		testkit.Check(t, s.writeLines(&byColumn, some))
		for row := some.from; row < some.to; row++ {
			testkit.Check(t, s.writeLines(&byRow, span{row, row + 1}))
		}
		if !suitsColumns(s.sent.Frame, some) || !bytes.Equal(byColumn.Bytes(), byRow.Bytes()) {
			t.Errorf("rows %v: got %.600q, want %.600q", some, &byColumn, &byRow)
		}
	}
}
