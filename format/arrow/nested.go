package arrow

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/millrace/millrace/format/internal/document"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// A node spells the values of one type, at one place within a column of documents.
type node struct {
	children []*node
	names    []string // of a struct's children
	digits   int      // of the widest decimal from here down

	decoder decoder // of a leaf, which has no children
	value   *frame.Column
}

// innerType returns the type of the values that an extension, a dictionary or runs stand for, or nil.
func innerType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return t.StorageType()
	case *arrow.DictionaryType:
		return t.ValueType
	case *arrow.RunEndEncodedType:
		return t.Encoded()
	}
	return nil
}

func isNested(t arrow.DataType) bool {
	if inner := innerType(t); inner != nil {
		return isNested(inner)
	}
	_, nested := t.(arrow.NestedType)
	return nested
}

func newNode(field arrow.Field) (*node, error) {
	t := field.Type
	if !isNested(t) {
		flat, err := flatType(field)
		if err != nil {
			return nil, err
		}
		return &node{value: frame.New(frame.Field{Type: flat}).Column(0), digits: flat.Precision}, nil
	}
	for innerType(t) != nil {
		t = innerType(t)
	}
	n, fields := new(node), t.(arrow.NestedType).Fields()
	if m, ok := t.(*arrow.MapType); ok {
		fields = []arrow.Field{m.KeyField(), m.ItemField()}
	}
	for _, field := range fields {
		child, err := newNode(field)
		if err != nil {
			return nil, err
		}
		if n.children, n.digits = append(n.children, child), max(n.digits, child.digits); t.ID() == arrow.STRUCT {
			n.names = append(n.names, field.Name)
		}
	}
	return n, document.CheckNames(n.names)
}

func (n *node) spell(b *document.Builder, a arrow.Array, i int) error {
	if i < 0 || i >= a.Len() {
		return exact.Damaged("a value lies outside its column")
	}
	if n.value != nil {
		n.value.Truncate(0)
		if err := n.decoder.decode(n.value, a, i, i+1); err != nil {
			return err
		}
		return cmp.Or(exact.CheckValues(n.value), b.Value(n.value, 0))
	}
	switch a := a.(type) { // these have no NULLs but their values'
	case array.ExtensionArray:
		return n.spell(b, a.Storage(), i)
	case *array.RunEndEncoded:
		return n.spell(b, a.Values(), a.GetPhysicalIndex(i))
	case *array.SparseUnion:
		return n.children[a.ChildID(i)].spell(b, a.Field(a.ChildID(i)), i)
	case *array.DenseUnion:
		return n.children[a.ChildID(i)].spell(b, a.Field(a.ChildID(i)), int(a.ValueOffset(i)))
	}
	if a.IsNull(i) {
		b.Null()
		return nil
	}
	switch a := a.(type) {
	case *array.Dictionary:
		return n.spell(b, a.Dictionary(), a.GetValueIndex(i))
	case *array.Struct:
		return b.Struct(n.names, func(field int) error { return n.children[field].spell(b, a.Field(field), i) })
	}
	return n.spellList(b, a.(array.ListLike), i)
}

func (n *node) spellList(b *document.Builder, a array.ListLike, i int) error {
	at, end := a.ValueOffsets(i)
	at--
	more := func() bool { at++; return at < end }
	child := func(which int, values arrow.Array) func() error {
		return func() error { return n.children[which].spell(b, values, int(at)) }
	}
	if m, ok := a.(*array.Map); ok {
		return b.Map(more, child(0, m.Keys()), child(1, m.Items()))
	}
	return b.Array(more, child(0, a.ListValues()))
}
