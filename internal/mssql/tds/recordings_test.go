package tds

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

var everyOffset = flag.Bool("every-offset", false, "cut the long recordings at every offset too")

type statedResult struct {
	Columns []struct {
		Name, Type string
		WireType   string `json:"wire_type"`
	}
	Rows [][]*string
}

type statedMessage struct {
	Number  int32
	Message string
}

type statedParam struct {
	Name, Type string
	Value      json.RawMessage
	Output     bool
}

// A recording is a request, its reply, and what they are stated to hold.
type recording struct {
	name          string
	request, wire []byte
	captured      bool // from a real SQL Server

	Kind, SQL, Request string
	Params             []statedParam
	Data               statedResult
	Results            []statedResult
	Errors, Info       []statedMessage
	ReturnStatus       *int32        `json:"return_status"`
	OutputParams       []statedParam `json:"output_params"`
	RowCounts          []uint64      `json:"row_counts"`
	Steps              []recording
}

func loadRecordings(tb testing.TB, dir fs.FS, captured bool) (all []recording) {
	tb.Helper()
	names, _ := fs.Glob(dir, "*.json")
	for _, name := range names {
		var rec recording
		stated, err := fs.ReadFile(dir, name)
		if err = cmp.Or(err, json.Unmarshal(stated, &rec)); err != nil {
			tb.Fatal(name, err)
		}
		steps := rec.Steps
		if steps == nil {
			steps = []recording{rec}
		}
		for i, step := range steps {
			if step.name, step.captured = strings.TrimSuffix(name, ".json"), captured; rec.Steps != nil {
				step.name += "." + strconv.Itoa(i+1)
			}
			step.request, _ = fs.ReadFile(dir, step.name+".req") // not every reply has one
			if step.wire, err = fs.ReadFile(dir, step.name+".tds"); err != nil {
				tb.Fatal(err)
			}
			if step.Kind != "prelogin" {
				all = append(all, step)
			}
		}
	}
	if len(all) < 40 {
		tb.Fatalf("found only %d recordings", len(all))
	}
	return all
}

func babelfish(tb testing.TB) []recording {
	tb.Helper()
	archive, err := zip.OpenReader("testdata/babelfish.zip")
	if err != nil {
		tb.Fatal(err)
	}
	defer archive.Close()
	return loadRecordings(tb, archive, false)
}

func eachRecording(t *testing.T, test func(*testing.T, *recording)) {
	run := func(t *testing.T, all []recording) {
		for _, rec := range all {
			t.Run(rec.name, func(t *testing.T) { test(t, &rec) })
		}
	}
	t.Run("babelfish", func(t *testing.T) { run(t, babelfish(t)) })
	t.Run("sqlserver", func(t *testing.T) {
		run(t, loadRecordings(t, os.DirFS(testenv.Variable(t, "MILLRACE_TDS_CAPTURES")), true))
	})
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
		if s = hex.EncodeToString(c.Bytes(row)); rec.captured {
			s = "0x" + strings.ToUpper(s)
		}
	case frame.Time, frame.DateTime, frame.DateTimeOffset:
		layouts := map[frame.Kind]string{
			frame.Time:           "15:04:05.9999999",
			frame.DateTime:       "2006-01-02 15:04:05.9999999",
			frame.DateTimeOffset: "2006-01-02 15:04:05.9999999 -07:00",
		}
		if t, _ := c.Time(row); !rec.captured {
			s = t.Format(layouts[c.Kind])
		}
	}
	return &s
}

func (rec *recording) checkRows(t *testing.T, f *frame.Frame, want statedResult) {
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

func (rec *recording) checkParam(t *testing.T, name string, value *frame.Column, want statedParam) {
	t.Helper()
	var stated *string
	if err := json.Unmarshal(want.Value, &stated); err != nil {
		t.Fatal(err)
	}
	if got := rec.spell(value, 0); name != want.Name || !reflect.DeepEqual(got, stated) {
		t.Errorf("got %s = %.80s, want %s = %.80s", name, quoted(got), want.Name, quoted(stated))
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
			if !rec.captured { // Babelfish sends every decimal as numeric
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
	same := func(m Message, s statedMessage) bool { return m.Number == s.Number && m.Text == s.Message }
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
		r := NewReader(&repeating{all: rec.wire})
		for _, rows := range []rowReader{(*Reader).ReadRows, plainRows, (*Reader).ReadRows} {
			got, err := readReply(r, rows)
			if err != nil {
				t.Fatal(err)
			}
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
		payload, source := payloadOf(rec.wire), new(arrivals)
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
		for n := 1; n < len(rec.wire); n += offsetStep(len(rec.wire)) {
			got, err := fails(rec.wire[:n])
			if !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("the connection closes after %d bytes: got %v", n, err)
			}
			for _, f := range got.frames {
				if last := f.Column(f.Width() - 1); last.Len() != f.Len() {
					t.Fatalf("after %d bytes, part of a row is left in the frame", n)
				}
			}
		}
		payload := payloadOf(rec.wire)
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
			r := NewReader(&arrivals{pieces: cut(PacketReply, payloadOf(rec.wire), size, size)})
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
		got, _ := decodePayload(payloadOf(rec.wire))
		for i, f := range got.frames {
			chosen, err := ColumnsFor(f.Fields(), tdstype.UTF8)
			if err != nil {
				t.Fatal(err)
			}
			for _, columns := range [][]Column{got.metadata[i].Columns, chosen} {
				again, err := decodePayload(payloadOf(encodeResult(t, columns, f, MinPacketSize)))
				if err != nil {
					t.Fatal(err)
				}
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
		if !slices.Contains(names, rec.name) {
			return
		}
		payload := payloadOf(rec.wire)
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

func TestRecordedRequestsDecode(t *testing.T) {
	for _, rec := range babelfish(t) {
		if rec.request == nil {
			continue
		}
		t.Run(rec.name, func(t *testing.T) {
			for _, size := range []int{1, 3, MaxPacketSize} {
				kind := PacketType(rec.request[0])
				rec.checkRequest(t, NewReader(&arrivals{pieces: cut(kind, payloadOf(rec.request), size, size)}))
			}
		})
	}
}

func (rec *recording) checkRequest(t *testing.T, r *Reader) {
	if rec.Kind == "bulk" {
		got, err := readReply(r, (*Reader).ReadRows)
		if err != nil {
			t.Fatal(err)
		}
		rec.checkRows(t, got.frames[0], rec.Data)
		return
	}
	header, err := r.NextMessage()
	if header.Type != PacketAttention {
		_, err = r.ReadHeaders()
	}
	if err != nil {
		t.Fatal(err)
	}
	switch header.Type {
	case PacketBatch:
		if text, err := r.ReadBatch(nil); err != nil || string(text) != rec.SQL {
			t.Errorf("got %q, %v; want %q", text, err, rec.SQL)
		}
	case PacketTransaction:
		actions := map[TransactionAction]string{TransactionBegin: "begin", TransactionCommit: "commit", TransactionRollback: "rollback"}
		if got, err := r.ReadTransactionRequest(); err != nil || actions[got.Action] != strings.Fields(rec.Request)[0] {
			t.Errorf("got %+v, %v; want %s", got, err, rec.Request)
		}
	case PacketRPC:
		rec.checkCall(t, r)
	}
	if _, err := r.Peek(); err != io.EOF {
		t.Errorf("after the request: %v", err)
	}
}

func (rec *recording) checkCall(t *testing.T, r *Reader) {
	var call Call
	if err := r.ReadCall(&call); err != nil {
		t.Fatal(err)
	}
	target, first := call.Procedure, 0
	if target == "sp_executesql" {
		target, first = string(call.Values.Column(0).Bytes(0)), 2
	}
	if target != rec.SQL || len(call.Params)-first != len(rec.Params) {
		t.Fatalf("got %q with %d parameters", target, len(call.Params))
	}
	for i, want := range rec.Params {
		p, declared := call.Params[first+i], ""
		if p.Table == nil {
			declared = p.String()
			rec.checkParam(t, p.Name, call.Values.Column(first+i), want)
		} else {
			var table statedResult
			if err := json.Unmarshal(want.Value, &table); err != nil {
				t.Fatal(err)
			}
			declared = p.UDT
			rec.checkRows(t, p.Table, table)
		}
		if got := fmt.Sprint(declared, p.Output); got != fmt.Sprint(want.Type, want.Output) {
			t.Errorf("%s is %s, want %s %v", p.Name, got, want.Type, want.Output)
		}
	}
}

func TestEncodedRequestsAreTheBytesThatAnotherClientSends(t *testing.T) {
	compared := 0
	for _, rec := range babelfish(t) {
		payload := payloadOf(rec.request)
		switch rec.Kind {
		case "bulk":
			got, _ := readReply(NewReader(bytes.NewReader(rec.request)), plainRows)
			columns := got.metadata[0].Columns
			wire, err := NewEncoder(columns, Bulk).AppendRows(AppendBulkMetadata(nil, columns, "t_bulk"), got.frames[0])
			if compared++; err != nil || !bytes.HasPrefix(payload, wire) {
				t.Errorf("%s differs (%v)", rec.name, err)
			}
		case "rpc":
			var call Call
			r := opened(t, PacketRPC, payload)
			if _, err := r.ReadHeaders(); err != nil || r.ReadCall(&call) != nil {
				t.Fatal(r.Err())
			}
			for i, p := range call.Params {
				wire, err := appendParamValue(p, call.Values.Column(i))
				if compared++; err != nil || !bytes.Contains(payload, wire) {
					t.Errorf("%s: %s is % .40X, which was not sent (%v)", rec.name, p.Name, wire, err)
				}
			}
		}
	}
	if compared < 40 {
		t.Errorf("only %d were compared", compared)
	}
}

func appendParamValue(p Param, value *frame.Column) ([]byte, error) {
	if p.Table == nil {
		return p.AppendValue(p.Append(nil), value, 0)
	}
	columns := columnsOf("int", "nvarchar(max)", "bigint", "float", "bit", "varbinary(max)")
	return NewEncoder(columns, TVP).AppendRows(nil, p.Table)
}
