package mysqlrow

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

const (
	headerSize = mysqlwire.HeaderSize
	maxPayload = mysqlwire.MaxPayload

	// A frame takes rows until it reaches either bound.
	frameRows  = 1024
	frameBytes = 64 << 10
	// Or it ends at both of these, so that the structs made from it stay in the nearer caches.
	enoughRows  = 128
	enoughBytes = 16 << 10

	// The first two bits of a binary row's NULL bitmap are unused.
	nullBitOffset = 2
)

// The first byte of a length-prefixed value is its length, or such a mark.
const (
	prefixNull   = 0xfb
	prefix2Bytes = 0xfc
	prefix8Bytes = 0xfe
)

// A Decoder decodes the rows of a result set.
//
// It has three paths, which give the same frames. The plain one takes a row at
// a time and checks as it goes. The batch path finds where rows start and then
// takes a column at a time. The stride path takes runs of rows that all have one
// size. The latter two give up at anything unusual, and leave it to the first.
type Decoder struct {
	columns []Column
	fields  []frame.Field
	binary  bool
	prefix  int // the bytes before a binary row's values
	stride  int // the size of a packet without NULLs, if all such are alike
}

// Reset prepares for a result set. The decoder keeps columns, and does not change it.
func (d *Decoder) Reset(columns []Column, o Options) {
	*d = Decoder{columns: columns, fields: d.fields[:0], binary: o.Binary}
	for i := range columns {
		d.fields = append(d.fields, columns[i].Field(o))
	}
	if !o.Binary {
		return
	}
	d.prefix = 1 + (len(columns)+nullBitOffset+7)/8
	d.stride = headerSize + d.prefix
	for i := range columns {
		width := columns[i].Type.binaryWidth()
		if width == 0 || d.fields[i].Kind == frame.Bool {
			d.stride = 0
			break
		}
		d.stride += width
	}
}

// Fields returns the fields of the frames to decode into, valid until Reset.
func (d *Decoder) Fields() []frame.Field { return d.fields }

// Decode appends to f the row packets that lie whole at the start of buf, up to
// a frame's worth. The first has sequence number seq. It stops before whatever
// else needs the caller: a partial packet, one out of sequence, a terminator, an
// ERR, or a row of several packets. Rows before an error are appended and counted.
//
// It is fastest when buf has spare capacity, as a netio.Buffer's bytes do.
func (d *Decoder) Decode(f *frame.Frame, buf []byte, seq byte) (consumed, rows int, err error) {
	for rows < frameRows && consumed < frameBytes && (rows < enoughRows || consumed < enoughBytes) {
		size, n := d.decodeMany(f, buf[consumed:], seq+byte(rows), frameRows-rows)
		if n == 0 {
			// Once a fast path has given up, trying it at each row would be quadratic.
			size, n, err = d.decodeEach(f, buf[consumed:], seq+byte(rows), min(frameRows-rows, batchRows))
		}
		consumed, rows = consumed+size, rows+n
		if n == 0 || err != nil {
			break
		}
	}
	return consumed, rows, err
}

// isRow reports whether a packet, given its length and first byte, is a whole row.
func isRow(length int, first byte) bool {
	return length > 0 && length < maxPayload && first < prefix8Bytes
}

func (d *Decoder) decodeEach(f *frame.Frame, buf []byte, seq byte, limit int) (consumed, rows int, err error) {
	for rows < limit && consumed < frameBytes && len(buf)-consumed > headerSize {
		packet := buf[consumed:]
		length := int(binary.LittleEndian.Uint32(packet) & maxPayload)
		if packet[3] != seq+byte(rows) || !isRow(length, packet[headerSize]) || headerSize+length > len(packet) {
			break
		}
		if err := d.DecodeRow(f, packet[headerSize:][:length]); err != nil {
			return consumed, rows, err
		}
		consumed, rows = consumed+headerSize+length, rows+1
	}
	return consumed, rows, nil
}

// DecodeRow appends one row, given its whole payload. On an error f is unchanged.
func (d *Decoder) DecodeRow(f *frame.Frame, payload []byte) error {
	before := f.Len()
	err := d.decodeRow(f, payload)
	if err != nil {
		f.Truncate(before)
	}
	return err
}

var errShortRow = errors.New("the row ends before this value does")

func (d *Decoder) decodeRow(f *frame.Frame, payload []byte) error {
	if len(payload) < d.prefix || d.binary && payload[0] != 0 {
		return fmt.Errorf("%w: a binary row has no header", mysqlwire.ErrMalformed)
	}
	rest := payload[d.prefix:]
	for i := range d.columns {
		def, c := &d.columns[i], f.Column(i)
		var err error
		switch width := def.Type.binaryWidth(); {
		case d.binary && payload[1+(i+nullBitOffset)/8]>>((i+nullBitOffset)%8)&1 != 0:
			c.AppendNull()
		case !d.binary && len(rest) > 0 && rest[0] == prefixNull:
			c.AppendNull()
			rest = rest[1:]
		case !d.binary || width == 0:
			cursor := mysqlwire.Cursor{Rest: rest}
			value := cursor.Counted()
			if rest, err = cursor.Rest, errShortRow; !cursor.Bad {
				err = d.appendPrefixed(c, def, value)
			}
		case len(rest) < width:
			err = errShortRow
		default:
			appendFixed(c, rest[:width])
			rest = rest[width:]
		}
		if err != nil {
			if errors.Is(err, ErrUnclear) {
				return fmt.Errorf("column %q (%s): %w", def.Name, c.Type, err)
			}
			return fmt.Errorf("%w: column %q (%s): %w", mysqlwire.ErrMalformed, def.Name, c.Type, err)
		}
	}
	if len(rest) > 0 {
		return fmt.Errorf("%w: a row has %d bytes after its last column", mysqlwire.ErrMalformed, len(rest))
	}
	return nil
}
