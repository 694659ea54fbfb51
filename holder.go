package millrace

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
	"github.com/millrace/millrace/internal/text"
)

// A holder moves values between a column and one field of many rows.
type holder interface {
	// fill returns how many rows it filled, which is fewer than all only with an error.
	fill(rows slots.Rows, c *frame.Column, slabs *convert.Slabs) (int, error)
	// field describes the column that gather appends to.
	field() frame.Field
	// gather appends the first n rows, and counts them as fill does.
	gather(c *frame.Column, rows slots.Rows, n int) (int, error)
}

// A place says where a value lies in a row, and how NULL is expressed there.
type place struct {
	nulls        nullForm
	value, valid slots.Path
}

type nullForm uint8

const (
	nullRefused nullForm = iota
	nullAsNil            // []byte and any
	nullAsPointer
	nullAsFlag // the sql.Null types
)

func isNullStruct(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null") && t.Kind() == reflect.Struct
}

// newHolder returns the holder for a field of type t, or nil if there is none.
func newHolder(row, t reflect.Type, index []int) holder {
	inner := func(i int) slots.Path { return slots.NewPath(row, append(slices.Clip(index), i)) }
	switch {
	case isNullStruct(t):
		return newValueHolder(t.Field(0).Type, place{nullAsFlag, inner(0), inner(1)})
	case t.Kind() == reflect.Pointer && t.Name() == "":
		return newValueHolder(t.Elem(), place{nulls: nullAsPointer, value: slots.NewPath(row, index)})
	}
	return newValueHolder(t, place{value: slots.NewPath(row, index)})
}

// newValueHolder picks the Go type that has t's memory layout.
func newValueHolder(t reflect.Type, p place) holder {
	switch t.Kind() {
	case reflect.Bool:
		return fixed(p, frame.Type{Kind: frame.Bool}, convert.Bools)
	case reflect.Int:
		return integer[int, int64](p, frame.Int64)
	case reflect.Int8:
		return integer[int8, int8](p, frame.Int8)
	case reflect.Int16:
		return integer[int16, int16](p, frame.Int16)
	case reflect.Int32:
		return integer[int32, int32](p, frame.Int32)
	case reflect.Int64:
		if t == durationType {
			return fixed(p, frame.Type{Kind: frame.Duration, Scale: 9}, convert.Durations)
		}
		return integer[int64, int64](p, frame.Int64)
	case reflect.Uint:
		return integer[uint, uint64](p, frame.Uint64)
	case reflect.Uint8:
		return integer[uint8, uint8](p, frame.Uint8)
	case reflect.Uint16:
		return integer[uint16, uint16](p, frame.Uint16)
	case reflect.Uint32:
		return integer[uint32, uint32](p, frame.Uint32)
	case reflect.Uint64:
		return integer[uint64, uint64](p, frame.Uint64)
	case reflect.Float32:
		return fixed(p, frame.Type{Kind: frame.Float32}, convert.Floats[float32])
	case reflect.Float64:
		return fixed(p, frame.Type{Kind: frame.Float64}, convert.Floats[float64])
	case reflect.String:
		return &holderOf[string]{p, frame.Type{Kind: frame.String}, (*convert.Slabs).Strings, gatherStrings}
	}
	return newCompositeHolder(t, p)
}

func newCompositeHolder(t reflect.Type, p place) holder {
	nilable := p
	if p.nulls == nullRefused {
		nilable.nulls = nullAsNil
	}
	if h := newAddressHolder(t, nilable); h != nil {
		return h
	}
	switch {
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return &holderOf[[]byte]{nilable, frame.Type{Kind: frame.Bytes}, (*convert.Slabs).Bytes, gatherBytes}
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return newArrayHolder(t, p)
	case convert.IsStandardUUID(t): // the length says that its argument is text
		return fixed(p, frame.Type{Kind: frame.UUID, Length: text.UUIDLength}, convert.UUIDs)
	case t.Kind() == reflect.Array && t.ConvertibleTo(reflect.TypeFor[[16]byte]()):
		return fixed(p, frame.Type{Kind: frame.UUID}, convert.UUIDs)
	case t.Kind() == reflect.Struct && t.ConvertibleTo(timeType):
		return &holderOf[time.Time]{p, frame.Type{Kind: frame.DateTimeOffset, Scale: 7}, withoutSlabs(convert.Times), gatherTimes}
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return &holderOf[any]{nilable, frame.Type{Kind: frame.Variant}, withoutSlabs(convert.Values), gatherValues}
	}
	return nil
}

func fixed[V frame.Element](p place, t frame.Type, read convert.Func[V]) holder {
	return &holderOf[V]{p, t, withoutSlabs(read), gatherFixed[V]}
}

type storedInteger interface {
	frame.Element
	convert.Integer
}

func integer[V convert.Integer, E storedInteger](p place, kind frame.Kind) holder {
	return &holderOf[V]{p, frame.Type{Kind: kind}, withoutSlabs(convert.Integers[V]), gatherIntegers[V, E]}
}

func withoutSlabs[V any](read convert.Func[V]) func(*convert.Slabs, *frame.Column, slots.Of[V]) (int, error) {
	return func(_ *convert.Slabs, c *frame.Column, dst slots.Of[V]) (int, error) { return read(c, dst) }
}

// A holderOf holds values that are laid out like V.
type holderOf[V any] struct {
	place
	typ   frame.Type
	read  func(*convert.Slabs, *frame.Column, slots.Of[V]) (int, error)
	write func(c *frame.Column, src slots.Of[V], n int) (int, error)
}

func (h *holderOf[V]) field() frame.Field {
	return frame.Field{Type: h.typ, NotNull: h.nulls == nullRefused}
}

var errNull = errors.New("the value is NULL; use a pointer or a sql.Null, or COALESCE in the query")

func (h *holderOf[V]) fill(rows slots.Rows, c *frame.Column, slabs *convert.Slabs) (int, error) {
	if h.nulls == nullAsPointer {
		return convert.Pointers(slabs, c, slots.Field[*V](rows, h.value), h.read)
	}
	n, err := h.read(slabs, c, slots.Field[V](rows, h.value))
	switch {
	case h.nulls == nullAsFlag:
		slots.SetBits(slots.Field[bool](rows, h.valid), c.Validity(), c.Len())
	case h.nulls == nullRefused && c.HasNulls():
		for i := range n {
			if c.IsNull(i) {
				return i, errNull
			}
		}
	}
	return n, err
}

func (h *holderOf[V]) gather(c *frame.Column, rows slots.Rows, n int) (int, error) {
	if h.nulls == nullRefused || h.nulls == nullAsNil {
		return h.write(c, slots.Field[V](rows, h.value), n)
	}
	for i := range n {
		if value, present := h.optional(rows, i); !present {
			c.AppendNull()
		} else if _, err := h.write(c, value, 1); err != nil {
			return i, err
		}
	}
	return n, nil
}

// optional returns the slot of a value that may be NULL.
func (h *holderOf[V]) optional(rows slots.Rows, i int) (value slots.Of[V], present bool) {
	if h.nulls == nullAsFlag {
		flags := slots.Field[bool](rows, h.valid)
		flags.Limit(i + 1)
		return slots.Field[V](rows, h.value).From(i), flags.Get(i)
	}
	pointers := slots.Field[*V](rows, h.value)
	pointers.Limit(i + 1)
	if p := pointers.Get(i); p != nil {
		return slots.At(p), true
	}
	return value, false
}
