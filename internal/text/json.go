package text

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
)

// JSONFloats yields where a document has a number that is no 64-bit integer, without its sign.
func JSONFloats(document []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; at < len(document); at++ {
			switch b := document[at]; {
			case b == '"':
				at = closingQuote(document, at)
			case b >= '0' && b <= '9':
				start := at
				for at < len(document) && isInNumber(document[at]) {
					at++
				}
				v, isInteger := ParseUint(document[start:at])
				if tooLow := v > 1<<63 && start > 0 && document[start-1] == '-'; (!isInteger || tooLow) && !yield(start, at) {
					return
				}
			}
		}
	}
}

// closingQuote returns where the string that opens at document[at] ends, or the document's length.
func closingQuote(document []byte, at int) int {
	for at++; at < len(document) && document[at] != '"'; at++ {
		if document[at] == '\\' {
			at++
		}
	}
	return min(at, len(document))
}

// RepeatedKey returns a key that one of a document's objects has twice, with its quotes, or nil.
func RepeatedKey(document []byte) []byte {
	var keyRoom [32][]byte
	var startRoom [8]int
	keys, starts, last := keyRoom[:0], startRoom[:0], []byte(nil) // of the objects that are open
	for at := 0; at < len(document); at++ {
		switch b := document[at]; {
		case b == '"':
			end := closingQuote(document, at)
			last, at = document[at:min(end+1, len(document))], end
		case b == '{':
			starts = append(starts, len(keys))
		case b == ':':
			keys = append(keys, unescaped(last))
		case b == '}' && len(starts) > 0:
			start := starts[len(starts)-1]
			slices.SortFunc(keys[start:], bytes.Compare)
			for i := start + 1; i < len(keys); i++ {
				if bytes.Equal(keys[i-1], keys[i]) {
					return keys[i]
				}
			}
			keys, starts = keys[:start], starts[:len(starts)-1]
		}
	}
	return nil
}

// unescaped gives a quoted string one spelling.
func unescaped(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted
	}
	var s string
	if json.Unmarshal(quoted, &s) != nil {
		return quoted
	}
	return []byte(`"` + s + `"`)
}

func isInNumber(b byte) bool {
	return b >= '0' && b <= '9' || b == '.' || b == 'e' || b == 'E' || b == '+' || b == '-'
}

// RoundedInJSON returns a document's first number that neither an integer nor a float keeps, or nil.
// Some programs spell every float in 17 digits, so that 0.10000000000000001 counts as kept.
func RoundedInJSON(document []byte) []byte {
	const alwaysKept, alwaysEnough = 15, 17
	var given, kept [32]byte
	for start, end := range JSONFloats(document) {
		number := document[start:end]
		if len(number) <= alwaysKept && !bytes.ContainsAny(number, "eE") {
			continue
		}
		v, err := strconv.ParseFloat(string(number), 64)
		digits := significant(append(given[:0], number...))
		spells := func(places int) bool {
			return bytes.Equal(digits, significant(strconv.AppendFloat(kept[:0], v, 'e', places, 64)))
		}
		if err == nil && !spells(-1) && !spells(alwaysEnough-1) {
			return number
		}
	}
	return nil
}

// significant overwrites a number with its digits, but for the zeros around them.
func significant(number []byte) []byte {
	if at := bytes.IndexAny(number, "eE"); at >= 0 {
		number = number[:at]
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	return bytes.Trim(append(whole, fraction...), "0")
}
