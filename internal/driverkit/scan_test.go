//go:build go1.27

package driverkit

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

func TestAssignAgreesWithConvertAssign(t *testing.T) {
	values := []string{
		"0", "1", "2", "-1", "127", "128", "255", "-129", "65536", "4294967296", "9223372036854775807", "18446744073709551615",
		"", "0.10", "-0.00", "000012.50", "1e3", "0x10", "Inf", "90071992547409.93", "abc",
		"2024-02-29", "0000-00-00", "2024-02-29 01:02:03.45", "01:02:03", "00112233-4455-6677-8899-aabbccddeeff",
	}
	dests := []any{
		int(0), int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0), 0.0, false, "", []byte{}, time.Time{},
		sql.RawBytes{}, sql.NullInt64{}, sql.NullInt32{}, sql.NullFloat64{}, sql.NullBool{}, sql.NullString{}, sql.NullTime{},
		sql.Null[int]{}, sql.Null[int8]{}, sql.Null[int16]{}, sql.Null[int32]{}, sql.Null[int64]{}, sql.Null[uint]{}, sql.Null[uint8]{},
		sql.Null[uint16]{}, sql.Null[uint32]{}, sql.Null[uint64]{}, sql.Null[float64]{}, sql.Null[bool]{}, sql.Null[string]{}, sql.Null[time.Time]{},
		sql.NullInt16{}, new(int64), new(int), new(int32), new(int16), new(uint64), new(uint32), new(0.0), new(bool), new(string), new(time.Time),
	}
	fast := 0
	for _, style := range []convert.Style{{TextAsBytes: true, DatesAsText: true}, {TextAsBytes: true, ZeroDateIsOK: true}, {WideFloats: true}, {ServerText: true}} {
		r := Rows{boxer: convert.Boxer{Style: style}}
		for k := frame.Bool; k.IsValid(); k++ {
			c := frame.New(frame.Field{Type: frame.Type{Kind: k, Precision: 18, Scale: 2}}).Column(0)
			for _, value := range values {
				if c.Truncate(0); convert.AppendParsed(c, []byte(value)) != nil {
					continue
				}
				v := &view{Column: c}
				for _, dest := range dests {
					got, want := reflect.New(reflect.TypeOf(dest)), reflect.New(reflect.TypeOf(dest))
					if r.assign(reflect.Zero(got.Type()).Interface(), v, 0) {
						t.Fatalf("assigned to a nil %s", got.Type())
					}
					if !r.assign(got.Interface(), v, 0) {
						continue
					}
					fast++
					boxed, err := r.boxer.Value(c, 0)
					if s, ok := boxed.(string); ok && got.Type() == reflect.TypeFor[*sql.RawBytes]() {
						boxed = []byte(s) // ConvertAssign needs real rows to lend a string
					}
					if err == nil {
						err = sql.ConvertAssign(driver.ScanContext{}, want.Interface(), boxed)
					}
					if err != nil || !reflect.DeepEqual(got.Interface(), want.Interface()) {
						t.Errorf("%s %q into %T: got %v; ConvertAssign gives %v, %v", k, value, dest, got.Elem(), want.Elem(), err)
					}
				}
			}
		}
	}
	for _, dest := range dests {
		got, want := reflect.New(reflect.TypeOf(dest)), reflect.New(reflect.TypeOf(dest))
		got.Elem().Set(reflect.ValueOf(dest))
		if assignNull(reflect.Zero(got.Type()).Interface()) {
			t.Fatalf("assigned NULL to a nil %s", got.Type())
		}
		err := sql.ConvertAssign(driver.ScanContext{}, want.Interface(), nil)
		if assignNull(got.Interface()) && (err != nil || !reflect.DeepEqual(got.Interface(), want.Interface())) {
			t.Errorf("NULL into %T: got %v; ConvertAssign gives %v, %v", dest, got.Elem(), want.Elem(), err)
		}
	}
	if fast < 1000 {
		t.Fatalf("only %d cases took the fast path", fast)
	}
}

func TestScannedTextIsTheCallersOwn(t *testing.T) {
	c := frame.New(frame.Field{Type: frame.Type{Kind: frame.String}}).Column(0)
	for i := range 300 {
		c.AppendString(strings.Repeat(string(rune('a'+i%26)), i*i%(longestShared+9)))
	}
	var r Rows
	v, rows := &view{Column: c}, make([]struct {
		s           string
		first, kept []byte
	}, c.Len())
	for i := range rows {
		if row := &rows[i]; !r.assign(&row.s, v, i) || !r.assign(&row.first, v, i) || !r.assign(&row.kept, v, i) {
			t.Fatal("text took the plain path")
		}
		clear(rows[i].first[:cap(rows[i].first)])
	}
	want := frame.New(c.Field).Column(0)
	want.AppendRange(c, 0, c.Len())
	clear(v.data)
	for i, row := range rows {
		if w := string(want.Bytes(i)); row.s != w || string(row.kept) != w || row.kept == nil {
			t.Fatalf("row %d: got %q and %q, want %q", i, row.s, row.kept, w)
		}
	}
}

func TestAKnownDestinationGetsTheFormThatSuitsIt(t *testing.T) {
	unknown := errors.New("name the zone")
	scan := func(typ frame.Type, value string, dest any) error {
		r := Rows{boxer: convert.Boxer{Style: convert.Style{SwappedUUIDs: true, UnknownZone: unknown}}, frame: frame.New(frame.Field{Type: typ}), n: 1}
		r.views = []view{{Column: r.frame.Column(0)}}
		return errors.Join(convert.AppendParsed(r.frame.Column(0), []byte(value)), r.ScanColumn(driver.ScanContext{}, 0, dest))
	}
	bit, instant := frame.Type{Kind: frame.Uint64, SQLType: "BIT", Precision: 8}, frame.Type{Kind: frame.DateTime, Instant: true}
	const id, clock = "00112233-4455-6677-8899-aabbccddeeff", "2024-06-01 21:00:00"
	for _, c := range []struct {
		typ   frame.Type
		value string
		want  any
	}{
		{bit, "49", "49"}, {bit, "49", 49}, {bit, "1", true}, {bit, "49", []byte{49}}, {bit, "49", sql.NullInt16{Int16: 49, Valid: true}},
		{frame.Type{Kind: frame.UUID}, id, id}, {frame.Type{Kind: frame.UUID}, id, []byte("\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xaa\xbb\xcc\xdd\xee\xff")},
		{instant, clock, clock}, {instant, clock, []byte(clock)},
	} {
		got := reflect.New(reflect.TypeOf(c.want))
		if err := scan(c.typ, c.value, got.Interface()); err != nil || !reflect.DeepEqual(got.Elem().Interface(), c.want) {
			t.Errorf("%s %s into %T: got %v, %v", c.typ, c.value, c.want, got.Elem(), err)
		}
	}
	var boxed any
	if err := scan(bit, "49", &boxed); err != nil || !reflect.DeepEqual(boxed, []byte{49}) {
		t.Errorf("a BIT into any: got %#v, %v", boxed, err)
	}
	if err := scan(instant, clock, new(time.Time)); !errors.Is(err, unknown) {
		t.Errorf("an instant of an unknown zone into a time.Time: %v", err)
	}
}
