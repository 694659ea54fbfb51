package text

import (
	"math/bits"

	"github.com/millrace/millrace/internal/calendar"
)

// The functions here give text in words, the first character in the lowest byte, for
// encoders to store as they frame it. All are small enough to inline: a loop that calls
// nothing keeps its variables in registers.

const asciiZeros = 0x3030303030303030

var fourDigits = func() (table [10000]uint32) {
	for v := range uint32(len(table)) {
		table[v] = v/1000 | v/100%10<<8 | v/10%10<<16 | v%10<<24 | asciiZeros>>32
	}
	return table
}()

// FourDigits returns the text of v, which is below 1e4, with zeros before it.
func FourDigits(v uint32) uint32 { return fourDigits[v] }

// EightDigits returns the text of v, which is below 1e8, with zeros before it.
func EightDigits(v uint32) uint64 {
	high := v / 10000
	return uint64(fourDigits[high]) | uint64(fourDigits[v-high*10000])<<32
}

// ComputedDigits is EightDigits without its table, which a decoder's rows would keep out of the cache.
func ComputedDigits(v uint32) uint64 {
	fours := uint64(v/10000) | uint64(v%10000)<<32
	hundreds := fours * 10486 >> 20 & 0x7f0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-10*tens)<<8 | asciiZeros
}

// Unpadded takes the leading zeros off eight digits, and returns how many are left: one at least.
func Unpadded(digits uint64) (word uint64, n int) {
	skip := uint(bits.TrailingZeros64(digits^asciiZeros|1<<56)) & 56
	return digits >> skip, int(8 - skip/8)
}

// NotDigits reports whether any byte is above 9.
func NotDigits(word uint64) bool { return (word+0x7676767676767676|word)&0x8080808080808080 != 0 }

// JoinDigits reads eight bytes as decimal digits, the first lowest.
func JoinDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// A Point is the place of a decimal point among eight digits.
type Point struct{ units, point, places uint64 }

// PointAt returns the point that has scale digits after it, from 1 to 7.
func PointAt(scale int) Point {
	units := uint64(1) << (uint(7-scale) * 8 & 56)
	return Point{units, '.' * units, -(units << 8)}
}

// Insert puts the point in eight digits and takes off their leading zeros. Of the n
// characters, it returns the first apart from the rest. It works within a register, as a
// store whose address waited for the digits would hold up the loads of the rows after it.
func (p Point) Insert(digits uint64) (first byte, rest uint64, n int) {
	skip := uint(bits.TrailingZeros64(digits^asciiZeros|p.units)) & 56
	return byte(digits >> skip), (digits&^p.places>>8 | p.point | digits&p.places) >> skip, int(9 - skip/8)
}

// Clock returns 15:04:05 for less than 100 hours.
func Clock(seconds uint32) uint64 {
	return EightDigits(seconds/3600*1e6+seconds/60%60*1e3+seconds%60) | ':'<<16 | ':'<<40 // over two digits that are zero
}

// Micros returns a point and six places for less than a second.
func Micros(nanos uint32) uint64 { return EightDigits(nanos/1e3)>>8&^0xff | '.' }

// A Day is a day of any year.
type Day struct {
	Text        uint64 // -01-02
	MonthAndDay uint16 // the month in the low byte
	firstYear   uint32 // 1900, or 1901 for January and February
}

// marchDays has each day of a year that starts on March 1st.
var marchDays = func() (days [366]Day) {
	for i := range days {
		year, month, day := calendar.Civil(calendar.Days(1903, 3, 1) + int32(i))
		spelled := uint64(fourDigits[month]>>16)<<8 | uint64(fourDigits[day]>>16)<<32 | '-' | '-'<<24
		days[i] = Day{spelled, uint16(month | day<<8), uint32(year - 3)}
	}
	return days
}()

// TabledDate splits a date column's value, if it is from 1900-03-01 to 2100-02-28,
// where every fourth year is a leap year.
func TabledDate(date int32) (year uint32, day *Day, ok bool) {
	const firstDay, tabledDays = -25508, 73049
	days := uint32(date - firstDay)
	quarters := 4*days + 3
	year = quarters / 1461
	day = &marchDays[(quarters-year*1461)/4]
	return year + day.firstYear, day, days < tabledDays
}
