package postgres

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/postgres/pgrow"
	"github.com/millrace/millrace/internal/sqltext"
	"github.com/millrace/millrace/internal/text"
)

// silentChange returns a check for the text that the server would cut or round to fit t, or nil if there is none.
func (t target) silentChange(from frame.Type, mode convert.Mode) func(value []byte) error {
	switch {
	case t.element != nil:
		return eachElement(t.delimiter, t.element.silentChange(frame.Type{SQLType: strings.TrimPrefix(from.SQLType, "_")}, mode))
	case t.fields != nil:
		return t.eachField(mode)
	case t.isUncast && t.OID == pgtype.DateOID:
		return guessesDate(dateExample, "")
	case t.isUncast && t.OID == pgtype.TimestampOID:
		return both(guessesDate(timestampExample, clockPattern), t.roundsTime())
	case t.isUncast && t.OID == pgtype.TimestamptzOID:
		return both(guessesDate(instantExample, instantPattern), t.roundsTime())
	}
	switch t.OID {
	case pgtype.VarcharOID:
		return cutsSpaces(t.Length())
	case pgtype.NameOID:
		return func(value []byte) error { return sqltext.CheckPostgreSQLName(string(value)) }
	case pgtype.QCharOID:
		return refusing("is more than the one byte of a \"char\"", func(value []byte) bool { return len(value) > 1 && (len(value) != 4 || value[0] != '\\') })
	case pgtype.NumericOID:
		if _, places, ok := t.Digits(); ok {
			return roundsNumber(places)
		}
	case pgrow.MoneyOID:
		const cents = 2
		return roundsNumber(cents)
	case pgtype.TimeOID, pgtype.TimetzOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.IntervalOID:
		return t.roundsTime()
	case pgtype.DaterangeOID, pgtype.DatemultirangeOID:
		return guessesBounds(dateExample, "")
	case pgtype.TsrangeOID, pgtype.TsmultirangeOID:
		return guessesBounds(timestampExample, clockPattern)
	case pgtype.TstzrangeOID, pgtype.TstzmultirangeOID:
		return guessesBounds(instantExample, instantPattern)
	case pgtype.JSONBOID:
		if from.SQLType != "JSONB" && mode == convert.Exact {
			return dropsKey
		}
	}
	return nil
}

// eachElement leaves it to the server to refuse what is no array.
func eachElement(delimiter byte, check func([]byte) error) func([]byte) error {
	if check == nil {
		return nil
	}
	var readers [text.MostDimensions]text.ArrayReader
	var within func(array []byte, depth int) error
	within = func(array []byte, depth int) (err error) {
		readers[depth].Delimiter = delimiter
		readers[depth].Each(array, func(e text.Element) {
			switch {
			case err != nil || e.IsNull:
			case !e.IsArray:
				err = check(e.Text)
			case depth+1 < text.MostDimensions:
				err = within(e.Text, depth+1)
			}
		})
		return err
	}
	return func(array []byte) error { return within(bytes.TrimSpace(array), 0) }
}

func refusing(why string, bad func([]byte) bool) func([]byte) error {
	return func(value []byte) error {
		if bad(value) {
			return fmt.Errorf("%.80q %s; mend the value, or give the column a type that holds it", value, why)
		}
		return nil
	}
}

// cutsSpaces is for a varchar, which refuses any other excess.
func cutsSpaces(length int) func([]byte) error {
	if length == 0 {
		return nil
	}
	why := fmt.Sprintf("is longer than the column's %d characters", length)
	return refusing(why, func(value []byte) bool { return len(value) > length && utf8.RuneCount(value) > length })
}

// roundsNumber leaves it to the server to refuse what is no number.
func roundsNumber(places int) func([]byte) error {
	return refusing(fmt.Sprintf("would be rounded to a scale of %d", places), func(value []byte) bool {
		digits, exponent := bytes.TrimLeft(bytes.TrimSpace(value), "+-$"), int64(0)
		if e := bytes.IndexAny(digits, "eE"); e >= 0 {
			exponent, _ = text.ParseInt(digits[e+1:])
			digits = digits[:e]
		}
		point, last := bytes.IndexByte(digits, '.'), bytes.LastIndexAny(digits, "123456789")
		if point < 0 {
			point = len(digits)
		}
		if last < point {
			point--
		}
		return last >= 0 && len(bytes.Trim(digits[point:], ".0123456789")) == 0 && int64(last-point)-exponent > int64(places)
	})
}

// roundsTime knows an interval's fields as the server spells them by default.
func (t target) roundsTime() func([]byte) error {
	const month, day, hour, minute, second = 1 << 1, 1 << 3, 1 << 10, 1 << 11, 1 << 12
	places, finer := t.Seconds(), ""
	switch fields := t.Modifier >> 16; {
	case t.OID != pgtype.IntervalOID || fields&second != 0:
	case fields&minute != 0:
		finer = `:\d\d:[0.]*[1-9]`
	case fields&hour != 0:
		finer = `:[0:.]*[1-9]`
	case fields&day != 0:
		finer = `[1-9]\d*:|:[0:.]*[1-9]`
	case fields&month != 0:
		finer = `[1-9]\d*:|:[0:.]*[1-9]|day`
	default:
		finer = `[1-9]\d*:|:[0:.]*[1-9]|day|mon`
	}
	if finer != "" {
		return refusing("is finer than the fields that the column's interval keeps", regexp.MustCompile(finer).Match)
	}
	return refusing(fmt.Sprintf("has more than %d decimal places of a second", places), func(value []byte) bool {
		point := bytes.LastIndexByte(value, '.')
		if point < 3 || value[point-3] != ':' {
			return false
		}
		fraction := value[point+1:]
		fraction = fraction[:len(fraction)-len(bytes.TrimLeft(fraction, "0123456789"))]
		return len(bytes.TrimRight(fraction, "0")) > places
	})
}

const (
	clockPattern   = `([ T]\d\d?:\d\d(:\d\d(\.\d{1,6}0*)?)?)?`
	instantPattern = clockPattern + `( ?(Z|UTC|[+-][\d:]+))?`

	dateExample, timestampExample, instantExample = "2006-01-02", "2006-01-02 15:04:05", "2006-01-02 15:04:05+00"
)

// guessesDate is for a value that no cast reads before the server, which would go by its DateStyle.
func guessesDate(example, afterDate string) func([]byte) error {
	plain := regexp.MustCompile(`(?i)^\s*([+-]?infinity|\d{4,}-\d\d-\d\d` + afterDate + `( BC)?)\s*$`)
	return refusing("is not written like "+example, func(value []byte) bool { return !plain.Match(value) })
}

func both(first, second func([]byte) error) func([]byte) error {
	return func(value []byte) error { return cmp.Or(first(value), second(value)) }
}

// guessesBounds is for ranges, whose bounds the server would read by its DateStyle, and cut to their type.
func guessesBounds(example, afterDate string) func([]byte) error {
	plain := regexp.MustCompile(`(?i)^([][(){},"\s]|empty|[+-]?infinity|\d{4,}-\d\d-\d\d` + afterDate + `( BC)?)*$`)
	return refusing("has a bound that is not written like "+example, func(value []byte) bool { return !plain.Match(value) })
}

func dropsKey(document []byte) error {
	if key := text.RepeatedKey(document); key != nil {
		return fmt.Errorf("an object has the key %.80s twice, and jsonb would keep one; remove the other, or make the column a json", key)
	}
	return nil
}
