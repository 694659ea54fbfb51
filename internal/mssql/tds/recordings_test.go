package tds

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"flag"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsrecord"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

var everyOffset = flag.Bool("every-offset", false, "cut the long recordings at every offset too")

const archive = "testdata/babelfish.zip"

type recording tdsrecord.Exchange

func eachRecording(t *testing.T, test func(*testing.T, *recording)) {
	tdsrecord.Each(t, archive, func(t *testing.T, e tdsrecord.Exchange) { test(t, (*recording)(&e)) })
}

// spell writes a value as the recording's own notes do.
func (rec *recording) spell(c *frame.Column, row int) *string {
	if c.IsNull(row) {
		return nil
	}
	s := string(c.AppendText(nil, row))
	switch c.Kind {
	case frame.Variant:
		var base frame.Column
		c.Variant(&base, row)
		return rec.spell(&base, 0)
	case frame.Float32:
		s = strconv.FormatFloat(float64(frame.Values[float32](c)[row]), 'g', -1, 32)
	case frame.Float64:
		s = strconv.FormatFloat(frame.Values[float64](c)[row], 'g', -1, 64)
	case frame.Bytes:
		if s = hex.EncodeToString(c.Bytes(row)); rec.Captured {
			s = "0x" + strings.ToUpper(s)
		}
	case frame.Time, frame.DateTime, frame.DateTimeOffset:
		layouts := map[frame.Kind]string{
			frame.Time:           "15:04:05.9999999",
			frame.DateTime:       "2006-01-02 15:04:05.9999999",
			frame.DateTimeOffset: "2006-01-02 15:04:05.9999999 -07:00",
		}
		if t, _ := c.Time(row); !rec.Captured {
			s = t.Format(layouts[c.Kind])
		}
	}
	return &s
}

func (rec *recording) checkRows(t *testing.T, f *frame.Frame, want tdsrecord.Result) {
	t.Helper()
	if f.Len() != len(want.Rows) || f.Width() != len(want.Columns) {
		t.Fatalf("got %d rows of %d columns, want %d of %d", f.Len(), f.Width(), len(want.Rows), len(want.Columns))
	}
	for row, values := range want.Rows {
		for i, value := range values {
			if got := rec.spell(f.Column(i), row); !reflect.DeepEqual(got, value) {
				t.Errorf("row %d, column %d: got %.80s, want %.80s", row, i, quoted(got), quoted(value))
			}
		}
	}
}

func quoted(s *string) string {
	if s == nil {
		return "NULL"
	}
	return strconv.Quote(*s)
}

func (rec *recording) checkParam(t *testing.T, name string, value *frame.Column, want tdsrecord.Output) {
	t.Helper()
	if got := rec.spell(value, 0); name != want.Name || !reflect.DeepEqual(got, want.Value) {
		t.Errorf("got %s = %.80s, want %s = %.80s", name, quoted(got), want.Name, quoted(want.Value))
	}
}

func (rec *recording) check(t *testing.T, got *reply) {
	t.Helper()
	if len(got.frames) != len(rec.Results) || len(got.outputs) != len(rec.OutputParams) {
		t.Fatalf("got %d results and %d outputs", len(got.frames), len(got.outputs))
	}
	for i, want := range rec.Results {
		rec.checkRows(t, got.frames[i], want)
		for j, stated := range want.Columns {
			c := got.metadata[i].Columns[j]
			declared := cmp.Or(stated.WireType, stated.Type)
			if !rec.Captured { // Babelfish sends every decimal as numeric
				declared = strings.Replace(declared, "decimal", "numeric", 1)
			}
			if c.Name != stated.Name || c.String() != declared {
				t.Errorf("got column %s %s, want %v", c.Name, c.TypeInfo, stated)
			}
		}
	}
	for i, want := range rec.OutputParams {
		rec.checkParam(t, got.outputs[i].Name, got.outputs[i].value.Column(0), want)
	}
	same := func(m Message, s tdsrecord.Message) bool { return m.Number == s.Number && m.Text == s.Message }
	if !slices.EqualFunc(got.errors, rec.Errors, same) || !slices.EqualFunc(got.infos, rec.Info, same) {
		t.Errorf("got messages %v and %v, want %v and %v", got.errors, got.infos, rec.Errors, rec.Info)
	}
	if !slices.Equal(got.counts, rec.RowCounts) || !reflect.DeepEqual(got.status, rec.ReturnStatus) {
		t.Errorf("got counts %v and status %v, want %v and %v", got.counts, got.status, rec.RowCounts, rec.ReturnStatus)
	}
}

func TestRecordingsDecodeToTheirStatedValues(t *testing.T) {
	eachRecording(t, func(t *testing.T, rec *recording) {
		// The second time the metadata is cached.
		r := NewReader(&repeating{all: rec.Reply})
		for _, rows := range []rowReader{(*Reader).ReadRows, plainRows, (*Reader).ReadRows} {
			got, err := readReply(r, rows)
			testkit.Check(t, err)
			rec.check(t, got)
			r.Release()
		}
	})
}

// offsetStep keeps work that is quadratic in a recording's size within bounds.
func offsetStep(size int) int {
	budget := 1500
	if testenv.Race {
		budget = 400
	}
	if *everyOffset || size < budget {
		return 1
	}
	return (size/budget)*(size/budget) | 1
}

func TestRecordingsDecodeHoweverPacketsAreCut(t *testing.T) {
	eachRecording(t, func(t *testing.T, rec *recording) {
		payload, source := payloadOf(rec.Reply), new(arrivals)
		r := NewReader(source)
		try := func(first, size int) {
			packets := cut(PacketReply, payload, first, size)
			for _, pieces := range [][][]byte{{bytes.Join(packets, nil)}, packets} {
				if source.pieces = pieces; first%2 == 0 {
					r.cache = metadataCache{}
				}
				got, err := readReply(r, (*Reader).ReadRows)
				if err != nil {
					t.Fatalf("packets of %d and then %d bytes: %v", first, size, err)
				}
				if rec.check(t, got); t.Failed() {
					t.Fatalf("with packets of %d and then %d bytes", first, size)
				}
			}
		}
		for first := 1; first < len(payload); first += offsetStep(len(payload)) {
			try(first, MaxPacketSize)
		}
		for _, size := range []int{1, 2, 3, 7, 504} {
			try(size, size)
		}
	})
}

func TestEveryTruncationOfARecordingFails(t *testing.T) {
	eachRecording(t, func(t *testing.T, rec *recording) {
		source := new(arrivals)
		fails := func(wire []byte) (*reply, error) {
			source.pieces = [][]byte{wire}
			return readReply(NewReader(source), (*Reader).ReadRows)
		}
		for n := 1; n < len(rec.Reply); n += offsetStep(len(rec.Reply)) {
			got, err := fails(rec.Reply[:n])
			if !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("the connection closes after %d bytes: got %v", n, err)
			}
			for _, f := range got.frames {
				if last := f.Column(f.Width() - 1); last.Len() != f.Len() {
					t.Fatalf("after %d bytes, part of a row is left in the frame", n)
				}
			}
		}
		payload := payloadOf(rec.Reply)
		for n := 0; n < len(payload); n += offsetStep(len(payload)) {
			if _, err := fails(whole(PacketReply, payload[:n])); !errors.Is(err, ErrMalformed) && err != errNoFinalDone {
				t.Fatalf("the message ends after %d bytes: got %v", n, err)
			}
		}
	})
}

func TestSkipPassesOverEveryRecordedToken(t *testing.T) {
	eachRecording(t, func(t *testing.T, rec *recording) {
		for _, size := range []int{1, MaxPacketSize} {
			r := NewReader(&arrivals{pieces: cut(PacketReply, payloadOf(rec.Reply), size, size)})
			_, err := r.NextMessage()
			var last Token
			for err == nil {
				var token Token
				if token, err = r.Peek(); err == nil {
					last, err = token, r.Skip()
				}
			}
			if err != io.EOF || last < TokenDone {
				t.Errorf("stopped after token %X: %v", last, err)
			}
		}
	})
}

func TestRecordedResultsSurviveEncoding(t *testing.T) {
	eachRecording(t, func(t *testing.T, rec *recording) {
		got, _ := decodePayload(payloadOf(rec.Reply))
		for i, f := range got.frames {
			chosen, err := ColumnsFor(f.Fields(), tdstype.UTF8)
			testkit.Check(t, err)
			for _, columns := range [][]Column{got.metadata[i].Columns, chosen} {
				again, err := decodePayload(payloadOf(encodeResult(t, columns, f, MinPacketSize)))
				testkit.Check(t, err)
				rec.checkRows(t, again.frames[0], rec.Results[i])
			}
		}
	})
}

// The recordings here have no type that servers may spell in several ways.
func TestEncodedRowsAreTheBytesThatServersSend(t *testing.T) {
	names := strings.Fields(`collations date datetime datetime2_scales datetimeoffset floats guid_binary integers
		money rowversion strings time_scales max_small
		beats-datetime r2dbc-money-guid tdswire-order-by`)
	eachRecording(t, func(t *testing.T, rec *recording) {
		if !slices.Contains(names, rec.Name) {
			return
		}
		payload := payloadOf(rec.Reply)
		got, _ := decodePayload(payload)
		f, e := got.frames[0], NewEncoder(got.metadata[0].Columns, Result)
		e.NoNBCRow = true
		compared := 0
		for row := range f.Len() {
			one := frame.New(f.Fields()...)
			if one.AppendRange(f, row, row+1); slices.Contains(texts(one)[0], "NULL") {
				continue // which may be an NBCROW
			}
			compared++
			if wire, err := e.AppendRows(nil, one); err != nil || !bytes.Contains(payload, wire) {
				t.Errorf("row %d is % X, which the server did not send (%v)", row, wire, err)
			}
		}
		if compared == 0 {
			t.Error("no row was compared")
		}
	})
}
