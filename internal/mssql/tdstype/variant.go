package tdstype

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/millrace/millrace/frame"
)

// A sql_variant is the code of its base type, the number of bytes of that type's
// parameters, those parameters, and the value without a length.

// decodeVariants decodes together the neighbours that have the same base type.
func decodeVariants(dst *frame.Column, buf []byte, cells []Cell, base *frame.Column) error {
	if _, data := dst.Buffers(); len(data) > maxVariantColumn {
		return &LimitError{"a sql_variant column", maxVariantColumn, "bytes in one frame"}
	}
	for len(cells) > 0 {
		first := cells[0]
		if first.Len == 0 {
			dst.AppendNull()
			cells = cells[1:]
			continue
		}
		t, size, ok := readVariantType(buf[first.Start:][:first.Len])
		c, err := t.Codec(true)
		if !ok || err != nil || size == first.Len && c.Layout != LayoutShort {
			return invalid(buf, first)
		}
		n := stripPrefix(buf, cells, size)
		base.SetField(frame.Field{Type: t.FrameType()})
		if err := c.Decode(base, buf, cells[:n], nil); err != nil {
			return err
		}
		for i := range n {
			dst.AppendVariant(base, i)
		}
		cells = cells[n:]
	}
	return nil
}

// stripPrefix takes size bytes off the first cell, and off those next to it that
// start with the same bytes and have more. It returns how many cells that is.
func stripPrefix(buf []byte, cells []Cell, size uint32) int {
	prefix := buf[cells[0].Start:][:size]
	for i, at := range cells {
		if i > 0 && (at.Len <= size || !bytes.Equal(buf[at.Start:][:size], prefix)) {
			return i
		}
		cells[i] = Cell{Start: at.Start + size, Len: at.Len - size}
	}
	return len(cells)
}

const maxVariantColumn = 1 << 30

// readVariantType returns the base type of a value, and how many bytes describe it.
func readVariantType(value []byte) (t TypeInfo, size uint32, ok bool) {
	if len(value) < 2 || len(value) < 2+int(value[1]) {
		return t, 0, false
	}
	var parameters [len(Collation{}) + 2]byte
	copy(parameters[:], value[2:][:value[1]])
	t.Type = Type(value[0])
	var needed byte
	switch s := lookup(t.Type, 0); {
	case s == nil || s.family == familyNull || s.family == familyVector || s.layout > LayoutShort:
		return t, 0, false
	case s.hasScale():
		t.Scale, needed = parameters[0], 1
	case s.family == familyDecimal:
		t.Precision, t.Scale, needed = parameters[0], parameters[1], 2
	case s.layout == LayoutShort:
		if s.hasCollation() {
			needed = byte(copy(t.Collation[:], parameters[:]))
		}
		t.Size, needed = min(int(le.Uint16(parameters[needed:])), MaxShortSize), needed+2
	}
	return t, 2 + uint32(value[1]), value[1] >= needed
}

// appendVariant appends a row of src, which is not NULL, as a sql_variant. The
// value of a Variant column is taken out into base.
func (c *Codec) appendVariant(dst []byte, collation Collation, src *frame.Column, row int, base *frame.Column) ([]byte, error) {
	if src.Kind == frame.Variant {
		src.Variant(base, row)
		src, row = base, 0
	}
	// A frame does not keep the collation of a value, so text that is not ASCII goes as nvarchar.
	ft := src.Type
	if ft.Kind == frame.String && ft.SQLType != "NCHAR" && ft.SQLType != "NVARCHAR" && !isASCII(src.Bytes(row)) {
		ft.SQLType = ""
	}
	t, err := TypeFor(ft, cmp.Or(collation, Latin1))
	if err != nil {
		return dst, err
	}
	s := t.mustResolve()
	if s.layout > LayoutShort {
		return dst, errors.New("a sql_variant cannot hold a value of type " + s.name)
	}
	if t.Type = cmp.Or(s.fixed, s.code); t.Size == SizeMax {
		t.Size = MaxShortSize
	}
	start := len(dst) + 4
	dst = t.appendVariantType(append(dst, 0, 0, 0, 0), s)
	value, _ := t.Codec(true)
	value.Layout, value.exact = LayoutFixed, c.exact
	if s.family == familyDecimal {
		value.Size = longestDecimal // Babelfish reads all 17 bytes, whatever the precision
	}
	if dst, err = value.appendOne(dst, src, row); err != nil {
		return dst, err
	}
	le.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, nil
}

func (t *TypeInfo) appendVariantType(dst []byte, s *sqlType) []byte {
	dst = append(dst, byte(t.Type))
	switch {
	case s.hasScale():
		return append(dst, 1, t.Scale)
	case s.family == familyDecimal:
		return append(dst, 2, t.Precision, t.Scale)
	case s.hasCollation():
		return le.AppendUint16(append(append(dst, 7), t.Collation[:]...), uint16(t.Size))
	case s.layout == LayoutShort:
		return le.AppendUint16(append(dst, 2), uint16(t.Size))
	}
	return append(dst, 0)
}
