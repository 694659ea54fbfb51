package mysql

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

func isNull(value driver.Value) bool {
	switch v := value.(type) {
	case []byte:
		return v == nil
	case json.RawMessage:
		return v == nil
	}
	return value == nil
}

// textOf returns an argument's bytes in one form or the other, if it is made of bytes.
func textOf(value driver.Value) (string, []byte) {
	switch v := value.(type) {
	case string:
		return v, nil
	case []byte:
		return "", v
	case json.RawMessage:
		return "", v
	}
	return "", nil
}

// paramType is the type that appendArgument sends a value as.
func paramType(value driver.Value) mysqlwire.ParamType {
	switch value.(type) {
	case bool:
		return mysqlwire.ParamBool
	case int64:
		return mysqlwire.ParamInt
	case uint64:
		return mysqlwire.ParamUint
	case float64:
		return mysqlwire.ParamDouble
	case exactDecimal:
		return mysqlwire.ParamDecimal
	}
	if isNull(value) {
		return mysqlwire.ParamNull
	}
	return mysqlwire.ParamString
}

func (c *conn) appendArgument(e *mysqlwire.Execute, value driver.Value) error {
	if isNull(value) {
		e.Null()
		return nil
	}
	switch v := value.(type) {
	case bool:
		e.Bool(v)
	case int64:
		e.Int(v)
	case uint64:
		e.Uint(v)
	case float64:
		e.Float(v)
	case exactDecimal:
		e.Text(mysqlwire.ParamDecimal, string(v))
	case string:
		e.Text(c.stringType(v, nil), v)
	case []byte:
		e.Bytes(c.stringType("", v), v)
	case json.RawMessage:
		e.Bytes(c.stringType("", v), v)
	case time.Time:
		text, err := c.appendTime(make([]byte, 0, 32), v)
		e.Bytes(mysqlwire.ParamString, text)
		return err
	default:
		return fmt.Errorf("unsupported type %T", value)
	}
	return nil
}

// appendTime writes t in the connection's zone, as briefly as it can. It is cut to
// microseconds, as in Insert: MySQL would round the last moment of a day into the next.
func (c *conn) appendTime(dst []byte, t time.Time) ([]byte, error) {
	if t.IsZero() {
		return append(dst, "0000-00-00"...), nil
	}
	if c.zone.ambiguity != nil {
		return dst, c.zone.ambiguity
	}
	t = t.Truncate(c.cfg.timeTruncate).Truncate(time.Microsecond).In(c.zone.location)
	if year := t.Year(); year < 1 || year > 9999 {
		return dst, fmt.Errorf("year %d is not in the range 1 to 9999", year)
	}
	if hour, minute, second := t.Clock(); hour|minute|second|t.Nanosecond() == 0 {
		return t.AppendFormat(dst, time.DateOnly), nil
	}
	return t.AppendFormat(dst, time.DateTime+".999999999"), nil
}
