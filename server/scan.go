package server

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// Scan copies the parameters, by position, into variables: one for each, or nil
// to pass over it. It takes pointers to int, int32, int64, uint32, uint64, float64,
// bool, string, []byte, [time.Time], [time.Duration] and any, and [sql.Scanner]s
// such as [sql.Null]. A value that does not fit exactly is an error, and so is a
// NULL for all but the last two and []byte.
func (r *Request) Scan(dest ...any) error {
	if len(dest) != r.Params.Width() {
		return fmt.Errorf("%d parameters are needed, but %d came", len(dest), r.Params.Width())
	}
	for i, d := range dest {
		if err := scanParam(r.Params.Column(i), d); err != nil {
			return fmt.Errorf("%s: %w", paramName(r.Params, i), err)
		}
	}
	return nil
}

func paramName(params *frame.Frame, i int) string {
	if name := params.Column(i).Name; name != "" {
		return "parameter @" + name
	}
	return fmt.Sprint("parameter ", i+1)
}

func scanParam(c *frame.Column, dest any) error {
	switch d := dest.(type) {
	case nil:
		return nil
	case *any:
		*d = c.Value(0)
		return nil
	case *[]byte:
		if *d = nil; !c.IsNull(0) {
			*d = bytes.Clone(convert.NotNil(textOf(c)))
		}
		return nil
	case sql.Scanner:
		return d.Scan(c.Value(0))
	}
	if c.IsNull(0) {
		return errors.New("it must not be NULL")
	}
	return scanValue(c, dest)
}

func scanValue(c *frame.Column, dest any) error {
	switch d := dest.(type) {
	case *int:
		return scanInteger(c, d)
	case *int32:
		return scanInteger(c, d)
	case *int64:
		return scanInteger(c, d)
	case *uint32:
		return scanInteger(c, d)
	case *uint64:
		return scanInteger(c, d)
	case *float64:
		return scanWith(convert.Floats[float64], c, d)
	case *bool:
		return scanWith(convert.Bools, c, d)
	case *time.Time:
		return scanWith(convert.Times, c, d)
	case *time.Duration:
		return scanWith(convert.Durations, c, (*int64)(d))
	case *string:
		*d = string(textOf(c))
		return nil
	}
	return fmt.Errorf("server: Scan cannot store into a %T", dest)
}

func textOf(c *frame.Column) []byte {
	if c.Kind.IsBytes() {
		return c.Bytes(0)
	}
	return c.AppendText(nil, 0)
}

func scanInteger[V convert.Integer](c *frame.Column, dest *V) error {
	if wide, ok := convert.Int64(c, 0); ok {
		if v, ok := convert.Fit[V](wide); ok {
			*dest = v
			return nil
		}
	}
	return scanWith(convert.Integers[V], c, dest)
}

func scanWith[V any](to convert.Func[V], c *frame.Column, dest *V) error {
	var slot [1]V
	_, err := to(c, slots.Slice(slot[:]))
	if err == nil {
		*dest = slot[0]
	}
	return err
}
