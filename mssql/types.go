package mssql

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/golang-sql/civil"
)

// VarChar is a string argument sent as varchar, in the database's code page.
type VarChar string

// VarCharMax is a string argument sent as varchar(max), in the database's code page.
type VarCharMax string

// NVarCharMax is a string argument sent as nvarchar(max) however short it is.
type NVarCharMax string

// NChar is a string argument sent as nchar of its own length.
type NChar string

// DateTime1 is a time argument sent as datetime: its wall clock, rounded to 1/300 s.
type DateTime1 time.Time

// DateTimeOffset is a time argument sent as datetimeoffset(7), as a [time.Time] is.
type DateTimeOffset time.Time

// ReturnStatus receives a procedure's return status when a pointer to one is
// among a call's arguments. It is set once the reply has been read to its end.
type ReturnStatus int32

// Money makes an output parameter of type money from a decimal type, such as
// shopspring's Decimal or NullDecimal. D must be a [driver.Valuer] and *D a
// [sql.Scanner].
type Money[D driver.Valuer] struct {
	Decimal D
}

// Value returns the decimal's value.
func (m Money[D]) Value() (driver.Value, error) { return m.Decimal.Value() }

// Scan scans into the decimal.
func (m *Money[D]) Scan(src any) error {
	scanner, ok := any(&m.Decimal).(sql.Scanner)
	if !ok {
		return fmt.Errorf("mssql: Money cannot be scanned into, as %T is not a sql.Scanner", &m.Decimal)
	}
	return scanner.Scan(src)
}

func (Money[D]) isMoney() {}

// anyMoney is every instance of Money.
type anyMoney interface {
	driver.Valuer
	isMoney()
}

// NullDate is a date that may be NULL, as an argument or a destination.
type NullDate struct {
	Date  civil.Date
	Valid bool
}

// NullDateTime is a datetime2 that may be NULL, as an argument or a destination.
type NullDateTime struct {
	DateTime civil.DateTime
	Valid    bool
}

// NullTime is a time of day that may be NULL, as an argument or a destination.
type NullTime struct {
	Time  civil.Time
	Valid bool
}

// Scan takes a [time.Time] or nil.
func (n *NullDate) Scan(src any) error { return scanCivil(&n.Date, &n.Valid, src, civil.DateOf) }

// Scan takes a [time.Time] or nil.
func (n *NullDateTime) Scan(src any) error {
	return scanCivil(&n.DateTime, &n.Valid, src, civil.DateTimeOf)
}

// Scan takes a [time.Time] or nil.
func (n *NullTime) Scan(src any) error { return scanCivil(&n.Time, &n.Valid, src, civil.TimeOf) }

// Value returns the [civil.Date], or nil.
func (n NullDate) Value() (driver.Value, error) { return valueOrNil(n.Date, n.Valid), nil }

// Value returns the [civil.DateTime], or nil.
func (n NullDateTime) Value() (driver.Value, error) { return valueOrNil(n.DateTime, n.Valid), nil }

// Value returns the [civil.Time], or nil.
func (n NullTime) Value() (driver.Value, error) { return valueOrNil(n.Time, n.Valid), nil }

func (n NullDate) String() string     { return textOr(n.Date, n.Valid, "NULL") }
func (n NullDateTime) String() string { return textOr(n.DateTime, n.Valid, "NULL") }
func (n NullTime) String() string     { return textOr(n.Time, n.Valid, "NULL") }

// MarshalText gives the date's text, or "null".
func (n NullDate) MarshalText() ([]byte, error) {
	return []byte(textOr(n.Date, n.Valid, nullText)), nil
}

// MarshalText gives the date and time's text, or "null".
func (n NullDateTime) MarshalText() ([]byte, error) {
	return []byte(textOr(n.DateTime, n.Valid, nullText)), nil
}

// MarshalText gives the time's text, or "null".
func (n NullTime) MarshalText() ([]byte, error) {
	return []byte(textOr(n.Time, n.Valid, nullText)), nil
}

// UnmarshalText reads what MarshalText writes.
func (n *NullDate) UnmarshalText(text []byte) error {
	return parseCivil(&n.Date, &n.Valid, text, civil.ParseDate)
}

// UnmarshalText reads what MarshalText writes.
func (n *NullDateTime) UnmarshalText(text []byte) error {
	return parseCivil(&n.DateTime, &n.Valid, text, civil.ParseDateTime)
}

// UnmarshalText reads what MarshalText writes.
func (n *NullTime) UnmarshalText(text []byte) error {
	return parseCivil(&n.Time, &n.Valid, text, civil.ParseTime)
}

const nullText = "null"

func scanCivil[T any](dst *T, valid *bool, src any, of func(time.Time) T) error {
	switch src := src.(type) {
	case nil:
		*dst, *valid = *new(T), false
	case time.Time:
		*dst, *valid = of(src), true
	default:
		return fmt.Errorf("mssql: cannot scan %T into a nullable %T", src, *dst)
	}
	return nil
}

func parseCivil[T any](dst *T, valid *bool, text []byte, parse func(string) (T, error)) (err error) {
	if string(text) == nullText {
		*dst, *valid = *new(T), false
		return nil
	}
	*dst, err = parse(string(text))
	*valid = err == nil
	return err
}

func valueOrNil[T any](v T, valid bool) driver.Value {
	if !valid {
		return nil
	}
	return v
}

func textOr[T fmt.Stringer](v T, valid bool, null string) string {
	if !valid {
		return null
	}
	return v.String()
}
