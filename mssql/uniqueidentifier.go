package mssql

import (
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/text"
)

// UniqueIdentifier is a uniqueidentifier with its bytes in the order of its
// text. The wire has the first three groups reversed, and that is the order
// that Scan takes and Value gives.
type UniqueIdentifier [16]byte

// swapped converts between the order of the text and that of the wire.
func (u UniqueIdentifier) swapped() UniqueIdentifier { return text.SwapUUID(u) }

// Scan takes 16 bytes in wire order, or the identifier's text.
func (u *UniqueIdentifier) Scan(src any) error {
	switch src := src.(type) {
	case []byte:
		if len(src) != len(u) {
			return fmt.Errorf("mssql: a UniqueIdentifier has 16 bytes, not %d", len(src))
		}
		*u = UniqueIdentifier(src).swapped()
		return nil
	case string:
		return u.parse(src)
	}
	return fmt.Errorf("mssql: cannot convert %T to UniqueIdentifier", src)
}

func (u *UniqueIdentifier) parse(s string) error {
	b, err := hex.DecodeString(strings.ReplaceAll(s, "-", ""))
	if err != nil || len(b) != len(u) {
		return fmt.Errorf("mssql: %.40q is not a UniqueIdentifier, which has 32 hexadecimal digits", s)
	}
	*u = UniqueIdentifier(b)
	return nil
}

// Value returns the 16 bytes in wire order.
func (u UniqueIdentifier) Value() (driver.Value, error) {
	wire := u.swapped()
	return wire[:], nil
}

// String returns the text as the server writes it, in upper case.
func (u UniqueIdentifier) String() string {
	return fmt.Sprintf("%X-%X-%X-%X-%X", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

// MarshalText returns the same text as String.
func (u UniqueIdentifier) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalJSON reads the text from a JSON string. A JSON null changes nothing.
func (u *UniqueIdentifier) UnmarshalJSON(data []byte) error {
	s := strings.Trim(string(data), `"`)
	if s == "" || string(data) == nullText {
		return nil
	}
	return u.parse(s)
}

// NullUniqueIdentifier is a [UniqueIdentifier] that may be NULL.
type NullUniqueIdentifier struct {
	UUID  UniqueIdentifier
	Valid bool
}

// Scan takes nil, or what [UniqueIdentifier.Scan] does.
func (n *NullUniqueIdentifier) Scan(src any) error {
	*n = NullUniqueIdentifier{}
	if src == nil {
		return nil
	}
	err := n.UUID.Scan(src)
	n.Valid = err == nil
	return err
}

// Value returns the 16 bytes in wire order, or nil.
func (n NullUniqueIdentifier) Value() (driver.Value, error) {
	if !n.Valid {
		return nil, nil
	}
	return n.UUID.Value()
}

func (n NullUniqueIdentifier) String() string { return textOr(n.UUID, n.Valid, "NULL") }

// MarshalText gives the identifier's text, or "null".
func (n NullUniqueIdentifier) MarshalText() ([]byte, error) {
	return []byte(textOr(n.UUID, n.Valid, nullText)), nil
}

// MarshalJSON gives a JSON string, or null.
func (n NullUniqueIdentifier) MarshalJSON() ([]byte, error) {
	if !n.Valid {
		return []byte(nullText), nil
	}
	return []byte(`"` + n.UUID.String() + `"`), nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (n *NullUniqueIdentifier) UnmarshalJSON(data []byte) error {
	*n = NullUniqueIdentifier{}
	if string(data) == nullText {
		return nil
	}
	err := n.UUID.UnmarshalJSON(data)
	n.Valid = err == nil
	return err
}
