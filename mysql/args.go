package mysql

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/convert"
)

// CheckNamedValue admits what database/sql does, and also all of uint64, json.RawMessage and [16]byte.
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
	case [16]byte:
		return v[:], nil
	}
	plain, err := convert.Unwrap(value)
	if err != nil {
		return nil, err
	}
	return convertArgument(plain)
}
