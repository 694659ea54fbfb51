package millrace

import (
	"database/sql"
	"encoding"
	"encoding/binary"
	"reflect"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// scanInto gives a value to a field that is a Scanner, or a pointer to one.
func scanInto(field reflect.Value, boxer *convert.Boxer, c *frame.Column, row int) error {
	if field.Kind() != reflect.Pointer {
		field = field.Addr()
	} else if c.IsNull(row) {
		return nil
	} else {
		field.Set(reflect.New(field.Type().Elem()))
	}
	return scanValue(field.Interface().(sql.Scanner), boxer, c, row)
}

func scanValue(scanner sql.Scanner, boxer *convert.Boxer, c *frame.Column, row int) error {
	value, err := boxer.Value(c, row)
	if err != nil {
		return err
	}
	return scanner.Scan(value)
}

// A scannerColumn is a column whose field is a Scanner.
//
// The two commonest spend most of their time on parsing text. They get the value that their
// Scan would make without that, and whatever is unusual still goes to Scan.
type scannerColumn struct {
	index     int
	inPlace   bool          // the Scanner lies in the row itself
	fields    []sql.Scanner // if so, those of the batch's rows, as far as they have been needed
	uuids     holder        // for google's UUID
	isDecimal bool          // it is shopspring's Decimal

	filled   bool // uuids has taken the present frame's values
	unpacked bool // the present frame's values are decimals, and none is NaN
	packed   [13]byte
}

func newScannerColumn(index int, m *member, row reflect.Type) scannerColumn {
	s := scannerColumn{index: index, inPlace: m.join == nil && m.typ.Kind() != reflect.Pointer}
	t := m.typ
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t.PkgPath() + "." + t.Name() {
	case "github.com/google/uuid.UUID":
		if m.join == nil {
			s.uuids = newHolder(row, m.typ, m.index)
		}
	case "github.com/shopspring/decimal.Decimal":
		s.isDecimal = s.inPlace && s.unpacksAsItScans(t)
	}
	return s
}

// unpacksAsItScans tries the version that the program has: early ones dropped zeros in Scan.
func (s *scannerColumn) unpacksAsItScans(t reflect.Type) bool {
	scanned := reflect.New(t).Interface().(sql.Scanner)
	unpacked, ok := reflect.New(t).Interface().(encoding.BinaryUnmarshaler)
	return ok && scanned.Scan("-12.50") == nil && unpacked.UnmarshalBinary(s.pack(-1250, 2)) == nil && reflect.DeepEqual(scanned, unpacked)
}

// pack returns a Decimal's binary form: its exponent, and a big.Int as gob has it.
func (s *scannerColumn) pack(unscaled int64, scale int) []byte {
	const gobVersion = 1
	packed := append(binary.BigEndian.AppendUint32(s.packed[:0], uint32(-scale)), gobVersion<<1|byte(uint64(unscaled)>>63))
	if unscaled == 0 {
		return packed
	}
	return binary.BigEndian.AppendUint64(packed, uint64(max(unscaled, -unscaled)))
}

// load prepares for a frame.
func (s *scannerColumn) load(rows slots.Rows, c *frame.Column, slabs *convert.Slabs) {
	s.filled, s.unpacked = false, s.isDecimal && c.Kind.IsDecimal() && c.NextExtended(0) < 0
	if s.uuids != nil && (c.Kind == frame.UUID || c.Kind.IsBytes()) {
		_, err := s.uuids.fill(rows, c, slabs)
		s.filled = err == nil
	}
}

// scan gives a value to a Scanner of fields.
func (s *scannerColumn) scan(boxer *convert.Boxer, c *frame.Column, row int) error {
	if s.unpacked && !c.IsNull(row) {
		if unscaled, ok := convert.Unscaled(c, row); ok {
			return s.fields[row].(encoding.BinaryUnmarshaler).UnmarshalBinary(s.pack(unscaled, c.Scale))
		}
	}
	return scanValue(s.fields[row], boxer, c, row)
}
