package differential

import (
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata"
)

// This file makes random values, about half of them at some edge, as text.

func oneOf[T any](r random, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r random) between(least, most int) int { return least + r.IntN(most-least+1) }
func (r random) oneIn(n int) bool            { return r.IntN(n) == 0 }

func (r random) integer(bits int, signed bool) string {
	all := uint64(math.MaxUint64) >> (64 - bits)
	n := oneOf(r, 0, 1, all, all>>1, (all>>1)+1, r.Uint64(), r.Uint64()>>r.IntN(64), r.Uint64N(300)) & all
	if signed {
		return fmt.Sprint(int64(n<<(64-bits)) >> (64 - bits))
	}
	return fmt.Sprint(n)
}

func (r random) digits(n int) string {
	digits := make([]byte, n)
	for i := range digits {
		digits[i] = '0' + byte(r.IntN(10))
	}
	return string(digits)
}

func (r random) decimal(precision, scale int) string {
	digits := oneOf(r, "0", "1", "1"+strings.Repeat("0", min(scale, precision-1)), strings.Repeat("9", precision), r.digits(precision), r.digits(r.between(1, precision)))
	value, _ := new(big.Rat).SetString(fmt.Sprintf("%s%se-%d", oneOf(r, "", "-"), digits, scale))
	return value.FloatString(scale)
}

func (r random) float(bits int) float64 {
	largest, least := math.MaxFloat64, math.SmallestNonzeroFloat64
	if bits == 32 {
		largest, least = math.MaxFloat32, math.SmallestNonzeroFloat32
	}
	return oneOf(r, -1.0, 1.0) * oneOf(r, 0, 1, 0.1, 1e15, 1e21, 1<<24+1, largest, least, float64(r.IntN(1e6))/100, r.Float64(), r.Float64()*math.Pow10(r.between(-30, 30)))
}

func (r random) floatText(bits int) string { return strconv.FormatFloat(r.float(bits), 'e', -1, bits) }

// text has at most the given number of characters, and may look like another type.
func (r random) text(most int, alphabet string) string {
	if s := oneOf(r, "", "0", "1", "true", "NULL", "-12", "+7", "1.50", "1e3", "0x1F", "1_0", " 5", "NaN", "-Inf", "2024-01-02", "18446744073709551615"); r.oneIn(3) && len(s) <= most {
		return s
	}
	letters := []rune(alphabet)
	s := make([]rune, oneOf(r, most, r.IntN(most+1), r.IntN(min(most, 12)+1)))
	for i := range s {
		s[i] = oneOf(r, letters...)
	}
	return string(s)
}

const (
	latin     = "abc XYZ019'\"\\?%_\n\r\t\x00\x1aéÿ€"
	worldwide = latin + "Жя世界\u2028\ufffd🙂𝄞"
)

func (r random) bytes(most int) []byte {
	b := make([]byte, oneOf(r, 0, most, r.IntN(most+1)))
	for i := range b {
		b[i] = oneOf(r, 0, '\'', '\\', '1', 0xfb, 0xfe, 0xff, byte(r.Uint32()))
	}
	return b
}

// moment is a time in UTC within the given years. Some fall in the hour that New York repeats, or
// just after the one that it skips, which is a named difference.
func (r random) moment(first, last int) time.Time {
	start, end := time.Date(first, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(last, 12, 31, 23, 59, 59, 999999999, time.UTC)
	some := time.Unix(start.Unix()+r.Int64N(end.Unix()-start.Unix()), r.Int64N(1e9)).UTC()
	if some.Hour() == 2 {
		some = some.Add(time.Hour)
	}
	return oneOf(r, start, end, some, some, some.Truncate(time.Second), some.Truncate(time.Minute), some.Truncate(24*time.Hour),
		time.Date(2024, 2, 29, 12, 0, 0, 1e8, time.UTC), time.Date(2024, 3, 10, 3, 0, 0, 0, time.UTC), time.Date(2024, 11, 3, 1, 30, 0, 0, time.UTC))
}

// places is the layout of a second's fraction.
func places(scale int) string { return strings.TrimSuffix("."+strings.Repeat("0", scale), ".") }

// argument is a value of a type that both drivers take, or that both refuse. Its times are multiples of finest.
func (r random) argument(finest time.Duration) any {
	signed, _ := strconv.ParseInt(r.integer(64, true), 10, 64)
	text := r.text(oneOf(r, 20, 300, 5000), worldwide)
	moment := r.moment(1000, 9998).Truncate(finest).In(oneOf(r, time.UTC, time.FixedZone("", -(9*60+30)*60)))
	return oneOf[any](r,
		nil, signed, int(signed), int32(signed), int16(signed), uint8(signed), uint16(signed), uint32(signed), uint64(signed)>>1,
		r.float(64), float32(r.float(32)), r.oneIn(2), text, text, r.bytes(oneOf(r, 20, 9000)), []byte(nil), moment, moment,
		label(text), count(signed), blob(r.bytes(9)), truth(r.oneIn(2)), time.Duration(signed),
		&signed, &text, &moment, (*string)(nil), (*sql.NullString)(nil),
		sql.NullString{String: text, Valid: r.oneIn(2)}, sql.NullInt64{Int64: signed, Valid: r.oneIn(2)}, sql.NullInt32{Int32: int32(signed), Valid: r.oneIn(2)},
		sql.NullFloat64{Float64: r.float(64), Valid: r.oneIn(2)}, sql.NullBool{Bool: true, Valid: r.oneIn(2)}, sql.NullTime{Time: moment, Valid: r.oneIn(2)},
		sql.Null[string]{V: text, Valid: r.oneIn(2)}, struct{}{}, []int{1}, complex(1, 1),
	)
}
