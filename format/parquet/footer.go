package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/exact"
)

const maxFooter = 256 << 20

// A footer has what a reader needs of a file's metadata. parquet-go's own types
// demand a value for each key, which the format does not.
type footer struct {
	Schema    []meta.SchemaElement `thrift:"2,required"`
	NumRows   int64                `thrift:"3,required"`
	RowGroups []rowGroup           `thrift:"4,required"`
	Pairs     []struct {
		Key   string `thrift:"1,required"`
		Value string `thrift:"2,optional"`
	} `thrift:"5,optional"`
}

type rowGroup struct {
	Columns []struct {
		MetaData chunkPlace `thrift:"3,optional"`
	} `thrift:"1,required"`
	NumRows int64 `thrift:"3,required"`
}

type chunkPlace struct {
	Type                 meta.Type             `thrift:"1,required"`
	Codec                meta.CompressionCodec `thrift:"4,required"`
	NumValues            int64                 `thrift:"5,required"`
	TotalCompressedSize  int64                 `thrift:"7,required"`
	DataPageOffset       int64                 `thrift:"9,required"`
	DictionaryPageOffset int64                 `thrift:"11,optional"`
}

func (f *footer) lookup(key string) string {
	for _, pair := range f.Pairs {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}

// columns has parquet-go interpret the schema, which it does only for a file.
func (f *footer) columns() ([]*parquet.Column, error) {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &meta.FileMetaData{Schema: f.Schema, RowGroups: []meta.RowGroup{}})
	if err != nil {
		return nil, err
	}
	empty := bytes.NewReader(slices.Concat([]byte(magic), encoded, binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), []byte(magic)))
	file, err := parquet.OpenFile(empty, empty.Size())
	if err != nil {
		return nil, err
	}
	return file.Root().Columns(), nil
}

// readFooter returns a footer that agrees with itself. parquet-go allocates by the counts and depths of any other.
func readFooter(file *io.SectionReader) (*footer, error) {
	tail, err := exact.ReadAt(nil, file, max(file.Size()-8, 0), min(file.Size(), 8))
	if err != nil {
		return nil, err
	}
	if len(tail) < 8 || string(tail[4:]) != magic {
		return nil, errors.New("the input does not end as a Parquet file does; it may be cut short, encrypted or of another format")
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	if size > maxFooter {
		return nil, errors.New("the footer claims more than 256 MiB; unless the file is damaged, write it in parts")
	}
	data, err := exact.ReadAt(nil, file, file.Size()-8-size, size)
	if err != nil {
		return nil, err
	}
	footer := new(footer)
	if _, err := decodeThrift(data, footer); err != nil {
		return nil, exact.Damaged("in its footer: %w", err)
	}
	if len(footer.Schema) < 2 {
		return nil, errors.New("the Parquet file has no columns")
	}
	var leaves []leaf
	if rest, err := findLeaves(footer.Schema, 0, false, &leaves); err != nil || len(rest) > 0 {
		return nil, cmp.Or(err, errSchema)
	}
	return footer, checkGroups(footer, leaves)
}

var errSchema = exact.Damaged("its schema does not have the columns that it claims")

type leaf struct {
	*meta.SchemaElement
	repeats bool
}

// findLeaves takes the first element and those below it, and returns the rest.
func findLeaves(elements []meta.SchemaElement, depth int, repeats bool, leaves *[]leaf) (rest []meta.SchemaElement, err error) {
	if depth > 2*maxDepth {
		return nil, errors.New("a column is nested too deeply")
	} else if len(elements) == 0 || elements[0].Type.Valid && (depth == 0 || elements[0].NumChildren.V != 0) {
		return nil, errSchema
	}
	first, rest := &elements[0], elements[1:]
	if repeats = repeats || depth > 0 && first.RepetitionType == thrift.New(meta.Repeated); first.Type.Valid {
		*leaves = append(*leaves, leaf{first, repeats})
	}
	for i := int32(0); i < first.NumChildren.V && err == nil; i++ {
		rest, err = findLeaves(rest, depth+1, repeats, leaves)
	}
	return rest, err
}

func checkGroups(footer *footer, columns []leaf) error {
	rows := int64(0)
	for _, group := range footer.RowGroups {
		if rows += group.NumRows; rows < 0 || group.NumRows < 0 || len(group.Columns) != len(columns) {
			return exact.Damaged("a row group claims %d rows of %d columns", group.NumRows, len(group.Columns))
		}
		for i := range columns {
			if chunk := &group.Columns[i].MetaData; chunk.NumValues < group.NumRows || chunk.NumValues > group.NumRows && !columns[i].repeats || chunk.Type != columns[i].Type.V {
				return exact.Damaged("column %q has %d values of type %s in a row group of %d", columns[i].Name, chunk.NumValues, chunk.Type, group.NumRows)
			}
		}
	}
	if footer.NumRows == 0 { // as some writers leave it
		footer.NumRows = rows
	}
	if rows != footer.NumRows {
		return exact.Damaged("it claims %d rows, but its row groups have %d", footer.NumRows, rows)
	}
	return nil
}
