package xlsx

import (
	"bytes"
	"encoding/hex"
	"errors"
	"unicode/utf16"
	"unicode/utf8"
)

// A workbook spells a character that XML lacks as _x0001_, and so must escape
// the underscore of text that looks like that.
const (
	escapedUnderscore = "_x005F_"
	escapeLength      = len(escapedUnderscore)
)

// appendEscaped appends UTF-8 text as XML.
func appendEscaped(dst, s []byte) []byte {
	const hexDigits = "0123456789ABCDEF"
	for i := 0; i < len(s); i++ {
		switch b := s[i]; {
		case b == '&':
			dst = append(dst, "&amp;"...)
		case b == '<':
			dst = append(dst, "&lt;"...)
		case b == '>':
			dst = append(dst, "&gt;"...)
		case b == '\r': // more readers know this than _x000D_
			dst = append(dst, "&#13;"...)
		case b < ' ' && b != '\t' && b != '\n':
			dst = append(dst, '_', 'x', '0', '0', hexDigits[b>>4], hexDigits[b&15], '_')
		case b == 0xEF && i+2 < len(s) && s[i+1] == 0xBF && s[i+2] >= 0xBE:
			dst = append(dst, '_', 'x', 'F', 'F', 'F', hexDigits[s[i+2]&15], '_')
			i += 2
		case b == '_' && wouldBeUnescaped(s[i:]):
			dst = append(dst, escapedUnderscore...)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

// wouldBeUnescaped also counts an escape whose last underscore may be the first of the next character's.
func wouldBeUnescaped(s []byte) bool {
	_, starts := escapeDigits(s)
	return starts && (s[6] == '_' || s[6] < ' ' || s[6] == 0xEF)
}

// escapeDigits reads all of an escape but its last character.
func escapeDigits(s []byte) (unit rune, ok bool) {
	if len(s) < escapeLength || s[0] != '_' || s[1] != 'x' {
		return 0, false
	}
	var pair [2]byte
	_, err := hex.Decode(pair[:], s[2:6])
	return rune(pair[0])<<8 | rune(pair[1]), err == nil
}

func cutEscape(s []byte) (unit rune, ok bool) {
	unit, ok = escapeDigits(s)
	return unit, ok && s[6] == '_'
}

var errHalfCharacter = errors.New("its text has half of a UTF-16 character; type it again")

// unescape undoes the escapes of s, in place.
func unescape(s []byte) ([]byte, error) {
	if !bytes.Contains(s, []byte("_x")) {
		return s, nil
	}
	out := s[:0]
	for len(s) > 0 {
		r, ok := cutEscape(s)
		if !ok {
			out, s = append(out, s[0]), s[1:]
			continue
		}
		if s = s[escapeLength:]; utf16.IsSurrogate(r) {
			low, ok := cutEscape(s)
			if r = utf16.DecodeRune(r, low); !ok || r == utf8.RuneError {
				return out, errHalfCharacter
			}
			s = s[escapeLength:]
		}
		out = utf8.AppendRune(out, r)
	}
	return out, nil
}
