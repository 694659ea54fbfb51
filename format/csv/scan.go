package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/millrace/millrace/format/internal/cells"
)

// A scanner cuts text into records.
type scanner struct {
	delimiter byte
	spaced    bool // spaces after a delimiter are not part of the value
	unquoted  bool // a quote is a character like any other
	backslash bool // a backslash escapes the next byte
	postgres  bool // as COPY has it, and not LOAD DATA
	lineEnd   byte // that lines are counted by
	crlf      bool // with backslash, a carriage return before a line feed is no part of the value

	record  []cells.Cell
	escaped bool // a cell still has doubled quotes or backslashes
	lines   int  // that the record takes
}

var (
	errIncomplete = errors.New("the record goes on past the text at hand")
	errUnclosed   = errors.New("a quote is never closed; the file may have been cut short")
	errAfterQuote = errors.New(`text follows a closing quote; write a quote within quotes as ""`)
	errTooWide    = errors.New("the row has more than 16384 fields")
)

// syntaxRemedies names the options under which text that failed to scan might be whole.
func syntaxRemedies(err error, text []byte) []string {
	if err != errUnclosed && err != errAfterQuote {
		return nil
	}
	if line, _, _ := bytes.Cut(text, []byte{'\n'}); bytes.Contains(line, []byte(`\"`)) {
		return []string{"escape backslash", "quote none"}
	}
	return []string{"quote none"}
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// scan reads the record at data[at] and returns where the next one starts. It
// leaves data as it is. Line feeds follow data, as they do an input's.
func (s *scanner) scan(data []byte, at int, eof bool) (next int, err error) {
	if s.backslash {
		return s.scanEscaped(data, at, eof)
	}
	padded := data[:len(data)+cells.Padding]
	delimiter := s.delimiter
	pattern := uint64(delimiter) * lowBits
	s.record, s.escaped, s.lines = s.record[:0], false, 1
	for ; len(s.record) < cells.MaxColumns; at++ {
		for s.spaced && padded[at] == ' ' {
			at++
		}
		start := at
		if padded[at] == '"' && !s.unquoted {
			if at, err = s.scanQuoted(data, at, eof); err != nil {
				return 0, err
			}
		} else {
			for ; ; at += 8 {
				// The lowest bit set marks the first byte that ends the field.
				w := binary.LittleEndian.Uint64(padded[at:])
				if ends := (((w ^ pattern) - lowBits) | ((w ^ '\n'*lowBits) - lowBits) | ((w ^ '\r'*lowBits) - lowBits)) &^ w & highBits; ends != 0 {
					at += bits.TrailingZeros64(ends) / 8
					break
				}
			}
			s.record = append(s.record, cells.Cell{Start: int32(start), End: int32(at), Form: cells.Bare})
		}
		if padded[at] == delimiter {
			continue
		}
		if at+1 >= len(data) && !eof {
			return 0, errIncomplete
		}
		if padded[at] == '\r' && padded[at+1] == '\n' {
			at++
		}
		return min(at+1, len(data)), nil
	}
	return 0, errTooWide
}

// scanQuoted returns the position of the delimiter or line end after a quoted field.
func (s *scanner) scanQuoted(data []byte, at int, eof bool) (int, error) {
	padded, start := data[:len(data)+1], at+1
	for at = start; ; at += 2 {
		i := bytes.IndexByte(data[at:], '"')
		if i < 0 && eof {
			return 0, errUnclosed
		} else if i < 0 {
			return 0, errIncomplete
		}
		if at += i; padded[at+1] != '"' {
			break
		}
		s.escaped = true
	}
	value := data[start:at]
	s.lines += bytes.Count(value, []byte{s.lineEnd})
	end := at
	for at++; padded[at] == ' '; {
		at++
	}
	if b := padded[at]; b != s.delimiter && b != '\n' && b != '\r' {
		return 0, errAfterQuote
	}
	s.record = append(s.record, cells.Cell{Start: int32(start), End: int32(end), Form: cells.Quoted})
	return at, nil
}

// unescape rewrites the record's values in place.
func (s *scanner) unescape(data []byte) {
	for i, cell := range s.record {
		s.record[i].End = cell.Start + int32(len(s.unescaped(data[cell.Start:cell.End], cell.Form)))
	}
}

// unescaped rewrites a value in place.
func (s *scanner) unescaped(value []byte, form cells.Form) []byte {
	if form != cells.Quoted && !s.backslash {
		return value
	}
	to := 0
	for from := 0; from < len(value); from, to = from+1, to+1 {
		switch value[to] = value[from]; {
		case value[from] == '"' && form == cells.Quoted:
			from++
		case value[from] == '\\' && s.postgres:
			b, size := unescapeCopy(value[from+1:])
			value[to], from = b, from+size
		case value[from] == '\\' && s.backslash:
			from++
			value[to] = unescapeByte(value[from])
		}
	}
	return value[:to]
}
