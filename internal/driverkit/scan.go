//go:build go1.27

package driverkit

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
)

// NextRow implements [driver.RowsColumnScanner].
func (r *Rows) NextRow() error {
	r.boxer.Reset()
	return r.advance()
}

// ScanColumn implements [driver.RowsColumnScanner]. Most values are a lookup in a
// column that is already converted, and a further call would double their cost.
func (r *Rows) ScanColumn(scanCtx driver.ScanContext, index int, dest any) error {
	i := r.row
	if i >= r.n || r.views[index].hasNulls {
		return r.scanColumn(scanCtx, index, dest)
	}
	v := &r.views[index]
	if d, ok := dest.(*string); ok {
		if d != nil && v.offsets != nil {
			if s, ok := v.strings.cut(v.offsets[i], v.offsets[i+1]); ok {
				*d = s
				return nil
			}
		}
	} else if d, ok := dest.(*int64); ok {
		if v.integers.lookUp(d, i) {
			return nil
		}
	} else if d, ok := dest.(*time.Time); ok {
		if v.times.lookUp(d, i) {
			return nil
		}
	} else if d, ok := dest.(*float64); ok && v.floats.lookUp(d, i) {
		return nil
	}
	if r.assign(dest, v, i) {
		return nil
	}
	return r.convert(scanCtx, index, dest)
}

func (r *Rows) scanColumn(scanCtx driver.ScanContext, index int, dest any) error {
	if r.row >= r.n {
		return errors.New("there is no current row; call Next first, and Scan only if it returns true")
	}
	if v := &r.views[index]; v.hasNulls && v.IsNull(r.row) {
		if assignNull(dest) {
			return nil
		}
	} else if r.assign(dest, v, r.row) {
		return nil
	}
	return r.convert(scanCtx, index, dest)
}

func (r *Rows) convert(scanCtx driver.ScanContext, index int, dest any) error {
	c := r.frame.Column(index)
	if own, ok := r.source.(Converter); ok {
		if converted, err := own.Convert(dest, index, c, r.row); converted {
			return err
		}
	}
	value, err := r.boxer.ValueFor(dest, c, r.row)
	if err != nil {
		return err
	}
	return sql.ConvertAssign(scanCtx, dest, value)
}

// assign stores a value in a common destination exactly as ConvertAssign would,
// but without boxing it. It reports false for whatever is uncommon or an error.
func (r *Rows) assign(dest any, c *view, i int) bool {
	switch d := dest.(type) {
	case *int64:
		return assignInteger(d, c, i)
	case *int:
		return assignInteger(d, c, i)
	case *int32:
		return assignInteger(d, c, i)
	case *int16:
		return assignInteger(d, c, i)
	case *int8:
		return assignInteger(d, c, i)
	case *uint64:
		return assignInteger(d, c, i)
	case *uint:
		return assignInteger(d, c, i)
	case *uint32:
		return assignInteger(d, c, i)
	case *uint16:
		return assignInteger(d, c, i)
	case *uint8:
		return assignInteger(d, c, i)
	case *float64:
		return assignFloat(d, c, i)
	case *bool:
		return assignBool(d, c, i)
	case *string:
		if d != nil && c.hasText() { // assignString, without its call
			*d = c.string(i)
			return true
		}
	case *time.Time:
		return r.assignTime(d, c, i)
	case *[]byte:
		if d != nil && c.Kind.IsBytes() && c.hasText() {
			*d = c.clone(i)
			return true
		}
	case *sql.RawBytes:
		if d != nil && c.Kind.IsBytes() {
			*d = convert.NotNil(c.Bytes(i))
			return true
		}
	case *sql.Null[int]:
		return assignNullInteger(d, c, i)
	case *sql.Null[int8]:
		return assignNullInteger(d, c, i)
	case *sql.Null[int16]:
		return assignNullInteger(d, c, i)
	case *sql.Null[int32]:
		return assignNullInteger(d, c, i)
	case *sql.Null[int64]:
		return assignNullInteger(d, c, i)
	case *sql.Null[uint]:
		return assignNullInteger(d, c, i)
	case *sql.Null[uint8]:
		return assignNullInteger(d, c, i)
	case *sql.Null[uint16]:
		return assignNullInteger(d, c, i)
	case *sql.Null[uint32]:
		return assignNullInteger(d, c, i)
	case *sql.Null[uint64]:
		return assignNullInteger(d, c, i)
	case *sql.Null[float64]:
		return d != nil && valid(&d.Valid, assignFloat(&d.V, c, i))
	case *sql.Null[bool]:
		return d != nil && valid(&d.Valid, assignBool(&d.V, c, i))
	case *sql.Null[string]:
		return d != nil && valid(&d.Valid, assignString(&d.V, c, i))
	case *sql.Null[time.Time]:
		return d != nil && valid(&d.Valid, r.assignTime(&d.V, c, i))
	case *sql.NullInt64:
		return d != nil && valid(&d.Valid, assignInteger(&d.Int64, c, i))
	case *sql.NullInt32:
		return d != nil && valid(&d.Valid, assignInteger(&d.Int32, c, i))
	case *sql.NullFloat64:
		return d != nil && valid(&d.Valid, assignFloat(&d.Float64, c, i))
	case *sql.NullBool:
		return d != nil && valid(&d.Valid, assignBool(&d.Bool, c, i))
	case *sql.NullString:
		return d != nil && valid(&d.Valid, assignString(&d.String, c, i))
	case *sql.NullTime:
		return d != nil && valid(&d.Valid, r.assignTime(&d.Time, c, i))
	case *sql.NullInt16:
		return d != nil && valid(&d.Valid, assignInteger(&d.Int16, c, i))
	case **int64:
		if d != nil && c.hasInteger(i) {
			*d = c.integers.pointTo(i)
			return true
		}
	case **int:
		return assignPointer(d, c, i, assignInteger)
	case **int32:
		return assignPointer(d, c, i, assignInteger)
	case **int16:
		return assignPointer(d, c, i, assignInteger)
	case **uint64:
		return assignPointer(d, c, i, assignInteger)
	case **uint32:
		return assignPointer(d, c, i, assignInteger)
	case **float64:
		return assignPointer(d, c, i, assignFloat)
	case **bool:
		return assignPointer(d, c, i, assignBool)
	case **string:
		return assignPointer(d, c, i, assignString)
	case **time.Time:
		if d != nil && c.hasTime(i, &r.boxer.Style) {
			*d = c.times.pointTo(i)
			return true
		}
	}
	return false
}

// assignNull is assign for a NULL.
func assignNull(dest any) bool {
	switch d := dest.(type) {
	case *[]byte:
		return zero(d)
	case *sql.RawBytes:
		return zero(d)
	case *sql.NullInt64:
		return zero(d)
	case *sql.NullInt32:
		return zero(d)
	case *sql.NullInt16:
		return zero(d)
	case *sql.NullFloat64:
		return zero(d)
	case *sql.NullBool:
		return zero(d)
	case *sql.NullString:
		return zero(d)
	case *sql.NullTime:
		return zero(d)
	case **int64:
		return zero(d)
	case **int:
		return zero(d)
	case **int32:
		return zero(d)
	case **string:
		return zero(d)
	case **time.Time:
		return zero(d)
	case **float64:
		return zero(d)
	case **bool:
		return zero(d)
	}
	return false
}

func zero[V any](d *V) bool {
	if d != nil {
		*d = *new(V)
	}
	return d != nil
}

func assignPointer[V any](d **V, c *view, i int, assign func(*V, *view, int) bool) bool {
	fresh := new(V)
	if d == nil || !assign(fresh, c, i) {
		return false
	}
	*d = fresh
	return true
}

func valid(flag *bool, assigned bool) bool {
	*flag = *flag || assigned
	return assigned
}

func assignInteger[V convert.Integer](d *V, c *view, i int) bool {
	if d == nil || !c.hasInteger(i) {
		return false
	}
	wide := c.integers.values[i]
	v := V(wide)
	if int64(v) != wide || (v < 0) != (wide < 0) {
		return false
	}
	*d = v
	return true
}

func assignNullInteger[V convert.Integer](d *sql.Null[V], c *view, i int) bool {
	return d != nil && valid(&d.Valid, assignInteger(&d.V, c, i))
}

func assignFloat(d *float64, c *view, i int) bool {
	switch {
	case d == nil:
		return false
	case c.hasFloat(i):
		*d = c.floats.values[i]
		return true
	case !c.Kind.IsBytes():
		return false
	}
	v, ok := text.ParseFloat(c.Bytes(i), 64)
	if ok {
		*d = v
	}
	return ok
}

func assignBool(d *bool, c *view, i int) bool {
	if d == nil {
		return false
	}
	if c.Kind == frame.Bool {
		*d = frame.Values[bool](c.Column)[i]
		return true
	}
	if !c.hasInteger(i) || uint64(c.integers.values[i]) > 1 {
		return false
	}
	*d = c.integers.values[i] == 1
	return true
}

func assignString(d *string, c *view, i int) bool {
	if d == nil || !c.hasText() {
		return false
	}
	*d = c.string(i)
	return true
}

func (r *Rows) assignTime(d *time.Time, c *view, i int) bool {
	if d == nil || !c.hasTime(i, &r.boxer.Style) {
		return false
	}
	*d = c.times.values[i]
	return true
}
