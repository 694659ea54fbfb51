package postgres

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/postgres/pgrow"
	"github.com/millrace/millrace/internal/text"
)

// This file has Insert store a Go value as pgx sends it for an argument, or refuse it.

// admitWallClocks takes a Go time, or its text, as its own clock shows it, as an argument is taken. A cast would go by UTC's.
func admitWallClocks() admit {
	var admitted frame.Column
	return func(source *frame.Column) (*frame.Column, int, error) {
		if source.Kind == frame.String {
			return respell(&admitted, source, func(dst []byte, row int) ([]byte, error) {
				clock, _, _ := text.CutOffset(source.Bytes(row))
				return append(dst, clock...), nil
			})
		}
		if source.Kind != frame.DateTimeOffset {
			return source, 0, nil
		}
		admitted.SetField(frame.Field{Type: frame.Type{Kind: frame.DateTime, Scale: source.Scale}})
		perMinute, ticks := 60*source.TicksPerSecond(), frame.Extend[int64](&admitted, source.Len())
		for row, v := range frame.Values[frame.Zoned](source) {
			ticks[row] = v.Ticks + int64(v.Minutes)*perMinute
		}
		for row := source.NextNull(0); row >= 0; row = source.NextNull(row + 1) {
			admitted.SetNull(row)
		}
		return &admitted, 0, nil
	}
}

// disagreement refuses a Go value that a column of text or bytes would store in another form than an argument has.
func (t target) disagreement(values *frame.Column, row int) error {
	isJSON := t.OID == pgtype.JSONOID || t.OID == pgtype.JSONBOID
	switch kind := values.Kind; {
	case t.OID == pgtype.ByteaOID && kind == frame.String && bytes.IndexByte(values.Bytes(row), '\\') >= 0:
		return driverkit.Disagreement("a string with a backslash", "a bytea's escaped form", "make it a []byte")
	case kind.IsTemporal() && (pgrow.IsText(t.OID) || isJSON || t.OID == pgtype.ByteaOID):
		return driverkit.Disagreement("a time or a duration", "spelled as Go spells it", "format it yourself, or give the column a type of time")
	case kind == frame.Bool && isJSON:
		return driverkit.Disagreement("a bool", "true or false", "give the document as a string")
	}
	return nil
}

// widening gives a float32 the digits of a float64, before next, which may be nil, sees it.
func widening(next admit) admit {
	var wide frame.Column
	widen := eachVariant(func(source *frame.Column) (*frame.Column, int, error) {
		if source.Kind != frame.Float32 {
			return source, 0, nil
		}
		wide.SetField(frame.Field{Type: frame.Type{Kind: frame.Float64}})
		row, err := convert.Cast(&wide, source, convert.Exact)
		return &wide, row, err
	})
	return func(source *frame.Column) (*frame.Column, int, error) {
		values, row, err := widen(source)
		if err != nil || next == nil {
			return values, row, err
		}
		return next(values)
	}
}

// admitClocksInUTC is for a timetz.
func (t target) admitClocksInUTC() admit {
	var clocks, spelled frame.Column
	return func(source *frame.Column) (*frame.Column, int, error) {
		if source.Kind != frame.DateTimeOffset {
			return source, 0, nil
		}
		clocks.SetField(frame.Field{Type: frame.Type{Kind: frame.Time, Scale: t.Seconds()}})
		if row, err := convert.Cast(&clocks, source, convert.CutTimes); err != nil {
			return source, row, err
		}
		return respell(&spelled, source, func(dst []byte, row int) ([]byte, error) { return append(clocks.AppendText(dst, row), "+00"...), nil })
	}
}

var addressTypes = map[uint32]reflect.Type{
	pgtype.InetOID: reflect.TypeFor[net.IP](), pgtype.CIDROID: reflect.TypeFor[net.IP](),
	pgtype.MacaddrOID: reflect.TypeFor[net.HardwareAddr](), pgtype.Macaddr8OID: reflect.TypeFor[net.HardwareAddr](),
}

// admitAddresses spells the bytes of package net's addresses. Any other bytes are text already.
func (t target) admitAddresses() admit {
	var spelled frame.Column
	own := addressTypes[t.OID]
	mayBeText := func(seen reflect.Type) bool {
		return pointee(seen) != own && (kindOf(seen) == frame.Bytes || convert.IsValuer(seen))
	}
	return func(source *frame.Column) (*frame.Column, int, error) {
		if source.Kind != frame.Bytes || slices.ContainsFunc(t.goTypes(), mayBeText) {
			return source, 0, nil
		}
		return respell(&spelled, source, func(dst []byte, row int) ([]byte, error) {
			switch value := source.Bytes(row); {
			case own == reflect.TypeFor[net.HardwareAddr]():
				return append(dst, net.HardwareAddr(value).String()...), nil
			case len(value) == net.IPv6len && net.IP(value).To4() != nil:
				return dst, driverkit.Disagreement("an IPv4 address in 16 bytes", "an IPv6 address", "call its To4, or use a netip.Addr")
			default:
				return net.IP(value).AppendText(dst)
			}
		})
	}
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// kindOf returns String for a type whose text says all about its values.
func kindOf(t reflect.Type) frame.Kind {
	switch t = pointee(t); {
	case t.Kind() == reflect.Slice:
		return frame.Bytes
	case t.Kind() == reflect.Bool:
		return frame.Bool
	case t.Kind() == reflect.Float32:
		return frame.Float32
	case t.Kind() == reflect.Float64:
		return frame.Float64
	case t == reflect.TypeFor[time.Duration]():
		return frame.Duration
	case t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return frame.DateTimeOffset
	}
	return frame.String
}

// checkGoTypes refuses a type that pgx spells otherwise than its kind, as by one of its methods.
func (t *target) checkGoTypes() error {
	if t.goTypes == nil {
		return nil
	}
	isArray, oid := t.element != nil, t.OID
	if isArray {
		oid = t.element.OID
	}
	isJSON := oid == pgtype.JSONOID || oid == pgtype.JSONBOID
	isText := !isJSON && (pgrow.IsText(oid) || oid == pgtype.ByteaOID || isArray && oid >= firstOwnType)
	for _, seen := range t.goTypes() {
		var asArgument string
		switch plain, kind := pointee(seen), kindOf(seen); {
		case isJSON && plain == reflect.TypeFor[sql.Null[float32]]():
			asArgument = "a float64"
		case isArray && isText && (kind == frame.Bool || kind == frame.Float32):
			asArgument = "spelled otherwise in an array of text"
		case isArray && kind == frame.Bytes && (t.element.Type().Kind.IsNumber() || oid == pgtype.NumericOID):
			asArgument = "an array of numbers"
		case oid == pgtype.XMLOID && convert.IsOnlyText(plain):
			asArgument = "what xml.Marshal returns"
		case plain.Kind() == reflect.Slice, plain.Kind() == reflect.Struct, convert.IsValuer(seen), convert.IsStandardUUID(plain), convert.IsOnlyText(plain):
		case isJSON && seen.Implements(reflect.TypeFor[json.Marshaler]()):
			asArgument = "what its MarshalJSON returns"
		case isText && plain.Kind() != reflect.String && seen.Implements(reflect.TypeFor[fmt.Stringer]()):
			asArgument = "what its String returns"
		}
		if asArgument != "" {
			return fmt.Errorf("postgres: column %q: %w", t.Name, driverkit.Disagreement("a "+seen.String(), asArgument, "make it a string, or give its type a Value method"))
		}
	}
	return nil
}
