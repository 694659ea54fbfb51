package server

import (
	"slices"
	"unicode/utf8"

	"github.com/millrace/millrace/frame"
)

// The server converts no text. A session whose character set is not UTF-8 is kept
// to ASCII, which reads the same in all that a client can have.

var errNotASCII = &Error{Number: 1300, Message: "a text is not ASCII, and the client's character set is not UTF-8, " +
	"the only one that this server has; connect with utf8mb4, or send SET NAMES utf8mb4"}

// isUTF8Collation knows the collations that a login can name, binary, and 0 for the server's own.
func isUTF8Collation(id byte) bool {
	return slices.Contains([]byte{0, 33, 45, 46, 63, 76, 83, 255}, id) || 192 <= id && id <= 215 || 223 <= id && id <= 247
}

// applyLoginCharset is called at the start of each session.
func (m *mysqlConn) applyLoginCharset() {
	if !isUTF8Collation(m.loginCollation) {
		m.session.keep("character_set_client", "ascii", "", false)
		m.session.keep("character_set_results", "ascii", "", false)
	}
}

func (m *mysqlConn) keptToASCII(variable string) bool {
	s, changed := m.session.settings[variable]
	return changed && !isUTF8(s.value) && s.value != unknown
}

func (m *mysqlConn) checkRequestText(st *statement) error {
	if m.keptToASCII("character_set_client") && (!isASCII([]byte(st.text)) || !holdsOnlyASCII(&m.params)) {
		return errNotASCII
	}
	return nil
}

func (m *mysqlConn) checkResultText(f *frame.Frame) error {
	if m.keptToASCII("character_set_results") && !holdsOnlyASCII(f) {
		return errNotASCII
	}
	return nil
}

func holdsOnlyASCII(f *frame.Frame) bool {
	for i := range f.Width() {
		c := f.Column(i)
		if !isASCII([]byte(c.Name)) {
			return false
		}
		for row := 0; c.Kind == frame.String && row < c.Len(); row++ {
			if !isASCII(c.Bytes(row)) {
				return false
			}
		}
	}
	return true
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}
