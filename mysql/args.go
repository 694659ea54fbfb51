package mysql

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/millrace/millrace/internal/convert"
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
