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

	decoders sync.Pool // of *decoder[T], for the layout's T
}

// A member is a field that can hold a column.
type member struct {
	column string // its tag, or else its name
	label  string // for errors
	typ    reflect.Type
	index  []int
	path   slots.Path

	holder holder // nil if millrace cannot convert the type itself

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

func layoutOf[T any]() (*layout, error) {
	t := reflect.TypeFor[T]()
	if known, ok := layouts.Load(t); ok {
		return known.(*layout), nil
	}
	l, err := newLayout(t)
	if err == nil {
		layouts.Store(t, l)
	}
	return l, err
}

func newLayout(t reflect.Type) (*layout, error) {
	l := &layout{typ: t, byTag: map[string][]*member{}, byFold: map[string][]*member{}}
	switch {
	case t.Kind() == reflect.Pointer && isRecord(t.Elem()):
		return nil, fmt.Errorf("millrace: the row type %s is a pointer; use %s", t, t.Elem())
	case !isRecord(t):
		l.plain, l.members = true, []*member{newMember(t, t, nil, "value", t.String())}
		return l, nil
	}
	return l, l.addFields(t, nil)
}

// isRecord reports whether t is a struct of columns, and not one value.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !t.ConvertibleTo(timeType) && newAddressHolder(t, place{}) == nil && (!hasSQLMethods(t) || embedsAColumn(t))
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
		tag, options, _ := strings.Cut(field.Tag.Get("db"), ",")
		embedded := field.Anonymous && tag == ""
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
		case field.IsExported() && !l.shadowed(field.Name, index):
			m := newMember(l.typ, field.Type, index, cmp.Or(tag, field.Name), fmt.Sprintf("field %s (%s)", field.Name, field.Type))
			m.omitZero = slices.Contains(strings.Split(options, ","), "omitzero")
			l.members = append(l.members, m)
			l.byFold[sqltext.Fold(m.column)] = append(l.byFold[sqltext.Fold(m.column)], m)
			if tag != "" {
				l.byTag[tag] = append(l.byTag[tag], m)
			}
		}
	}
	return nil
}

// shadowed reports whether an outer field hides an embedded one, as it does in
// Go. A tag that names another column keeps the embedded field in sight.
func (l *layout) shadowed(name string, index []int) bool {
	outer, ok := l.typ.FieldByName(name)
	return ok && len(outer.Index) < len(index) && outer.Tag.Get("db") == l.typ.FieldByIndex(index).Tag.Get("db")
}

func newMember(row, t reflect.Type, index []int, column, label string) *member {
	m := &member{column: column, label: label, typ: t, index: index, path: slots.NewPath(row, index)}
	m.holder = newHolder(row, t, index)
	m.scanner = implements(t, scannerType)
	m.valuer = implements(t, valuerType)
	return m
}

// implements reports whether a field's value has methods of its own. Those of the
// sql.Null types do not count where a holder does the same.
func implements(t, methods reflect.Type) bool {
	if isNullStruct(t) && newValueHolder(t.Field(0).Type, place{}) != nil {
		t = t.Field(0).Type
	}
	return t.Implements(methods) && t.Kind() != reflect.Interface || reflect.PointerTo(t).Implements(methods)
}

// bind returns the member for each column, or nil for one that is ignored.
func (l *layout) bind(columns []string, lenient leniency) ([]*member, error) {
	if l.plain && len(columns) > 1 && !lenient.extraColumns {
		return nil, fmt.Errorf("millrace: %s holds one column, but the result has %d; use a struct", l.typ, len(columns))
	}
	var folded [64]byte
	bound := make([]*member, 0, len(columns))
	for i, name := range columns {
		found := l.byTag[name]
		switch {
		case l.plain && i == 0:
			found = l.members
		case found == nil:
			found = l.byFold[string(sqltext.AppendFolded(folded[:0], name))]
		}
		switch {
		case len(found) > 1:
			return nil, fmt.Errorf("millrace: column %q matches both %s and %s of %s; tell them apart with db tags",
				name, found[0].label, found[1].label, l.typ)
		case len(found) == 1 && slices.Contains(bound, found[0]):
			return nil, fmt.Errorf("millrace: columns %q and %q both match %s of %s; rename one with AS",
				columns[slices.Index(bound, found[0])], name, found[0].label, l.typ)
		case len(found) == 1:
			bound = append(bound, found[0])
		case lenient.extraColumns:
			bound = append(bound, nil)
		default:
			return nil, fmt.Errorf("millrace: column %q matches no field of %s; add one, name the column with AS, or pass millrace.IgnoreExtraColumns",
				name, l.typ)
		}
	}
	if !lenient.missingColumns && len(columns) > 0 { // a reply without a result set has no rows to be wrong
		for _, m := range l.members {
			if !slices.Contains(bound, m) {
				return nil, fmt.Errorf("millrace: %s of %s matches no column; select one for it, hide it with `db:\"-\"`, or pass millrace.IgnoreMissingColumns",
					m.label, l.typ)
			}
		}
	}
	return bound, nil
}
