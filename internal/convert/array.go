package convert

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// IsArray reports whether a column's text is PostgreSQL's arrays of a built-in type.
func IsArray(t frame.Type) bool { return t.Kind == frame.String && strings.HasPrefix(t.SQLType, "_") }

// Delimiter returns what separates the elements of an array.
func Delimiter(array frame.Type) byte {
	if array.SQLType == "_BOX" {
		return ';'
	}
	return ','
}

// castArraysToJSON keeps the empty array from becoming the empty object, which is spelled the same.
func castArraysToJSON(dst, src *frame.Column) (int, error) {
	var document []byte
	for i := range src.Len() {
		ok := true
		if document = document[:0]; !src.IsNull(i) {
			document, ok = appendJSONArray(document, src.Bytes(i), src.Type, 1)
		}
		if !ok {
			return i, misfit(src, i, "is no array that JSON can hold")
		}
		dst.AppendBytes(document)
	}
	return src.Len(), nil
}

var numberArrays = []string{"_INT2", "_INT4", "_INT8", "_OID", "_FLOAT4", "_FLOAT8", "_NUMERIC"}

func appendJSONArray(dst, array []byte, t frame.Type, depth int) (_ []byte, ok bool) {
	reader, start, fits := text.ArrayReader{Delimiter: Delimiter(t)}, len(dst)+1, true
	dst = append(dst, '[')
	ok = depth <= text.MostDimensions && reader.Each(array, func(e text.Element) {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		switch {
		case !fits:
		case e.IsNull:
			dst = append(dst, "null"...)
		case e.IsArray:
			dst, fits = appendJSONArray(dst, e.Text, t, depth+1)
		case t.SQLType == "_BOOL":
			v, why := parseBool(e.Text)
			dst, fits = strconv.AppendBool(dst, v), why == ""
		case t.SQLType == "_JSON", t.SQLType == "_JSONB":
			dst, fits = append(dst, e.Text...), json.Valid(e.Text)
		case slices.Contains(numberArrays, t.SQLType) && json.Valid(e.Text): // which NaN is not
			dst = append(dst, e.Text...)
		default:
			quoted, _ := json.Marshal(string(e.Text))
			dst, fits = append(dst, quoted...), utf8.Valid(e.Text)
		}
	})
	return append(dst, ']'), ok && fits
}
