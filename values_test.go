package millrace_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

func fits[T any](t *testing.T, typ frame.Type, value string, want T) {
	t.Helper()
	got, err := millrace.One[T](t.Context(), serving(t, column(t, typ, value)), "")
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s %q into %T: got %v, %v; want %v", typ, value, want, got, err, want)
	}
}

func misfits[T any](t *testing.T, typ frame.Type, value, cause string) {
	t.Helper()
	got, err := millrace.One[T](t.Context(), serving(t, column(t, typ, value)), "")
	refused, ok := errors.AsType[*millrace.RowError](err)
	if !ok || refused.Row != 1 || refused.Column != "v" || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s %q into %T: got %v, %v; want an error with %q", typ, value, got, got, err, cause)
	}
}

type (
	level   uint8
	label   string
	instant time.Time
)

func TestNumbers(t *testing.T) {
	fits(t, kind(frame.Uint64), "18446744073709551615", uint64(math.MaxUint64))
	fits(t, kind(frame.Uint64), "18446744073709551615", "18446744073709551615")
	fits(t, kind(frame.Int64), "-128", int8(-128))
	fits(t, kind(frame.Int64), "255", level(255))
	fits(t, kind(frame.Int8), "1", true)
	fits(t, kind(frame.Bool), "1", 1)
	fits(t, kind(frame.Float64), "-3", int16(-3))
	fits(t, kind(frame.Float32), "0.1", float32(0.1))
	fits(t, kind(frame.Float32), "0.1", "0.1")
	fits(t, kind(frame.Int64), "9007199254740992", float64(1<<53))
	fits(t, kind(frame.String), "42", uint16(42))
	fits(t, kind(frame.String), "1e3", 1000.0)

	misfits[int64](t, kind(frame.Uint64), "9223372036854775808", "out of range")
	misfits[uint64](t, kind(frame.Int8), "-1", "out of range")
	misfits[level](t, kind(frame.Int64), "256", "millrace_test.level")
	misfits[bool](t, kind(frame.Int8), "2", "neither true nor false")
	misfits[int](t, kind(frame.Float64), "1.5", "not a whole number")
	misfits[int64](t, kind(frame.Float64), "9223372036854775808", "not a whole number in range")
	misfits[float32](t, kind(frame.Float64), "1e39", "out of range")
	misfits[float64](t, kind(frame.Int64), "9007199254740993", "more digits")
	misfits[float64](t, kind(frame.Uint64), "18446744073709551615", "more digits")
	misfits[int](t, kind(frame.String), "", "not a whole number")
	misfits[int](t, kind(frame.Date), "2024-01-02", "no such conversion")
}

func TestDecimals(t *testing.T) {
	const widest = "-99999999999999999999999999999999999.999999999999999999999999999999"
	fits(t, frame.Decimal(65, 30), widest, widest)
	fits(t, frame.Decimal(65, 30), widest, -1e35)
	fits(t, frame.Decimal(9, 2), "-0.5", "-0.50")
	fits(t, frame.Decimal(9, 2), "1.15", 1.15)
	fits(t, frame.Decimal(18, 2), "9007199254740993.01", 9007199254740994.0)
	fits(t, frame.Decimal(19, 4), "922337203685477.5807", 922337203685477.5807)
	fits(t, frame.Decimal(18, 9), "16777217.000000001", float32(16777218)) // through a float64 it would round down
	fits(t, frame.Decimal(20, 0), "18446744073709551615", uint64(math.MaxUint64))
	fits(t, frame.Decimal(9, 2), "7.00", 7)
	misfits[int](t, frame.Decimal(9, 2), "7.01", "not a whole number")
	misfits[uint64](t, frame.Decimal(20, 0), "18446744073709551616", "out of range")
}

func TestTimes(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	local := frame.Type{Kind: frame.DateTime, Location: berlin}
	fits(t, kind(frame.Date), "0001-01-01", time.Time{})
	fits(t, kind(frame.Date), "2024-02-29", instant(time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)))
	fits(t, frame.Type{Kind: frame.DateTime, Scale: 7}, "9999-12-31 23:59:59.9999999", time.Date(9999, 12, 31, 23, 59, 59, 999999900, time.UTC))
	fits(t, frame.Type{Kind: frame.DateTime, Scale: 7}, "1969-12-31 23:59:59.9999999", time.Unix(0, -100).UTC())
	fits(t, local, "2024-06-01 12:00:00", time.Date(2024, 6, 1, 12, 0, 0, 0, berlin))
	fits(t, kind(frame.DateTimeOffset), "2020-01-01 00:30:00 +02:00", time.Date(2020, 1, 1, 0, 30, 0, 0, time.FixedZone("", 7200)))
	fits(t, kind(frame.String), "2024-06-01T12:00:00.5Z", time.Date(2024, 6, 1, 12, 0, 0, 5e8, time.UTC))
	fits(t, kind(frame.Duration), "-01:30:00", -90*time.Minute)
	fits(t, kind(frame.Duration), "838:59:59", "838:59:59")
	fits(t, kind(frame.Time), "12:00:01", time.Date(1, 1, 1, 12, 0, 1, 0, time.UTC))
	fits(t, kind(frame.Date), "0000-00-00", "0000-00-00")
	fits(t, kind(frame.DateTime), "2024-02-30 01:02:03", "2024-02-30 01:02:03")

	misfits[time.Time](t, kind(frame.Date), "0000-00-00", "read it as a string")
	misfits[sql.NullTime](t, kind(frame.DateTime), "2024-00-00 00:00:00", "not a day of the calendar")
	misfits[time.Time](t, local, "2024-03-31 02:30:00", "never occurs in Europe/Berlin")
	fits[any](t, local, "2024-03-31 02:30:00", "2024-03-31 02:30:00")
	misfits[time.Time](t, kind(frame.Duration), "01:00:00", "no such conversion")
}

func TestTextAndBytes(t *testing.T) {
	const id = "00112233-4455-6677-8899-aabbccddeeff"
	raw := [16]byte{0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff}
	fits(t, kind(frame.String), "é", label("é"))
	fits(t, kind(frame.String), "{}", json.RawMessage("{}"))
	fits(t, kind(frame.Bytes), "", []byte{})
	fits(t, kind(frame.UUID), id, id)
	fits(t, frame.Type{Kind: frame.UUID, SQLType: "UNIQUEIDENTIFIER"}, id, strings.ToUpper(id))
	fits(t, kind(frame.UUID), id, raw)
	fits(t, kind(frame.UUID), id, raw[:])
	fits(t, frame.Type{Kind: frame.Uint64, SQLType: "BIT", Precision: 9}, "257", []byte{1, 1})
	fits(t, kind(frame.Variant), "12", 12)
	fits[any](t, frame.Decimal(4, 1), "2.5", "2.5")
	misfits[[16]byte](t, kind(frame.Bytes), "short", "not a UUID")
}

func TestNulls(t *testing.T) {
	for _, k := range []frame.Kind{frame.Int64, frame.String, frame.Date, frame.Variant} {
		fits(t, kind(k), null, sql.NullInt32{})
		fits(t, kind(k), null, sql.NullTime{})
		fits(t, kind(k), null, sql.Null[label]{})
		fits(t, kind(k), null, (*float64)(nil))
		fits(t, kind(k), null, []byte(nil))
		fits[any](t, kind(k), null, nil)
		fits(t, kind(k), null, (*recorder)(nil))
		misfits[string](t, kind(k), null, "NULL; use a pointer")
	}
	fits(t, kind(frame.Int64), "0", sql.NullInt32{Valid: true})
	fits(t, kind(frame.Int64), "3", sql.Null[level]{V: 3, Valid: true})
	fits(t, kind(frame.Int64), "3", new(level(3)))
	fits(t, kind(frame.String), "", new(""))
}

// A recorder is a Scanner that notes what it is given, and would show a second call.
type recorder struct{ Got string }

func (r *recorder) Scan(src any) error {
	if b, ok := src.([]byte); ok {
		src = "bytes " + string(b)
	}
	if r.Got += fmt.Sprint(src); r.Got == "bytes bad" {
		return errors.New("refused by the scanner")
	}
	return nil
}

func TestScannersGetTheDriversValues(t *testing.T) {
	fits(t, kind(frame.String), "a", recorder{"bytes a"})
	fits(t, frame.Decimal(20, 4), "1234567890123456.7891", &recorder{"bytes 1234567890123456.7891"})
	fits(t, kind(frame.Date), "2024-01-02", recorder{"2024-01-02 00:00:00 +0000 UTC"})
	fits(t, kind(frame.Date), "0000-00-00", recorder{"bytes 0000-00-00"})
	fits(t, kind(frame.UUID), "00112233-4455-6677-8899-aabbccddeeff", recorder{"00112233-4455-6677-8899-aabbccddeeff"})
	fits(t, kind(frame.Int8), "5", sql.Null[recorder]{V: recorder{"5"}, Valid: true})
	fits(t, kind(frame.Int8), null, recorder{"<nil>"})
	misfits[recorder](t, kind(frame.String), "bad", "refused by the scanner")
}

func TestStructsSurviveFrames(t *testing.T) {
	type row struct {
		N     int
		Level *level
		Name  sql.NullString `db:"full_name"`
		Blob  []byte
		At    sql.NullTime
		Took  time.Duration
		ID    [16]byte
		Any   any
	}
	var want []row
	for i := range 1500 {
		r := row{N: -i, Took: time.Duration(i), ID: [16]byte{byte(i)}}
		if i%3 > 0 {
			r.Level, r.Blob, r.Any = new(level(i)), []byte{byte(i)}, int64(i)
			r.Name = sql.NullString{String: fmt.Sprint(i), Valid: true}
			r.At = sql.NullTime{Time: time.Date(9999, 1, 1, 0, 0, i, 100, time.FixedZone("", -3600)), Valid: true}
		}
		want = append(want, r)
	}
	// The source overwrites what it has yielded, as one that reads a file does.
	source := func(yield func(row, error) bool) {
		blob, lvl := make([]byte, 1), new(level)
		for _, r := range want {
			if r.Level != nil {
				blob[0], *lvl = r.Blob[0], *r.Level
				r.Blob, r.Level = blob, lvl
			}
			if !yield(r, nil) {
				return
			}
		}
	}
	got, err := collect(millrace.StructsOf[row](millrace.FramesOf(source)))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %d rows, %v; the second is %+v", len(got), err, got[1:2])
	}
}
