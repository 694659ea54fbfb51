package parquet

import (
	"cmp"
	"errors"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/document"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// Only the leaves of a nested column are stored. Each of their entries has a level of definition, which
// counts the optional and repeated nodes above it that are there, and one of repetition, which says at
// which repeated node it is a further element. A node that is not there has one entry in each leaf below it.

type shape uint8

const (
	leafShape shape = iota
	structShape
	listShape
	mapShape
)

// A node is an element of a file's schema.
type node struct {
	name                   string
	shape                  shape
	optional, repeated     bool
	definition, repetition byte // where it is there, and repeats
	children               []*node
	names                  []string // theirs
	leaves                 []*columnReader
	unreadable             error // the first cause, from here down
}

// A schemaWalk takes a schema's elements, which are listed depth first.
type schemaWalk struct {
	elements []meta.SchemaElement
	scratch  *scratch
	leaves   int
}

func (w *schemaWalk) next(column *parquet.Column, parent *node) *node {
	element := &w.elements[0]
	w.elements = w.elements[1:]
	n := &node{name: column.Name(), optional: column.Optional(), repeated: column.Repeated(), definition: parent.definition, repetition: parent.repetition}
	if n.optional || n.repeated {
		n.definition++
	}
	if n.repeated {
		n.repetition++
	}
	if element.Type.Valid {
		c := &columnReader{scratch: w.scratch, position: w.leaves, stored: column.Type(), defined: n.definition, repeated: n.repetition}
		c.field.Type, n.unreadable = leafType(column, element)
		c.places, n.leaves = c.field.Scale, []*columnReader{c}
		w.leaves++
		return n
	}
	for _, inner := range column.Columns() {
		child := w.next(inner, n)
		n.children, n.names, n.leaves = append(n.children, child), append(n.names, child.name), append(n.leaves, child.leaves...)
		n.unreadable = cmp.Or(n.unreadable, child.unreadable)
	}
	n.unreadable = cmp.Or(n.unreadable, n.findShape(element), document.CheckNames(n.names))
	return n
}

func (n *node) findShape(element *meta.SchemaElement) error {
	wraps, converted := len(n.children) == 1 && n.children[0].repeated, element.ConvertedType
	_, isList := element.LogicalType.Value.(*meta.ListType)
	_, isMap := element.LogicalType.Value.(*meta.MapType)
	_, isVariant := element.LogicalType.Value.(*meta.VariantType)
	isMap = isMap || converted.Valid && (converted.V == deprecated.Map || converted.V == deprecated.MapKeyValue)
	switch n.shape = structShape; {
	case isVariant:
		return exact.Unsupported("Parquet's variant")
	case len(n.children) == 0:
		return errors.New("it has a struct without fields")
	case wraps && isMap && len(n.children[0].children) == 2:
		n.shape = mapShape
	case wraps && (isList || isMap || converted.Valid && converted.V == deprecated.List): // a map of only keys is a set
		n.shape = listShape
	}
	return nil
}

// isFlat reports whether a top node is a column of plain values.
func (n *node) isFlat() bool { return n.shape == leafShape && !n.repeated }

func (n *node) documentType() frame.Type {
	digits := 0
	for _, leaf := range n.leaves {
		digits = max(digits, leaf.field.Precision)
	}
	return document.Type(digits)
}

var errLevels = exact.Damaged("the parts of a nested column do not agree")

// spellRow builds a top node's next document.
func (n *node) spellRow(b *document.Builder, _ int) error {
	n.expect(0)
	return n.spell(b)
}

// expect notes the level of repetition that each leaf's next entry must have.
func (n *node) expect(repetition byte) {
	for _, leaf := range n.leaves {
		leaf.expected = repetition
	}
}

// spell adds the value of a node whose parent is there.
func (n *node) spell(b *document.Builder) error {
	if n.repeated {
		return n.repeat(func(more func() bool) error { return b.Array(more, func() error { return n.spellOne(b) }) })
	}
	if there, err := n.isThere(); !there {
		b.Null()
		return err
	}
	return n.spellOne(b)
}

// isThere passes over the entries of a node that is not.
func (n *node) isThere() (bool, error) {
	definition, _, err := n.leaves[0].peek()
	if err != nil || definition >= n.definition {
		return err == nil, err
	}
	if !n.optional && !n.repeated || definition != n.definition-1 {
		return false, errLevels
	}
	for _, leaf := range n.leaves {
		if _, err := leaf.take(definition); err != nil {
			return false, err
		}
	}
	return false, nil
}

// repeat gives use a function that moves to each element of a repeated node.
func (n *node) repeat(use func(more func() bool) error) error {
	there, err := n.isThere()
	first := true
	failure := use(func() bool {
		if first || !there {
			first = false
			return there
		}
		if n.leaves[0].isSpent() {
			return false
		}
		var repetition byte
		if _, repetition, err = n.leaves[0].peek(); err != nil || repetition != n.repetition {
			return false
		}
		n.expect(repetition)
		return true
	})
	return cmp.Or(err, failure)
}

// spellOne adds a node that is there, or one element of a repeated one.
func (n *node) spellOne(b *document.Builder) error {
	switch n.shape {
	case structShape:
		return b.Struct(n.names, func(i int) error { return n.children[i].spell(b) })
	case mapShape:
		entry := n.children[0]
		return entry.repeat(func(more func() bool) error {
			return b.Map(more, func() error { return entry.children[0].spell(b) }, func() error { return entry.children[1].spell(b) })
		})
	case listShape:
		// Older writers left out the group around the element. These are the format's rules for telling so.
		group := n.children[0]
		if len(group.children) != 1 || group.children[0].repeated || group.name == "array" || group.name == n.name+"_tuple" {
			return group.spell(b)
		}
		return group.repeat(func(more func() bool) error { return b.Array(more, func() error { return group.children[0].spell(b) }) })
	}
	leaf := n.leaves[0]
	row, err := leaf.take(n.definition)
	if err != nil {
		return err
	}
	return b.Value(leaf.source(), row)
}

// isSpent reports whether a leaf has no more entries in its row group.
func (c *columnReader) isSpent() bool { return c.left == 0 && c.unread == 0 }

// peek returns the levels of a leaf's next entry.
func (c *columnReader) peek() (definition, repetition byte, err error) {
	if c.left == 0 {
		if err := c.load(); err != nil {
			return 0, 0, err
		}
	}
	if definition = c.defined; len(c.levels) > 0 {
		definition = c.levels[len(c.levels)-c.left]
	}
	if c.repeated > 0 {
		repetition = c.repeats[len(c.repeats)-c.left]
	}
	return definition, repetition, nil
}

// take moves past an entry, which must be defined so far. If it has a value, it returns that one's row in source.
func (c *columnReader) take(wanted byte) (row int, err error) {
	definition, repetition, err := c.peek()
	if err != nil || definition != wanted || repetition != c.expected {
		return 0, cmp.Or(err, errLevels)
	}
	if c.left--; definition < c.defined {
		return 0, nil
	}
	if row = c.at; len(c.index) > 0 {
		row = int(c.index[c.at])
	}
	c.at++
	return row, nil
}
