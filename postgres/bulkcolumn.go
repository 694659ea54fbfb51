package postgres

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/postgres/pgrow"
)

// column says how values of a type go into t. Its checks are for what the server would
// change without a word, or refuse without naming the row. NULLs are left to it, as a trigger may fill them.
func (t target) column(from frame.Type, mode convert.Mode) driverkit.Column {
	column := driverkit.Column{Field: frame.Field{Name: t.Name, Type: t.Type()}, Ignored: t.isGenerated, IsArray: t.isArray, IsCounter: t.isCounter}
	isGoValue, isAnything := mode != convert.Exact, from.Kind == frame.Variant
	switch {
	case t.element != nil:
		column.Admit = t.admitArrays(from, mode)
	case from.IsJSON() && (t.isRange || strings.HasSuffix(column.SQLType, "MULTIRANGE")):
		column.Refuse(refuseObjects)
	case from.Kind == frame.String && from.SQLType == "MONEY" && (column.Kind.IsNumber() || t.OID == pgtype.NumericOID):
		column.Refuse(func(*frame.Column, int) error { return errMoney })
	case t.OID == pgtype.IntervalOID && !from.Kind.IsBytes():
		column.Admit = eachVariant(t.admitDurations(mode))
	case (t.OID == pgtype.BitOID || t.OID == pgtype.VarbitOID) && !from.Kind.IsBytes():
		column.Admit = eachVariant(t.admitBits())
	case isGoValue && column.Kind.IsTemporal() && column.Kind != frame.Timestamp:
		column.Admit = eachVariant(admitWallClocks())
	case isGoValue && t.OID == pgtype.TimetzOID:
		column.Admit = eachVariant(t.admitClocksInUTC())
	case isGoValue && addressTypes[t.OID] != nil:
		column.Admit = eachVariant(t.admitAddresses())
	case isGoValue && column.Kind.IsBytes() && (isAnything || from.Kind != frame.Bytes && (from.Kind != frame.String || column.Kind == frame.Bytes)):
		column.Refuse(t.disagreement)
	}
	if isGoValue && (isAnything || from.Kind == frame.Float32) && (t.OID == pgtype.NumericOID || pgrow.IsText(t.OID) && !column.IsJSON()) {
		column.Admit = widening(column.Admit)
	}
	switch {
	case column.Kind == frame.String:
		column.Check = checkingText(t.silentChange(from, mode), t.harmlessBytes())
	case convert.HoldsZeroDates(column.Type):
		column.Check = refuseZeroDates
	}
	return column
}

var errMoney = errors.New("money is spelled as the source's locale has it; cast it in a query, as in price::numeric")

// refuseObjects is for a multirange, which would take {} for an empty one.
func refuseObjects(values *frame.Column, row int) error {
	if bytes.HasPrefix(bytes.TrimSpace(values.Bytes(row)), []byte("{")) {
		return errors.New("the value is a JSON object, and the column takes ranges")
	}
	return nil
}

// An admit is a [driverkit.Column]'s.
type admit = func(source *frame.Column) (values *frame.Column, row int, err error)

// eachVariant shows a Variant's values to plain one at a time, under their own types.
func eachVariant(plain admit) admit {
	var admitted, one frame.Column
	return func(source *frame.Column) (*frame.Column, int, error) {
		if source.Kind != frame.Variant {
			return plain(source)
		}
		admitted.SetField(source.Field)
		for row := range source.Len() {
			source.Variant(&one, row)
			value, _, err := plain(&one)
			if err != nil {
				return source, row, err
			}
			admitted.AppendVariant(value, 0)
		}
		return &admitted, 0, nil
	}
}

func (t target) admitDurations(mode convert.Mode) admit {
	var cut frame.Column
	return func(source *frame.Column) (*frame.Column, int, error) {
		if source.Kind.IsBytes() {
			return source, 0, nil
		}
		cut.SetField(frame.Field{Type: frame.Type{Kind: frame.Duration, Scale: t.Seconds()}})
		row, err := convert.Cast(&cut, source, mode)
		if err != nil && !source.Kind.IsTemporal() {
			err = fmt.Errorf("%s has no unit that an interval could go by; give a time.Duration, or text such as '3 days'", source.AppendText(nil, row))
		}
		return &cut, row, err
	}
}

// admitBits spells numbers in binary. Their decimal digits would be taken for bits.
func (t target) admitBits() admit {
	var numbers, spelled frame.Column
	return func(source *frame.Column) (*frame.Column, int, error) {
		if source.Kind.IsBytes() {
			return source, 0, nil
		}
		width := source.Precision
		if t.OID == pgtype.BitOID {
			width = int(t.Modifier)
		}
		numbers.SetField(frame.Field{Type: frame.Type{Kind: frame.Uint64}})
		spelled.SetField(frame.Field{Type: frame.Type{Kind: frame.String}})
		refused, err := convert.Cast(&numbers, source, convert.Exact)
		offsets, data := spelled.Buffers()
		for row, bits := range frame.Values[uint64](&numbers) {
			if numbers.IsNull(row) {
				spelled.SetNull(row)
			} else {
				var room [64]byte
				digits := strconv.AppendUint(room[:0], bits, 2)
				for range width - len(digits) {
					data = append(data, '0')
				}
				data = append(data, digits...)
			}
			offsets = append(offsets, int32(len(data)))
		}
		spelled.SetBuffers(offsets, data)
		return &spelled, refused, err
	}
}

func refuseZeroDates(column *frame.Column, from int) (int, error) {
	if row := convert.NextZeroDate(column, from); row >= 0 {
		return row, fmt.Errorf("%s %s; give NULL in its place", column.AppendText(nil, row), convert.NotADay)
	}
	return 0, nil
}

var errNUL = errors.New("the text has a NUL, which PostgreSQL cannot store; remove it, or make the column a bytea")

// harmlessBytes returns the length up to which no text needs the check of silentChange.
func (t target) harmlessBytes() int {
	if t.OID == pgtype.VarcharOID {
		return t.Length()
	}
	return 0
}

// checkingText refuses a NUL, and what check, which may be nil, does among the values of more than harmless bytes.
func checkingText(check func(value []byte) error, harmless int) func(*frame.Column, int) (int, error) {
	return func(column *frame.Column, from int) (int, error) {
		offsets, data := column.Buffers()
		hasNUL := bytes.IndexByte(data[offsets[from]:], 0) >= 0
		for row := from; row < len(offsets)-1 && (hasNUL || check != nil); row++ {
			if value := data[offsets[row]:offsets[row+1]]; hasNUL && bytes.IndexByte(value, 0) >= 0 {
				return row, errNUL
			} else if check != nil && len(value) > harmless {
				if err := check(value); err != nil {
					return row, err
				}
			}
		}
		return 0, nil
	}
}

// respell fills spelled with a text for each of source's values that is not NULL, up to the first that spell refuses.
func respell(spelled, source *frame.Column, spell func(dst []byte, row int) ([]byte, error)) (_ *frame.Column, row int, err error) {
	spelled.SetField(frame.Field{Type: frame.Type{Kind: frame.String}})
	for row := range source.Len() {
		if source.IsNull(row) {
			spelled.AppendNull()
			continue
		}
		offsets, data := spelled.Buffers()
		if data, err = spell(data, row); err != nil {
			return spelled, row, err
		}
		spelled.SetBuffers(append(offsets, int32(len(data))), data)
	}
	return spelled, 0, nil
}
