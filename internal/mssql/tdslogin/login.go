package tdslogin

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/millrace/millrace/internal/mssql/utf16le"
)

// Protocol versions, as [Login] states them.
const (
	Version74 = 0x74000004
	Version80 = 0x08000000
)

// Login is a LOGIN7 message.
type Login struct {
	TDSVersion    uint32
	PacketSize    uint32
	ClientVersion uint32
	ClientPID     uint32

	Workstation string
	User        string
	Password    string
	NewPassword string
	AppName     string
	ServerName  string
	Library     string
	Language    string
	Database    string

	ReadOnlyIntent bool
	// SSPI is the first token of integrated security, sent in place of User and Password.
	SSPI []byte
	// FedAuth, if not nil, logs in with an access token.
	FedAuth *FedAuth
	// UTF8 says that the client reads and writes UTF-8 collations.
	UTF8 bool
	// Vectors says that it takes a vector as its elements, and not as rounded text.
	Vectors bool
}

// Offsets in the fixed part of the message. A variable field has its own
// offset and length there, as two 16-bit numbers.
const (
	atTDSVersion    = 4
	atPacketSize    = 8
	atClientVersion = 12
	atClientPID     = 16
	atOptions1      = 24
	atOptions2      = 25
	atTypeFlags     = 26
	atOptions3      = 27
	atPassword      = 44
	atExtension     = 56
	atLibrary       = 60
	atSSPI          = 78
	atAttachFile    = 82
	atNewPassword   = 86
	atLongSSPI      = 90
	fixedSize       = 94
)

const (
	options1ReportDatabase = 0x20
	options1ReportLanguage = 0x80
	options2ODBC           = 0x02 // ANSI defaults, and no limit on TEXTSIZE
	options2Integrated     = 0x80
	typeReadOnlyIntent     = 0x20
	options3ChangePassword = 0x01
	options3Extension      = 0x10

	maxTextLength = 128 // in UTF-16 code units
)

var le = binary.LittleEndian

type textField struct {
	name  string
	at    int
	value *string
}

func (f textField) secret() bool { return f.at == atPassword || f.at == atNewPassword }

func (l *Login) textFields() []textField {
	return []textField{
		{"workstation id", 36, &l.Workstation},
		{"user id", 40, &l.User},
		{"password", atPassword, &l.Password},
		{"app name", 48, &l.AppName},
		{"server name", 52, &l.ServerName},
		{"library name", atLibrary, &l.Library},
		{"language", 64, &l.Language},
		{"database", 68, &l.Database},
		{"new password", atNewPassword, &l.NewPassword},
	}
}

// Marshal returns the body of the message. The text comes before the tokens,
// so both passwords always fall in the first packet, which is all that
// [LoginOnly] encrypts.
func (l *Login) Marshal() ([]byte, error) {
	b := make([]byte, fixedSize, 512)
	le.PutUint32(b[atTDSVersion:], l.TDSVersion)
	le.PutUint32(b[atPacketSize:], l.PacketSize)
	le.PutUint32(b[atClientVersion:], l.ClientVersion)
	le.PutUint32(b[atClientPID:], l.ClientPID)
	features := l.marshalFeatures()
	b[atOptions1] = options1ReportDatabase | options1ReportLanguage
	b[atOptions2] = options2ODBC | bit(len(l.SSPI) > 0, options2Integrated)
	b[atTypeFlags] = bit(l.ReadOnlyIntent, typeReadOnlyIntent)
	b[atOptions3] = bit(l.NewPassword != "", options3ChangePassword) | bit(features != nil, options3Extension)

	// place records that the field described at the given offset starts here.
	place := func(at, length int) {
		le.PutUint16(b[at:], uint16(len(b)))
		le.PutUint16(b[at+2:], uint16(length))
	}
	for _, f := range l.textFields() {
		// Babelfish reads the data in one pass, so it follows the order of the offsets.
		if f.at == atLibrary && features != nil {
			place(atExtension, 4)
			b = append(b, 0, 0, 0, 0)
		}
		length := utf16le.Len(*f.value)
		if length > maxTextLength {
			return nil, fmt.Errorf("the %s is longer than the %d characters that a login can hold", f.name, maxTextLength)
		}
		place(f.at, length)
		start := len(b)
		if b = utf16le.AppendString(b, *f.value); f.secret() {
			scramble(b[start:])
		}
	}
	place(atAttachFile, 0)
	if features != nil {
		pointer, _ := locate(b, atExtension)
		le.PutUint32(b[pointer:], uint32(len(b)+len(l.SSPI)))
	}
	place(atSSPI, min(len(l.SSPI), math.MaxUint16))
	if len(l.SSPI) >= math.MaxUint16 {
		le.PutUint32(b[atLongSSPI:], uint32(len(l.SSPI)))
	}
	b = append(append(b, l.SSPI...), features...)
	if len(b) > maxMessage {
		return nil, fmt.Errorf("its security token makes the login longer than the limit of %d bytes", maxMessage)
	}
	le.PutUint32(b, uint32(len(b)))
	return b, nil
}

// ParseLogin reads the body of a message from a client of TDS 7.2 or later.
// The result refers to body.
func ParseLogin(body []byte) (*Login, error) {
	if len(body) >= atPacketSize {
		if major := body[atTDSVersion+3]; major == 0x70 || major == 0x71 {
			return nil, fmt.Errorf("the client speaks TDS 7.%d: 7.2 or later is needed", major&0xf)
		}
	}
	if len(body) < fixedSize || le.Uint32(body) != uint32(len(body)) {
		return nil, errors.New("malformed LOGIN7: its length is not the one it states")
	}
	l := &Login{
		TDSVersion:     le.Uint32(body[atTDSVersion:]),
		PacketSize:     le.Uint32(body[atPacketSize:]),
		ClientVersion:  le.Uint32(body[atClientVersion:]),
		ClientPID:      le.Uint32(body[atClientPID:]),
		ReadOnlyIntent: body[atTypeFlags]&typeReadOnlyIntent != 0,
	}
	for _, f := range l.textFields() {
		offset, length := locate(body, f.at)
		text, ok := section(body, offset, 2*length)
		if !ok || length > maxTextLength {
			return nil, malformedField(f.name)
		}
		if f.secret() {
			text = unscrambled(text)
		}
		*f.value = string(utf16le.AppendUTF8(nil, text))
	}
	offset, length := locate(body, atSSPI)
	if long := le.Uint32(body[atLongSSPI:]); length == math.MaxUint16 && long > 0 {
		length = long
	}
	var ok bool
	if l.SSPI, ok = section(body, offset, length); !ok {
		return nil, malformedField("SSPI token")
	}
	if body[atOptions3]&options3Extension != 0 {
		if err := l.parseExtension(body); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func locate(body []byte, at int) (offset, length uint32) {
	return uint32(le.Uint16(body[at:])), uint32(le.Uint16(body[at+2:]))
}

func malformedField(name string) error {
	return fmt.Errorf("malformed LOGIN7: its %s has an impossible offset or length", name)
}

// scramble disguises a password as the protocol demands. It protects nothing.
func scramble(b []byte) {
	for i, c := range b {
		b[i] = bits.RotateLeft8(c, 4) ^ 0xa5
	}
}

func unscrambled(b []byte) []byte {
	b = slices.Clone(b)
	for i, c := range b {
		b[i] = bits.RotateLeft8(c^0xa5, 4)
	}
	return b
}
