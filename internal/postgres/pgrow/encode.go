package pgrow

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// A binary COPY has its rows between these.
const (
	CopyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	CopyTrailer = "\xff\xff"
)

// HasBinary reports whether an [Encoder] can write the column. The server would take
// one type's bytes for another's, so the frames must have the column's own [Column.Type].
func (c Column) HasBinary() bool {
	return c.Type().Kind != frame.String || IsText(c.OID) || c.OID == pgtype.JSONBOID
}

// EncodesAlike reports whether an [Encoder] gives the same bytes for the same stored values of two types.
func EncodesAlike(a, b frame.Type) bool {
	return a.Kind == b.Kind && (a.SQLType == "JSONB") == (b.SQLType == "JSONB") &&
		(!a.Kind.IsDecimal() || a.Precision == b.Precision && a.Scale == b.Scale)
}

// An Encoder writes the rows of a binary COPY, a column at a time: each row gets
// its room and a cursor, and each column's loop puts one value at every cursor.
type Encoder struct {
	buf    []byte
	at     []int
	ends   []int // of the rows
	widths []int // of each column's values in these rows, apart from their text
}

// Append appends some of the rows from up to to, at least one, and returns the next.
func (e *Encoder) Append(dst []byte, columns []*frame.Column, from, to int) (_ []byte, next int) {
	const chunkRows = 256
	size := e.layOut(columns, len(dst), from, min(to, from+chunkRows))
	e.buf = slices.Grow(dst, size-len(dst))[:size]
	for i, at := range e.at {
		binary.BigEndian.PutUint16(e.buf[at:], uint16(len(columns)))
		e.at[i] = at + 2
	}
	for i, c := range columns {
		// The values between NULLs go in runs.
		for row, end := from, from+len(e.at); row < end; row++ {
			null := c.NextNull(row)
			if null < 0 || null > end {
				null = end
			}
			if e.put(c, e.widths[i], row, e.at[row-from:null-from], e.ends[row-from:]); null < end {
				binary.BigEndian.PutUint32(e.buf[e.at[null-from]:], nullLength)
				e.at[null-from] += lengthSize
			}
			row = null
		}
	}
	dst, e.buf = e.buf, nil
	return dst, from + len(e.at)
}

// layOut gives cursors to as many of the rows as stay in the cache, and returns where they end.
func (e *Encoder) layOut(columns []*frame.Column, start, from, to int) (end int) {
	const chunkBytes = 32 << 10
	fixed := 2
	e.widths, e.at = e.widths[:0], slices.Grow(e.at[:0], to-from)[:to-from]
	sizes := e.at
	clear(sizes)
	for _, c := range columns {
		width := widthOf(c, from, to)
		fixed, e.widths = fixed+lengthSize+width, append(e.widths, width)
		for row := c.NextNull(from); row >= 0 && row < to; row = c.NextNull(row + 1) {
			sizes[row-from] -= width
		}
		if c.Kind.IsBytes() {
			offsets, _ := c.Buffers()
			offsets = offsets[from:][:len(sizes)+1]
			for i := range sizes {
				sizes[i] += int(offsets[i+1] - offsets[i])
			}
		}
	}
	end, e.ends = start, e.ends[:0]
	for i, size := range sizes {
		if end-start > chunkBytes {
			e.at = e.at[:i]
			break
		}
		sizes[i], end = end, end+fixed+size
		e.ends = append(e.ends, end)
	}
	return end
}

func widthOf(c *frame.Column, from, to int) int {
	switch c.Kind {
	case frame.String, frame.Bytes:
		if c.SQLType == "JSONB" {
			return 1
		}
		return 0
	case frame.Bool:
		return 1
	case frame.Int16:
		return 2
	case frame.Int32, frame.Uint32, frame.Float32, frame.Date:
		return 4
	case frame.UUID:
		return 16
	case frame.Decimal64, frame.Decimal128, frame.Decimal256:
		return numericHeader + 2*groupsFor(c, from, to)
	}
	return 8
}

// put writes values, from a row on, one at each cursor.
func (e *Encoder) put(c *frame.Column, width, row int, cursors, ends []int) {
	buf := e.buf
	switch c.Kind {
	case frame.String, frame.Bytes:
		if width == 0 {
			putText(buf, cursors, ends, c, row)
		} else {
			putJSONB(buf, cursors, c, row)
		}
	case frame.Int32:
		putIntegers(buf, cursors, frame.Values[int32](c)[row:])
	case frame.Uint32:
		putIntegers(buf, cursors, frame.Values[uint32](c)[row:])
	case frame.Date:
		for i, v := range frame.Values[int32](c)[row:][:len(cursors)] {
			cursors[i] = put32(buf, cursors[i], uint32(serverDays(v)))
		}
	case frame.Float32:
		for i, v := range frame.Values[float32](c)[row:][:len(cursors)] {
			cursors[i] = put32(buf, cursors[i], math.Float32bits(v))
		}
	case frame.Int64:
		for i, v := range frame.Values[int64](c)[row:][:len(cursors)] {
			cursors[i] = put64(buf, cursors[i], uint64(v))
		}
	case frame.Float64:
		for i, v := range frame.Values[float64](c)[row:][:len(cursors)] {
			cursors[i] = put64(buf, cursors[i], math.Float64bits(v))
		}
	case frame.Time:
		for i, v := range frame.Values[int64](c)[row:][:len(cursors)] {
			cursors[i] = put64(buf, cursors[i], uint64(v/1000))
		}
	case frame.DateTime, frame.Timestamp:
		for i, v := range frame.Values[int64](c)[row:][:len(cursors)] {
			cursors[i] = put64(buf, cursors[i], uint64(serverMicros(v)))
		}
	case frame.Bool:
		for i, v := range frame.Values[bool](c)[row:][:len(cursors)] {
			value := open(buf, &cursors[i], width)
			if value[0] = 0; v {
				value[0] = 1
			}
		}
	case frame.Int16:
		for i, v := range frame.Values[int16](c)[row:][:len(cursors)] {
			binary.BigEndian.PutUint16(open(buf, &cursors[i], width), uint16(v))
		}
	case frame.UUID:
		for i, v := range frame.Values[[16]byte](c)[row:][:len(cursors)] {
			*(*[16]byte)(open(buf, &cursors[i], width)) = v
		}
	default:
		putDecimals(buf, cursors, c, row, width)
	}
}

// open writes a value's length at a cursor, moves that past the value, and returns its room.
func open(buf []byte, cursor *int, width int) []byte {
	room := buf[*cursor:][:lengthSize+width]
	binary.BigEndian.PutUint32(room, uint32(width))
	*cursor += len(room)
	return room[lengthSize:]
}

func put32(buf []byte, at int, v uint32) (next int) {
	binary.BigEndian.PutUint64(buf[at:at+8:at+8], 4<<32|uint64(v))
	return at + 8
}

func put64(buf []byte, at int, v uint64) (next int) {
	room := buf[at : at+12 : at+12]
	binary.BigEndian.PutUint32(room, 8)
	binary.BigEndian.PutUint64(room[4:], v)
	return at + 12
}

func putIntegers[T int32 | uint32](buf []byte, cursors []int, values []T) {
	for i, v := range values[:len(cursors)] {
		cursors[i] = put32(buf, cursors[i], uint32(v))
	}
}

// putText copies a fixed size where the row has room, which spares a call and the branches that
// lengths would mispredict. The row's later values overwrite the excess.
func putText(buf []byte, cursors, ends []int, c *frame.Column, row int) {
	const most = 2 * len(tiny{})
	offsets, data := c.Buffers()
	start, data, ends := int(offsets[row]), data[:cap(data)], ends[:len(cursors)]
	for i, end := range offsets[row+1:][:len(cursors)] {
		at, length := cursors[i], int(end)-start
		if at+lengthSize+most <= ends[i] && start+most <= len(data) && length <= most {
			room, value := (*[lengthSize + most]byte)(buf[at:]), (*[most]byte)(data[start:])
			binary.BigEndian.PutUint32(room[:], uint32(length))
			*(*tiny)(room[lengthSize:]) = tiny(value[:])
			*(*tiny)(room[lengthSize+most/2:]) = tiny(value[most/2:])
		} else {
			binary.BigEndian.PutUint32(buf[at:], uint32(length))
			copy(buf[at+lengthSize:], data[start:end])
		}
		cursors[i], start = at+lengthSize+length, int(end)
	}
}

func putJSONB(buf []byte, cursors []int, c *frame.Column, row int) {
	offsets, data := c.Buffers()
	offsets = offsets[row:][:len(cursors)+1]
	for i := range cursors {
		value := data[offsets[i]:offsets[i+1]]
		room := open(buf, &cursors[i], 1+len(value))
		room[0] = jsonbVersion
		copy(room[1:], value)
	}
}

// groupsFor returns how many groups of digits hold each of some decimals. All get
// that many, as the server drops the zeros around them.
func groupsFor(c *frame.Column, from, to int) int {
	fraction, _ := fractionGroups(c.Scale)
	digits := c.Precision
	if c.Kind == frame.Decimal64 {
		var union uint64
		for _, v := range frame.Values[int64](c)[from:to] {
			union |= uint64(max(v, -v))
		}
		digits, _ = slices.BinarySearch(text.Pow10[:], union+1)
	}
	return fraction + (max(digits-c.Scale, 0)+3)/4
}

func putDecimals(buf []byte, cursors []int, c *frame.Column, row, width int) {
	fraction, padding := fractionGroups(c.Scale)
	groups := (width - numericHeader) / 2
	header := uint64(groups)<<48 | uint64(uint16(groups-fraction-1))<<32 | uint64(c.Scale)
	if c.Kind == frame.Decimal64 && groups <= 4 {
		putShortDecimals(buf, cursors, frame.Values[int64](c)[row:], header, padding, width)
		return
	}
	for i := range cursors {
		var words [5]uint64
		room, sign := open(buf, &cursors[i], width), magnitudeOf(&words, c, row+i)
		binary.BigEndian.PutUint64(room, header|sign<<16)
		text.MultiplyAdd(words[:], padding, 0)
		for at := len(room) - 2; at >= numericHeader; at -= 2 {
			binary.BigEndian.PutUint16(room[at:], uint16(text.DivideWords(words[:], groupBase)))
		}
		if words != [5]uint64{} { // more digits than its type declares, and so than the column has
			binary.BigEndian.PutUint64(room, header|signInfinity<<16)
		}
	}
}

// putShortDecimals writes four groups that end with the value, and then its header over those that it does not have.
func putShortDecimals(buf []byte, cursors []int, values []int64, header, padding uint64, width int) {
	const pairBase = groupBase * groupBase
	twoGroups := func(pair uint32) uint64 { return uint64(pair + pair/groupBase*(1<<16-groupBase)) }
	for i, v := range values[:len(cursors)] {
		at, size := cursors[i], uint64(max(v, -v))*padding
		groups := twoGroups(uint32(size))
		if size >= pairBase {
			groups = twoGroups(uint32(size/pairBase))<<32 | twoGroups(uint32(size%pairBase))
		}
		end := at + lengthSize + width
		binary.BigEndian.PutUint64(buf[end-8:end:end], groups)
		room := buf[at : at+lengthSize+numericHeader : end]
		binary.BigEndian.PutUint32(room, uint32(width))
		binary.BigEndian.PutUint64(room[lengthSize:], header|uint64(v>>63)&(signMinus<<16))
		cursors[i] = end
	}
}

func magnitudeOf(words *[5]uint64, c *frame.Column, row int) (sign uint64) {
	switch c.Kind {
	case frame.Decimal64:
		words[0] = uint64(frame.Values[int64](c)[row])
	case frame.Decimal128:
		copy(words[:], frame.Values[frame.Int128](c)[row][:])
	default:
		copy(words[:], frame.Values[frame.Int256](c)[row][:])
	}
	own := words[:decimalWords(c.Kind)]
	if text.IsNegative(own) {
		text.Negate(own)
		return signMinus
	}
	if own[len(own)-1] == math.MaxInt64 { // which no number of the kind's digits reaches
		clear(own)
		return signNaN
	}
	return 0
}
