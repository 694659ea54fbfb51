package format_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	arrowgo "github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/arrow"
	"github.com/millrace/millrace/format/parquet"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// smallFiles returns, by name, those that testdata/small.py wrote and some of ours.
func smallFiles(t testing.TB) map[string][]byte {
	t.Helper()
	files := make(map[string][]byte)
	for _, name := range []string{"arrow", "arrows", "parquet"} {
		files["ours."+name] = write(t, name, build(t, 3, named("span")), format.WriteOptions{})
	}
	entries, err := os.ReadDir("testdata/small")
	for i := 0; i < len(entries) && err == nil; i++ {
		files[entries[i].Name()], err = os.ReadFile(filepath.Join("testdata/small", entries[i].Name()))
	}
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// The ways to a binary reader. Parquet from a pipe is only copied to a file.
var binaryReaders = []func(file []byte) (format.Reader, error){
	func(file []byte) (format.Reader, error) {
		return arrow.NewReader(bytes.NewReader(file), format.ReadOptions{})
	},
	func(file []byte) (format.Reader, error) {
		return arrow.NewReader(bytes.NewBuffer(file), format.ReadOptions{})
	},
	func(file []byte) (format.Reader, error) {
		return parquet.NewReader(bytes.NewReader(file), format.ReadOptions{})
	},
}

var readersFor = map[string][]uint8{".arrow": {0, 1}, ".arrows": {1}, ".parquet": {2}}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// countRows reads a file that may be damaged, up to a million rows, and fails
// the test if that takes more than a small file should.
func countRows(t *testing.T, which uint8, file []byte) (rows int, err error) {
	before := allocated()
	defer func() {
		if used := allocated() - before; used > 32<<20+uint64(len(file))<<16 {
			t.Fatalf("%d MiB were allocated for %q", used>>20, file)
		}
		if _, ok := errors.AsType[*format.Error](err); err != nil && !ok {
			t.Fatalf("%v is not a *format.Error", err)
		}
	}()
	r, err := binaryReaders[int(which)%len(binaryReaders)](file)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	for f, err := range r.Frames() {
		if err != nil {
			return rows, err
		}
		if rows += f.Len(); rows > 1e6 {
			break
		}
	}
	return rows, nil
}

func TestDamageAtAnyByteLosesNoRowsAndTakesLittleMemory(t *testing.T) {
	damages := []func(at []byte){
		func(at []byte) { at[0]-- },
		func(at []byte) { at[0] = 0x3f },                     // as a length's last byte, nearly 1 GiB
		func(at []byte) { copy(at, "\xfe\xff\xff\xff\x03") }, // about as much as a varint
	}
	step := 1
	if testenv.Race {
		step = 13
	}
	for name, whole := range smallFiles(t) {
		for _, which := range readersFor[filepath.Ext(name)] {
			want, err := countRows(t, which, whole)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			for at := 0; at < len(whole); at += step {
				for _, damage := range damages {
					file := slices.Clone(whole)
					damage(file[at:])
					if rows, err := countRows(t, which, file); err == nil && rows != want {
						t.Errorf("%s with %#x at %d has %d rows, not %d", name, file[at], at, rows, want)
					}
				}
			}
		}
	}
}

func FuzzBinaryReaders(f *testing.F) {
	for name, file := range smallFiles(f) {
		for _, which := range readersFor[filepath.Ext(name)] {
			f.Add(which, file)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, file []byte) { _, _ = countRows(t, which, file) })
}

func TestCutFilesAreRefused(t *testing.T) {
	f := build(t, 7, named("i32"), named("text"))
	for _, name := range []string{"arrow", "arrows", "parquet", "csv.gz", "jsonl.zst"} {
		file := write(t, name, f, format.WriteOptions{})
		for n := 0; n < len(file); n += 4 {
			if _, err := read(name, bytes.NewReader(file[:n]), format.ReadOptions{}); err == nil {
				t.Errorf("%s: %d of %d bytes were accepted", name, n, len(file))
			}
		}
	}
}

func TestSourceErrorsAreNotTakenForTheEnd(t *testing.T) {
	f, lost := build(t, 7, named("i32")), errors.New("the connection was lost")
	for _, name := range append(everyFormat, "csv.gz", "jsonl.zst") {
		file := write(t, name, f, format.WriteOptions{})
		for _, n := range []int{0, len(file) - 8, len(file)} {
			for _, cause := range []error{lost, fmt.Errorf("%w: %w", lost, io.EOF)} {
				_, err := read(name, io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(cause)), format.ReadOptions{})
				if err == nil || cause == lost && !errors.Is(err, lost) {
					t.Errorf("%s, %v after %d bytes: %v", name, cause, n, err)
				}
			}
		}
	}
}

// onePage returns a Parquet file whose header for a page claims whatever it is told to.
func onePage(t *testing.T, kind meta.Type, codec meta.CompressionCodec, encoding meta.Encoding, rows, size int32, body string) []byte {
	marshal := func(v any) []byte {
		data, err := thrift.Marshal(new(thrift.CompactProtocol), v)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	page := append(marshal(&meta.PageHeader{
		CompressedPageSize: int32(len(body)), UncompressedPageSize: size,
		DataPageHeader: thrift.New(meta.DataPageHeader{NumValues: rows, Encoding: encoding}),
	}), body...)
	chunk := meta.ColumnMetaData{Type: kind, Codec: codec, NumValues: int64(rows), DataPageOffset: 4, TotalCompressedSize: int64(len(page))}
	return withFooter(page, marshal(&meta.FileMetaData{
		Schema:    []meta.SchemaElement{{NumChildren: thrift.New[int32](1)}, {Name: "c", Type: thrift.New(kind)}},
		NumRows:   int64(rows),
		RowGroups: []meta.RowGroup{{NumRows: int64(rows), Columns: []meta.ColumnChunk{{MetaData: chunk}}}},
	}))
}

func withFooter(pages, footer []byte) []byte {
	return slices.Concat([]byte("PAR1"), pages, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

func TestHadoopsLZ4IsRead(t *testing.T) {
	const block, framed = "\x401234", "\x00\x00\x00\x04\x00\x00\x00\x05\x401234" // four literals
	for body, rows := range map[string]int32{block: 1, framed: 1, framed + framed: 2} {
		f, err := read("parquet", bytes.NewReader(onePage(t, meta.Int32, meta.Lz4, meta.Plain, rows, 4*rows, body)), format.ReadOptions{})
		if err != nil || show(f)+";" != strings.Repeat("875770417;", int(rows)) {
			t.Errorf("%q: %v", body, err)
		}
	}
}

func TestFileThatIsBuiltToExpandIsRefusedBeforeItDoes(t *testing.T) {
	samples := make([]sample, 16)
	for i := range samples {
		samples[i] = sample{fmt.Sprint("c", i), of(frame.Bytes, 0), []string{"0x" + strings.Repeat("00", 2<<20)}}
	}
	f := build(t, 2, samples...)
	for _, name := range []string{"arrow", "arrows", "parquet"} {
		file := write(t, name, f, format.WriteOptions{Codec: format.Zstd})
		before := allocated()
		_, err := read(name, bytes.NewReader(file), format.ReadOptions{MemoryBudget: 30 << 20})
		if used := allocated() - before; !strings.Contains(fmt.Sprint(err), "memory-budget") || used > 8<<20 {
			t.Errorf("%s: %v, after %d MiB", name, err, used>>20)
		}
		if _, err := read(name, bytes.NewReader(file), format.ReadOptions{MemoryBudget: 200 << 20}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	endless := array.NewFixedSizeListData(array.NewData(arrowgo.FixedSizeListOf(1<<30, arrowgo.Null), 1, []*memory.Buffer{nil}, []arrowgo.ArrayData{array.NewNull(1 << 30).Data()}, 0, 0))
	if _, err := read("arrows", foreignStream(t, endless, ""), format.ReadOptions{MemoryBudget: 1 << 20}); !strings.Contains(fmt.Sprint(err), "memory-budget") {
		t.Errorf("a list of nulls: %v", err)
	}
}

// One damaged byte cannot make these claims, which agree with the rest of their files.
func TestParquetClaimsAreRefused(t *testing.T) {
	const billion, deltas = "\x80\x94\xeb\xdc\x03", "\x80\x01\x04"
	plain := func(codec meta.CompressionCodec, rows, size int32, body string) []byte {
		return onePage(t, meta.Int32, codec, meta.Plain, rows, size, body)
	}
	encoded := func(kind meta.Type, encoding meta.Encoding, rows int32, body string) []byte {
		return onePage(t, kind, meta.Uncompressed, encoding, rows, int32(len(body)), body)
	}
	if rows, err := countRows(t, 2, plain(meta.Uncompressed, 1, 4, "1234")); rows != 1 || err != nil {
		t.Fatal(rows, err)
	}
	for i, c := range []struct {
		file []byte
		want string
	}{
		{plain(meta.Uncompressed, 2, 4, "1234"), "fewer values than rows"},
		{plain(meta.Uncompressed, 2e9, 4, "1234"), "smaller pages"},
		{plain(meta.Zstd, 1, 2e9, "1234"), "memory-budget"},
		{plain(meta.Zstd, 1, 3e8, "1234"), "size that it claims"},
		{plain(meta.Snappy, 1, 4, billion), "size that it claims"},
		{plain(meta.Brotli, 1, 3e8, "\x06"), "cannot be decompressed"},
		{plain(meta.Lz4Raw, 1, 4, "\xff\xff"), "cannot be decompressed"},
		{plain(meta.LZO, 1, 4, "1234"), "codec LZO"},
		{encoded(meta.Boolean, meta.RLE, 1, "\x06\x00\x00\x00"+billion+"\x01"), "do not agree"},
		{encoded(meta.Int64, meta.DeltaBinaryPacked, 1, deltas+billion+"\x00"), "do not agree"},
		{encoded(meta.Int64, meta.DeltaBinaryPacked, 2, deltas+"\x02\x00\x00\x08\x00\x00\x00"), "do not agree"},
		{encoded(meta.ByteArray, meta.DeltaByteArray, 1, deltas+"\x01\x80\xa8\xd6\xb9\x07"+deltas+"\x01\x80\xa8\xd6\xb9\x07"), "memory-budget"},
		{withFooter(nil, []byte("\x29\xfc"+billion)), "a list claims"},
		{withFooter(nil, bytes.Repeat([]byte{0xfc}, 1000)), "nested too deeply"},
	} {
		if _, err := countRows(t, 2, c.file); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("case %d: got %v, want %q", i, err, c.want)
		}
	}
}
