package millrace

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/slots"
	"github.com/millrace/millrace/internal/sqltext"
)

// A layout is what reflection finds out about a row type, once.
type layout struct {
	typ     reflect.Type
	members []*member
	plain   bool // the type is itself the only member
	byTag   map[string][]*member
	byFold  map[string][]*member

	isMap bool    // from columns' names to their values
	nests bool    // a member has a record
	whole *member // for a struct that can also be read from the text of one column

	decoders sync.Pool // of *decoder[T], for the layout's T
}

// A member is a field that can hold a column.
type member struct {
	column string // its tag, or else its name
	tagged bool
	name   string // in Go
	label  string // for errors
	typ    reflect.Type
	index  []int
	path   slots.Path

	holder   holder // nil if millrace cannot convert the type itself
	encoding string // the tag's option json or text

	record reflect.Type // the struct of columns that it is or points to, if any
	join   *join        // in a binding, the pointer that its path starts from

	// The type's own methods come before the holder.
	scanner, valuer bool
	omitZero        bool // a zero value is written as the column's default
}

var (
	layouts sync.Map // reflect.Type to *layout

	scannerType  = reflect.TypeFor[sql.Scanner]()
	valuerType   = reflect.TypeFor[driver.Valuer]()
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

func layoutOf[T any]() (*layout, error) { return layoutFor(reflect.TypeFor[T]()) }

func layoutFor(t reflect.Type) (*layout, error) {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout), nil
	}
	l, err := newLayout(t)
	if err != nil {
		return nil, err
	}
	known, _ := layouts.LoadOrStore(t, l)
	return known.(*layout), nil
}

func emptyLayout(t reflect.Type) *layout {
	return &layout{typ: t, byTag: map[string][]*member{}, byFold: map[string][]*member{}}
}

func newLayout(t reflect.Type) (*layout, error) {
	l, whole := emptyLayout(t), newMember(t, t, nil, "value", t.String())
	if whole.record != nil && readsText(whole.record) {
		l.whole = whole
	}
	if !isRecord(t) {
		l.plain, l.members, l.nests, l.isMap = true, []*member{whole}, whole.record != nil, readsAsMap(t)
		return l, nil
	}
	return l, l.addFields(t, nil)
}

// isRecord reports whether t is a struct of columns, and not one value.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !t.ConvertibleTo(timeType) && (!hasSQLMethods(t) || embedsAColumn(t)) &&
		(!hasText(t) || slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported))
}

func hasSQLMethods(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return t.Implements(scannerType) || t.Implements(valuerType) || p.Implements(scannerType) || p.Implements(valuerType)
}

// embedsAColumn reports whether t has Scan or Value from an embedded field that is
// not all of t, and that so would leave the rest unread or unwritten.
func embedsAColumn(t reflect.Type) bool {
	columns, lender := 0, reflect.StructField{}
	for field := range t.Fields() {
		if field.Anonymous && hasSQLMethods(field.Type) {
			lender = field
		}
		if field.Anonymous || field.IsExported() && field.Tag.Get("db") != "-" {
			columns++
		}
	}
	return lender.Anonymous && (columns > 1 || lender.Tag.Get("db") != "" || isRecord(lender.Type))
}

func (l *layout) addFields(t reflect.Type, prefix []int) error {
	for i := range t.NumField() {
		field, index := t.Field(i), append(slices.Clip(prefix), i)
		parts := strings.Split(field.Tag.Get("db"), ",")
		tag, options, encoding := parts[0], parts[1:], encodingIn(parts[1:])
		embedded := field.Anonymous && tag == "" && encoding == ""
		switch {
		case tag == "-":
		case embedded && isRecord(field.Type):
			if err := l.addFields(field.Type, index); err != nil {
				return err
			}
		case embedded && field.Type.Kind() == reflect.Pointer && isRecord(field.Type.Elem()):
			return fmt.Errorf("millrace: %s embeds the pointer %s; embed the struct itself, or tag it `db:\"-\"`", l.typ, field.Type)
		case field.Anonymous && !field.IsExported() && hasSQLMethods(field.Type):
			return fmt.Errorf("millrace: %s embeds %s, which is not exported; give that field a name, or tag it `db:\"-\"`", l.typ, field.Type)
		case (field.IsExported() || field.Anonymous && isRecord(field.Type) && encoding == "") && !l.shadowed(field.Name, index):
			m := &member{column: cmp.Or(tag, field.Name), name: field.Name, label: fieldLabel(field.Name, field.Type), typ: field.Type}
			m.tagged, m.encoding, m.omitZero = tag != "", encoding, slices.Contains(options, "omitzero")
			m.place(l.typ, index)
			l.add(m)
		}
	}
	return nil
}

// encodingIn returns the option of a tag that says how the value is spelled. Other packages' options are ignored.
func encodingIn(options []string) string {
	for _, option := range options {
		if option == "json" || option == "text" {
			return option
		}
	}
	return ""
}

func fieldLabel(name string, t reflect.Type) string { return fmt.Sprintf("field %s (%s)", name, t) }

func (l *layout) add(m *member) {
	l.members, l.nests = append(l.members, m), l.nests || m.record != nil
	l.byFold[sqltext.Fold(m.column)] = append(l.byFold[sqltext.Fold(m.column)], m)
	if m.tagged {
		l.byTag[m.column] = append(l.byTag[m.column], m)
	}
}

// shadowed reports whether an outer field hides an embedded one, as it does in
// Go. A tag that names another column keeps the embedded field in sight.
func (l *layout) shadowed(name string, index []int) bool {
	outer, ok := l.typ.FieldByName(name)
	return ok && len(outer.Index) < len(index) && outer.Tag.Get("db") == l.typ.FieldByIndex(index).Tag.Get("db")
}

func newMember(row, t reflect.Type, index []int, column, label string) *member {
	m := &member{column: column, label: label, typ: t}
	m.place(row, index)
	return m
}

// place says where the member lies in a row, and finds out how it is read and written there.
func (m *member) place(row reflect.Type, index []int) {
	m.index, m.path = index, slots.NewPath(row, index)
	switch m.encoding {
	case "json":
		m.holder = newJSONHolder(m.typ, m.path)
	case "text":
		m.holder = newTextHolder(m.typ, m.path)
	default:
		m.holder = withText(m.typ, m.path, newHolder(row, m.typ, index))
		m.scanner, m.valuer = implements(m.typ, scannerType), implements(m.typ, valuerType)
		if t := valueType(m.typ); isRecord(t) && !isNullStruct(m.typ) {
			m.record = t
		}
	}
}

// writtenType returns the type of the argument that would find what the member stores.
func (m *member) writtenType() reflect.Type {
	if _, isList := m.holder.(*listHolder); isList && !m.valuer || m.encoding != "" {
		return reflect.TypeFor[string]()
	}
	return m.typ
}

// implements reports whether a field's value has methods of its own. Those of the
// sql.Null types do not count where a holder does the same.
func implements(t, methods reflect.Type) bool {
	if isNullStruct(t) && (newValueHolder(t.Field(0).Type, place{}) != nil || hasText(t.Field(0).Type)) {
		t = t.Field(0).Type
	}
	return t.Implements(methods) && t.Kind() != reflect.Interface || reflect.PointerTo(t).Implements(methods)
}
