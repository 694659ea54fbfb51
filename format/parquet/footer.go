package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/exact"
)

const maxFooter = 256 << 20

// readFooter returns a footer that agrees with itself and has no nested
// columns. parquet-go allocates by the counts and depths of any other.
func readFooter(file *io.SectionReader) (*meta.FileMetaData, error) {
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
	footer := new(meta.FileMetaData)
	if _, err := decodeThrift(data, footer); err != nil {
		return nil, exact.Damaged("in its footer: %w", err)
	}
	if len(footer.Schema) < 2 {
		return nil, errors.New("the Parquet file has no columns")
	}
	for _, element := range footer.Schema[1:] {
		if element.NumChildren.V != 0 || element.RepetitionType == thrift.New(meta.Repeated) {
			return nil, exact.Nested(element.Name)
		}
	}
	return footer, checkGroups(footer)
}

func checkGroups(footer *meta.FileMetaData) error {
	columns, rows := footer.Schema[1:], int64(0)
	if int(footer.Schema[0].NumChildren.V) != len(columns) {
		return exact.Damaged("it claims %d columns, but describes %d", footer.Schema[0].NumChildren.V, len(columns))
	}
	for _, group := range footer.RowGroups {
		if rows += group.NumRows; rows < 0 || group.NumRows < 0 || len(group.Columns) != len(columns) {
			return exact.Damaged("a row group claims %d rows of %d columns", group.NumRows, len(group.Columns))
		}
		for i := range columns {
			if chunk := &group.Columns[i].MetaData; chunk.NumValues != group.NumRows || chunk.Type != columns[i].Type.V {
				return exact.Damaged("column %q has %d values of type %s in a row group of %d", columns[i].Name, chunk.NumValues, chunk.Type, group.NumRows)
			}
		}
	}
	if rows != footer.NumRows {
		return exact.Damaged("it claims %d rows, but its row groups have %d", footer.NumRows, rows)
	}
	return nil
}
