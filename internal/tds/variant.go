package tds

import (
	"cmp"
	"errors"

	"github.com/millrace/millrace/frame"
)

// A sql_variant is the code of its base type, the number of bytes of that type's
// parameters, those parameters, and the value without a length.

func (r *Reader) decodeVariants(dst *frame.Column, buf []byte, cells []cell) error {
	base := &r.scratch.base
	for _, at := range cells {
		if at.Len == 0 {
			dst.AppendNull()
			continue
		}
		b := body{rest: buf[at.Start:][:at.Len]}
		t, ok := readVariantType(&b)
		c, err := t.codec(true)
		if !ok || err != nil || len(b.rest) == 0 && c.layout != layoutShort {
			return invalid(buf, at)
		}
		base.SetField(frame.Field{Type: t.FrameType()})
		header := at.Len - uint32(len(b.rest))
		value := append(r.scratch.variant[:0], cell{Start: at.Start + header, Len: at.Len - header})
		if err := r.decode(&c, base, buf, value); err != nil {
			return err
		}
		if _, data := dst.Buffers(); len(data) > maxVariantColumn {
			return pastLimit("a sql_variant column", maxVariantColumn, "bytes in one frame")
		}
		dst.AppendVariant(base, 0)
	}
	return nil
}

const maxVariantColumn = 1 << 30

func readVariantType(b *body) (t TypeInfo, ok bool) {
	t.Type = Type(b.uint8())
	parameters := body{rest: b.shortBytes()}
	s := lookup(t.Type, 0)
	switch {
	case s == nil || s.family == familyNull || s.layout > layoutShort:
		return t, false
	case s.hasScale():
		t.Scale = parameters.uint8()
	case s.family == familyDecimal:
		t.Precision, t.Scale = parameters.uint8(), parameters.uint8()
	case s.layout == layoutShort:
		if s.hasCollation() {
			t.Collation = Collation(parameters.take(len(t.Collation)))
		}
		t.Size = min(int(parameters.uint16()), MaxShortSize)
	}
	return t, !b.short && !parameters.short
}

// appendVariant appends a row of src, which is not NULL, as a sql_variant. The
// value of a Variant column is taken out into base.
func (c *codec) appendVariant(dst []byte, collation Collation, src *frame.Column, row int, base *frame.Column) ([]byte, error) {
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
	if s.layout > layoutShort {
		return dst, errors.New("a sql_variant cannot hold a value of type " + s.name)
	}
	if t.Type = cmp.Or(s.fixed, s.code); t.Size == SizeMax {
		t.Size = MaxShortSize
	}
	start := len(dst) + 4
	dst = t.appendVariantType(append(dst, 0, 0, 0, 0), s)
	value, _ := t.codec(true)
	value.layout, value.exact = layoutFixed, c.exact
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
	case s.layout == layoutShort:
		return le.AppendUint16(append(dst, 2), uint16(t.Size))
	}
	return append(dst, 0)
}
