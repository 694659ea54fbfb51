package tds

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// A column v of type vector(3), and a value of it, written out from [MS-TDS] 2.2.5.5.7.
var (
	vectorMetadata = testkit.Unhex("81 0100 00000000 0100 F5 1400 00 01 7600")
	vectorValue    = testkit.Unhex("1400 A9 01 0300 00 000000 0000803F 000020C0 0100E042")
)

const vectorText = "[1,-2.5,112.00001]"

// readVectors decodes the rows of one column, which arrive in packets of some size.
func readVectors(payload []byte, size int) (*frame.Frame, error) {
	r := NewReader(&arrivals{pieces: cut(PacketReply, payload, size, size)})
	_, _ = r.NextMessage()
	meta, err := r.ReadMetadata()
	if err != nil {
		return nil, err
	}
	f := frame.New(meta.Fields...)
	for _, end := r.Peek(); end == nil && err == nil; _, end = r.Peek() {
		err = r.ReadRows(f)
	}
	return f, err
}

func TestVectorIsAJSONArray(t *testing.T) {
	rows := slices.Concat([]byte{0xD1}, vectorValue, testkit.Unhex("D1 FFFF"), []byte{0xD1}, vectorValue)
	for _, size := range []int{1, 7, 4096} {
		f, err := readVectors(slices.Concat(vectorMetadata, rows, testkit.Unhex("D2 01")), size)
		testkit.Check(t, err)
		c := f.Column(0)
		if f.Len() != 4 || string(c.Bytes(0)) != vectorText || !c.IsNull(1) || string(c.Bytes(2)) != vectorText || !c.IsNull(3) || c.SQLType != "VECTOR" {
			t.Errorf("in packets of %d: %q of type %v", size, texts(f), c.Type)
		}
	}

	columns := []Column{{Name: "v", Flags: FlagNullable, TypeInfo: typeOf("vector(3)", tdstype.Latin1).ForBulk()}}
	if got := AppendBulkMetadata(nil, columns, "t"); !bytes.Equal(got, vectorMetadata) || columns[0].String() != "vector(3)" {
		t.Errorf("%s is described as % X", columns[0], got)
	}
	f := stringFrame(vectorText)
	f.Column(0).AppendNull()
	f.Column(0).AppendString(" [ 1.0000000e+000, -2.5 ,\n1.12000008e+002 ] ")
	if got, err := NewEncoder(columns, Bulk).AppendRows(nil, f); err != nil || !bytes.Equal(got, rows) {
		t.Errorf("got % X, %v", got, err)
	}
}

func TestVectorKeepsEveryBitAndAllocatesNothing(t *testing.T) {
	const dimensions = 1998
	columns, random := columnsOf("vector(1998)"), rand.New(rand.NewPCG(1, 2))
	var rows []byte
	for range 20 {
		rows = append(rows, testkit.Unhex("D1 401F A9 01 CE07 00 000000")...)
		for range dimensions {
			rows = le.AppendUint32(rows, random.Uint32N(math.Float32bits(math.MaxFloat32))|random.Uint32()<<31)
		}
	}
	f, err := readVectors(append(AppendMetadata(nil, columns), rows...), 4096)
	testkit.Check(t, err)
	encoder := NewEncoder(columns, Bulk)
	again, err := encoder.AppendRows(nil, f)
	if err != nil || !bytes.Equal(again, rows) {
		t.Errorf("the vectors came back changed: %v", err)
	}
	codec, _ := columns[0].Codec(true)
	cells := []cell{{Start: 3, Len: tdstype.MaxShortSize}}
	if n := testenv.Allocs(3, func() {
		f.Truncate(1)
		_ = codec.Decode(f.Column(0), rows, cells, nil)
		_, _ = encoder.AppendRows(again[:0], f)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestWhatIsNoVectorIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"1,2,3": "JSON array", "[1,2]": "has 2 elements", "[1,,3]": "number", "[1,NaN,3]": "number", "[1,1e39,3]": "number", "[1,0x1p2,3]": "number",
	} {
		if _, err := NewEncoder(columnsOf("vector(3)"), Bulk).AppendRows(nil, stringFrame(text)); !testkit.Says(err, want) {
			t.Errorf("%s: got %v; want %q", text, err, want)
		}
	}
	payload := slices.Concat(vectorMetadata, []byte{0xD1}, vectorValue)
	for name, at := range map[string]int{"size": 10, "scale": 12, "format": 19, "version": 20, "dimensions": 21, "elements": 23} {
		changed := slices.Clone(payload)
		changed[at]++
		if _, err := readVectors(changed, 4096); !errors.Is(err, ErrMalformed) {
			t.Errorf("another %s: got %v", name, err)
		}
	}
	for _, size := range []int{1, 4096} {
		if _, err := readVectors(append(slices.Clone(vectorMetadata), 0xD1, 0, 0), size); !errors.Is(err, ErrMalformed) {
			t.Errorf("an empty value: got %v", err)
		}
	}
	if got, _ := tdstype.TypeFor(typeOf("vector(3)", tdstype.Latin1).FrameType(), tdstype.Latin1); got.String() != "nvarchar(max)" {
		t.Errorf("a server would send a vector, which its client may not know, as %s", got)
	}
}
