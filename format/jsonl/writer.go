// Package jsonl reads and writes JSON Lines: an object for each row, on a line
// of its own.
//
// Integers and decimals are JSON numbers with all their digits. Dates, times,
// UUIDs and bytes are strings, spelled as in CSV. The reader takes keys in any
// order, a missing key as NULL, and a nested array or object as its text.
package jsonl

import (
	"encoding/binary"
	"encoding/hex"
	"io"
	"math/bits"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
)

// NewWriter returns a writer of JSON Lines. It uses none of the options.
func NewWriter(w io.Writer, _ format.WriteOptions) (format.Writer, error) {
	return exact.NewWriter(&sink{to: w}), nil
}

type sink struct {
	*rowtext.Writer
	to io.Writer
}

func (s *sink) Start(fields []frame.Field) error {
	slots := make([]rowtext.Slot, len(fields))
	for i, field := range fields {
		slots[i] = rowtext.Slot{Lead: `"` + string(escape(nil, []byte(field.Name))) + `":`, Separator: ','}
	}
	slots[0].Lead = "{" + slots[0].Lead
	slots[len(slots)-1].Separator = '}'
	plain := func(data []byte) bool { return plainLength(data) == len(data) }
	s.Writer = rowtext.New(s.to, nil, rowtext.Style{Null: "null", Quoted: true, Plain: plain, Escape: escape, LineEnd: "\n"}, fields, slots)
	return exact.DistinctNames(fields)
}

func (s *sink) Finish() error { return s.Flush() }

// plainLength returns the position of the first quote, backslash or control character, or len(s).
func plainLength(s []byte) int {
	const low, high = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(s); n += 8 {
		w := binary.LittleEndian.Uint64(s[n:])
		if found := ((w - ' '*low) | ((w ^ '"'*low) - low) | ((w ^ '\\'*low) - low)) &^ w & high; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(s) && s[n] >= ' ' && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}

func escape(dst, value []byte) []byte {
	for {
		n := plainLength(value)
		if dst = append(dst, value[:n]...); n == len(value) {
			return dst
		}
		if i := strings.IndexByte(escapedBytes, value[n]); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), value[n:n+1])
		}
		value = value[n+1:]
	}
}

const (
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
)
