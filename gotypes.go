package millrace

import (
	"reflect"
	"slices"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
)

// goTypes are the types of the values that a column has had, as a driver's arguments
// may depend on more than a frame keeps. A slice's elements count in its place.
type goTypes struct {
	seen []reflect.Type
	vary bool // only the values tell
}

func newGoTypes(field reflect.Type) goTypes {
	t := field
	for depth := 0; isSlice(t) && depth <= text.MostDimensions; depth++ {
		t = t.Elem()
	}
	if t.Kind() == reflect.Interface || t != field && convert.IsValuer(t) {
		return goTypes{vary: true}
	}
	return goTypes{seen: []reflect.Type{t}}
}

func isSlice(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8 && !convert.IsValuer(t)
}

// note takes a value that has been gathered.
func (g *goTypes) note(v reflect.Value, isElement bool) {
	switch {
	case !v.IsValid():
	case v.Kind() == reflect.Interface:
		g.note(v.Elem(), isElement)
	case isSlice(v.Type()):
		for i := range v.Len() {
			g.note(v.Index(i), true)
		}
	case isElement && convert.IsValuer(v.Type()):
		plain, _ := convert.Unwrap(v.Interface())
		g.note(reflect.ValueOf(plain), true)
	case !slices.Contains(g.seen, v.Type()):
		g.seen = append(g.seen, v.Type())
	}
}
