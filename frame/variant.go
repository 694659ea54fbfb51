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
	c.data = append(c.data, byte(src.Kind), byte(src.Precision), byte(src.Scale))
	c.data = binary.LittleEndian.AppendUint32(c.data, uint32(src.Length))
	c.data = append(append(c.data, byte(len(name))), name...)
	if src.fixed != nil {
		c.data = src.fixed.appendEncoded(c.data, i)
	} else {
		c.data = append(c.data, src.Bytes(i)...)
	}
	c.offsets = append(c.offsets, c.end())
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
	t := Type{
		Kind:      Kind(stored[0]),
		Precision: int(stored[1]),
		Scale:     int(stored[2]),
		Length:    int(binary.LittleEndian.Uint32(stored[3:])),
		SQLType:   dst.SQLType,
		Location:  c.Location,
	}
	if t.SQLType != string(name) {
		t.SQLType = unique.Make(string(name)).Value()
	}
	dst.SetField(Field{Name: c.Name, Type: t})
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
