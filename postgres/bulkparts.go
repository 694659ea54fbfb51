package postgres

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/postgres/pgrow"
)

// parts are the values within a value, which are checked as columns of their types are.
type parts struct {
	element   *target // of an array
	delimiter byte    // between such elements

	fields  []*target // of a composite, or the two bounds of a user's range or of each in a multirange
	isRange bool

	isUncast bool // it lies within such a field, and so reaches the server as it was spelled
}

// selectParts lists all that some types are made of: a domain's base, an array's element, a
// range's subtype, a multirange's range, and a composite's fields.
const selectParts = `
	WITH RECURSIVE part(whole, kind, place, id, modifier) AS (
		SELECT 0::pg_catalog.oid, '', 0, pg_catalog.unnest('{%s}'::pg_catalog.oid[]), -1
		UNION SELECT t.oid, p.* FROM part JOIN pg_catalog.pg_type t ON t.oid = part.id, LATERAL (
			SELECT 'domain', 0, t.typbasetype, t.typtypmod WHERE t.typtype = 'd'
			UNION ALL SELECT 'array', 0, t.typelem, -1 WHERE t.typtype = 'b' AND t.typinput = 'pg_catalog.array_in'::pg_catalog.regproc
			UNION ALL SELECT 'range', 0, rngsubtype, -1 FROM pg_catalog.pg_range WHERE rngtypid = t.oid
			UNION ALL SELECT 'multirange', 0, refobjid, -1 FROM pg_catalog.pg_depend
				WHERE t.typtype = 'm' AND classid = t.tableoid AND objid = t.oid AND refclassid = t.tableoid AND deptype = 'i'
			UNION ALL SELECT 'field', attnum, atttypid, atttypmod FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
		) p
	)
	SELECT whole, kind, id, modifier, typdelim FROM part JOIN pg_catalog.pg_type ON oid = id WHERE whole <> 0 ORDER BY whole, place`

// A part is a row of selectParts.
type part struct {
	kind      string
	oid       uint32
	modifier  int32
	delimiter byte
}

// findParts asks the server only about the types that pgtype does not know, and about all of them at once.
func (c *conn) findParts(columns []target, positions []int) error {
	var unknown []string
	for _, at := range positions {
		t := columns[at]
		if _, isKnown := pgrow.Builtin().TypeForOID(t.OID); !isKnown && (t.isArray || t.mayHaveParts) {
			unknown = append(unknown, strconv.FormatUint(uint64(t.OID), 10))
		}
	}
	byWhole := map[uint32][]part{}
	if unknown != nil {
		rows, err := c.askPlainly(fmt.Sprintf(selectParts, strings.Join(unknown, ",")))
		if err != nil {
			return err
		}
		for _, row := range rows {
			var whole uint32
			var p part
			if _, err := fmt.Sscanf(strings.Join(row, " "), "%d %s %d %d %c", &whole, &p.kind, &p.oid, &p.modifier, &p.delimiter); err != nil {
				return malformed("the parts of a column's type are not described")
			}
			byWhole[whole] = append(byWhole[whole], p)
		}
	}
	for _, at := range positions {
		columns[at].takeParts(byWhole)
	}
	return nil
}

// takeParts uses up the types on its way down. None can contain itself, whatever a server says.
func (t *target) takeParts(byWhole map[uint32][]part) {
	oid, parts := t.OID, byWhole[t.OID]
	if element, isKnown := elementType(oid); isKnown {
		parts = []part{{kind: "array", oid: element, delimiter: convert.Delimiter(t.Type())}}
	} else if _, isKnown := pgrow.Builtin().TypeForOID(oid); isKnown || parts == nil {
		return
	} else {
		delete(byWhole, oid)
		defer func() { byWhole[oid] = parts }()
	}
	inner := func(oid uint32, modifier int32, isUncast bool) *target {
		part := &target{Column: t.Column}
		part.OID, part.Modifier, part.isUncast = oid, modifier, isUncast
		part.takeParts(byWhole)
		return part
	}
	switch first := parts[0]; first.kind {
	case "domain", "multirange":
		t.OID, t.Modifier = first.oid, max(t.Modifier, first.modifier)
		t.takeParts(byWhole)
	case "array":
		t.element, t.delimiter = inner(first.oid, t.Modifier, t.isUncast), first.delimiter
	case "range":
		bound := inner(first.oid, -1, true)
		t.fields, t.isRange = []*target{bound, bound}, true
	default:
		for _, p := range parts {
			t.fields = append(t.fields, inner(p.oid, p.modifier, true))
		}
	}
}

func elementType(oid uint32) (element uint32, isArray bool) {
	if t, ok := pgrow.Builtin().TypeForOID(oid); ok {
		if array, ok := t.Codec.(*pgtype.ArrayCodec); ok {
			return array.ElementType.OID, true
		}
	}
	return 0, false
}

// eachField returns a check of the fields of a composite or a range, or nil if they need
// none. It leaves it to the server to refuse what is neither.
func (t target) eachField(mode convert.Mode) func([]byte) error {
	checks := make([]func([]byte) error, len(t.fields))
	for i, field := range t.fields {
		checks[i] = field.silentChange(frame.Type{}, mode)
	}
	if !slices.ContainsFunc(checks, func(check func([]byte) error) bool { return check != nil }) {
		return nil
	}
	ends := ",)"
	if t.isRange {
		ends += "]"
	}
	var field []byte
	return func(value []byte) error {
		for at := bytes.IndexAny(value, "(["); at >= 0; at = bytes.IndexAny(value, "([") {
			value = value[at+1:]
			for i, end := 0, byte(','); end == ','; i++ {
				before := len(value)
				field, end, value = cutField(field[:0], value, ends)
				if isNull := before-len(value) == 1; isNull || end == 0 || i >= len(checks) || checks[i] == nil {
					continue
				}
				if err := checks[i](field); err != nil {
					return fmt.Errorf("field %d: %w", i+1, err)
				}
			}
		}
		return nil
	}
}

// cutField appends the field that text starts with, without its quotes and escapes. The byte that ends it is 0 if there is none.
func cutField(dst, text []byte, ends string) (field []byte, end byte, rest []byte) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case i+1 < len(text) && (b == '\\' || quoted && b == '"' && text[i+1] == '"'):
			i++
			dst = append(dst, text[i])
		case b == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(ends, b) >= 0:
			return dst, b, text[i+1:]
		default:
			dst = append(dst, b)
		}
	}
	return dst, 0, nil
}
