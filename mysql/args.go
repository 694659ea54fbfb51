package mysql

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// CheckNamedValue admits what database/sql does, and also all of uint64 and json.RawMessage.
func (*conn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	if arg.Name != "" {
		return fmt.Errorf("mysql: argument %q has a name, but MySQL has only ? placeholders", arg.Name)
	}
	arg.Value, err = convertArgument(arg.Value)
	return err
}

func convertArgument(value any) (driver.Value, error) {
	switch v := value.(type) {
	case nil, int64, uint64, float64, bool, string, []byte, json.RawMessage, time.Time:
		return value, nil
	case int:
		return int64(v), nil
	case driver.Valuer:
		return callValuer(v)
	}
	if plain, ok := convert.Underlying(value); ok {
		return convertArgument(plain)
	}
	return nil, fmt.Errorf("unsupported type %T: pass a number, bool, string, []byte or time.Time, or implement driver.Valuer", value)
}

func callValuer(valuer driver.Valuer) (driver.Value, error) {
	// A nil pointer cannot call a method of the type it points to. It stands for NULL.
	if v := reflect.ValueOf(valuer); v.Kind() == reflect.Pointer && v.IsNil() && v.Type().Elem().Implements(reflect.TypeFor[driver.Valuer]()) {
		return nil, nil
	}
	value, err := valuer.Value()
	if _, unsigned := value.(uint64); err != nil || unsigned || driver.IsValue(value) {
		return value, err
	}
	return nil, fmt.Errorf("non-Value type %T returned from Value of %T", value, valuer)
}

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
	}
	if isNull(value) {
		return mysqlwire.ParamNull
	}
	return mysqlwire.ParamString
}

func (cfg *Config) appendArgument(e *mysqlwire.Execute, value driver.Value) error {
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
	case string:
		e.Text(v)
	case []byte:
		e.Bytes(v)
	case json.RawMessage:
		e.Bytes(v)
	case time.Time:
		text, err := cfg.appendTime(make([]byte, 0, 32), v)
		e.Bytes(text)
		return err
	default:
		return fmt.Errorf("unsupported type %T", value)
	}
	return nil
}

// appendTime writes t in the connection's zone, as briefly as it can. Times go as
// text, so that the server does with nanoseconds what its sql_mode says.
func (cfg *Config) appendTime(dst []byte, t time.Time) ([]byte, error) {
	if t.IsZero() {
		return append(dst, "0000-00-00"...), nil
	}
	t = t.Truncate(cfg.timeTruncate).In(cfg.Loc)
	if year := t.Year(); year < 1 || year > 9999 {
		return dst, fmt.Errorf("year %d is not in the range 1 to 9999", year)
	}
	if hour, minute, second := t.Clock(); hour|minute|second|t.Nanosecond() == 0 {
		return t.AppendFormat(dst, time.DateOnly), nil
	}
	return t.AppendFormat(dst, time.DateTime+".999999999"), nil
}
