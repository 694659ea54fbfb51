package frame

import (
	"encoding/binary"
	"unique"
)

// A Variant value is stored as its kind, precision and scale (a byte each), its
// length (four bytes), its SQLType after a length byte, and then the value.
const variantHeader = 8

// AppendVariant appends row i of src, with its type, to a Variant column.
func (c *Column) AppendVariant(src *Column, i int) {
	if c.Kind != Variant {
		c.misuse("variant")
	}
	switch {
	case src.IsNull(i):
		c.AppendNull()
		return
	case src.Kind == Variant:
		c.AppendBytes(src.Bytes(i))
		return
	}
	name := src.SQLType[:min(len(src.SQLType), 255)]
	data := append(binary.LittleEndian.AppendUint64(c.data, variantHeaderOf(&src.Type)), name...)
	if src.fixed != nil {
		c.data = src.fixed.appendEncoded(data, i)
	} else {
		c.data = append(data, src.Bytes(i)...)
	}
	c.offsets = append(c.offsets, c.end())
}

func variantHeaderOf(t *Type) uint64 {
	return uint64(t.Kind) | uint64(byte(t.Precision))<<8 | uint64(byte(t.Scale))<<16 |
		uint64(uint32(t.Length))<<24 | uint64(min(len(t.SQLType), 255))<<56
}

// Variant makes dst a column of one row that holds row i of a Variant column,
// under the value's own type. A NULL gives a String column.
func (c *Column) Variant(dst *Column, i int) {
	if c.Kind != Variant {
		c.misuse("variant")
	}
	if c.IsNull(i) {
		dst.SetField(Field{Name: c.Name, Type: Type{Kind: String}})
		dst.AppendNull()
		return
	}
	stored := c.Bytes(i)
	name, value := stored[variantHeader:][:stored[7]], stored[variantHeader+int(stored[7]):]
	kind := Kind(stored[0])
	if dst.Kind != kind || dst.Len() == 0 { // neighbours mostly have one kind
		dst.SetField(Field{Type: Type{Kind: kind}})
	} else {
		dst.Truncate(0)
	}
	dst.Name, dst.NotNull, dst.Location = c.Name, false, c.Location
	dst.Precision, dst.Scale, dst.Length = int(stored[1]), int(stored[2]), int(binary.LittleEndian.Uint32(stored[3:]))
	if dst.SQLType != string(name) {
		dst.SQLType = unique.Make(string(name)).Value()
	}
	if dst.fixed != nil {
		dst.fixed.appendDecoded(value)
	} else {
		dst.AppendBytes(value)
	}
}

// Neither method below can fail: every Element has a fixed size.

func (v *vector[T]) appendEncoded(dst []byte, i int) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, &v.values[i])
	return dst
}

func (v *vector[T]) appendDecoded(encoded []byte) {
	v.appendZero()
	_, _ = binary.Decode(encoded, binary.LittleEndian, &v.values[len(v.values)-1])
}
