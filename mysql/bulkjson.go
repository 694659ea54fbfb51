package mysql

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// refuseChangedJSON is for MySQL's JSON, which makes a float of each number that is no integer,
// and keeps one of two equal keys.
func refuseChangedJSON(column *frame.Column, from int) (int, error) {
	for row := from; row < column.Len(); row++ {
		if number := text.RoundedInJSON(column.Bytes(row)); number != nil {
			return row, fmt.Errorf("MySQL's JSON would round the number %.80s; make it a string, or the column a LONGTEXT", number)
		}
		if key := text.RepeatedKey(column.Bytes(row)); key != nil {
			return row, fmt.Errorf("an object has the key %.80s twice, and MySQL's JSON would keep one; remove the other, or make the column a LONGTEXT", key)
		}
	}
	return 0, nil
}

// misreadsJSON reports whether the server reads a float in JSON as MySQL 8 does: it makes a
// float of the digits and then scales that, which rounds twice and so misses one value in ten.
func (c *conn) misreadsJSON() bool {
	read, err := c.askRow("SELECT CONCAT(CAST('99.95161632266823' AS JSON)) LIMIT 1")
	return err == nil && read[0] == "99.95161632266824"
}

// appendRespelled appends a document with its floats spelled so that such a server reads each exactly.
func appendRespelled(dst, document []byte) []byte {
	const alwaysExact = 15
	copied := 0
	for start, end := range text.JSONFloats(document) {
		number := document[start:end]
		if len(number) <= alwaysExact && !bytes.ContainsAny(number, "eE") {
			continue
		}
		v, err := strconv.ParseFloat(string(number), 64)
		if err != nil || v == 0 || !isJSONNumber(number) { // the server has the last word on what is valid
			continue
		}
		if digits, zeros, exponent := exactSpelling(v); digits > 0 {
			dst, copied = strconv.AppendUint(append(dst, document[copied:start]...), digits, 10), end
			for range zeros {
				dst = append(dst, '0')
			}
			dst = strconv.AppendInt(append(dst, 'e'), int64(exponent), 10)
		}
	}
	return append(dst, document[copied:]...)
}

// isJSONNumber tells of a float that Go has read.
func isJSONNumber(number []byte) bool {
	isDigit := func(at int) bool { return at < len(number) && number[at] >= '0' && number[at] <= '9' }
	point := slices.Index(number, '.')
	return (number[0] != '0' || !isDigit(1)) && (point < 0 || isDigit(point+1))
}

const largestPower = 308

// Unlike math.Pow10's, these are the nearest floats, as the server's are.
var powersOfTen = sync.OnceValue(func() (powers [largestPower + 1]float64) {
	for i := range powers {
		powers[i], _ = strconv.ParseFloat("1e"+strconv.Itoa(i), 64)
	}
	return powers
})

func scaled(v float64, exponent int) float64 {
	switch {
	case exponent < -largestPower:
		return scaled(scaled(v, -largestPower), exponent+largestPower)
	case exponent > largestPower:
		return scaled(scaled(v, largestPower), exponent-largestPower)
	case exponent < 0:
		return v / powersOfTen()[-exponent]
	}
	return v * powersOfTen()[exponent]
}

// exactSpelling finds digits, zeros after them and an exponent from which the server's arithmetic gives v.
// The server holds 19 digits in an integer, and multiplies by ten for each that overflows it.
func exactSpelling(v float64) (digits uint64, zeros, exponent int) {
	const fewestDigits, mostDigits, mostZeros, neighbours = 17, 19, 200, 3
	first := int(math.Floor(math.Log10(v)))
	for length := fewestDigits; length <= mostDigits+mostZeros; length++ {
		zeros, exponent = max(length-mostDigits, 0), first+1-length
		near := math.Float64bits(scaled(v, -exponent-zeros))
		for bits := near - neighbours; bits <= near+neighbours; bits++ {
			digits = uint64(math.Float64frombits(bits))
			whole, left := digits, zeros
			if left > 0 && whole <= math.MaxUint64/10 {
				whole, left = whole*10, left-1
			}
			read := float64(whole)
			for range left {
				read *= 10
			}
			if scaled(read, exponent) == v {
				return digits, zeros, exponent
			}
		}
	}
	return 0, 0, 0
}
