package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/exact"
)

const maxFooter = 256 << 20

// readFooter returns a footer that agrees with itself. parquet-go allocates by the counts and depths of any other.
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

func checkGroups(footer *meta.FileMetaData, columns []leaf) error {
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
	if rows != footer.NumRows {
		return exact.Damaged("it claims %d rows, but its row groups have %d", footer.NumRows, rows)
	}
	return nil
}
