package tds

import (
	"encoding/binary"
	"fmt"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/utf16le"
)

// maxMessageText is the most UTF-16 units of text that leave room for the other
// fields of a message within its 16-bit length.
const maxMessageText = 32000

// appendShortText appends a B_VARCHAR. It cuts s at 255 UTF-16 units, so a
// caller for whom that would change the meaning checks first.
func appendShortText(dst []byte, s string) []byte {
	at := len(dst)
	dst = appendCutText(append(dst, 0), s, 0xFF)
	dst[at] = byte((len(dst) - at - 1) / 2)
	return dst
}

// appendLongText appends a US_VARCHAR. It cuts s at 32,000 UTF-16 units.
func appendLongText(dst []byte, s string) []byte {
	at := len(dst)
	dst = appendCutText(append(dst, 0, 0), s, maxMessageText)
	le.PutUint16(dst[at:], uint16((len(dst)-at-2)/2))
	return dst
}

func appendCutText(dst []byte, s string, units int) []byte {
	end := len(dst) + 2*units
	if dst = utf16le.AppendString(dst, s); len(dst) <= end {
		return dst
	}
	if utf16le.IsHigh(dst[end-2:]) {
		end -= 2
	}
	return dst[:end]
}

// beginSized starts a token whose 16-bit length endSized fills in.
func beginSized(dst []byte, t Token) (_ []byte, start int) {
	return append(dst, byte(t), 0, 0), len(dst) + 3
}

func endSized(dst []byte, start int) []byte {
	le.PutUint16(dst[start-2:], uint16(len(dst)-start))
	return dst
}

// AppendDone appends the token that d names.
func AppendDone(dst []byte, d Done) []byte {
	dst = le.AppendUint16(append(dst, byte(d.Token)), uint16(d.Status))
	return le.AppendUint64(le.AppendUint16(dst, d.Command), d.Count)
}

// AppendReturnStatus appends a RETURNSTATUS token.
func AppendReturnStatus(dst []byte, status int32) []byte {
	return le.AppendUint32(append(dst, byte(TokenReturnStatus)), uint32(status))
}

// AppendMessage appends m as a token t, which is TokenError or TokenInfo.
func AppendMessage(dst []byte, t Token, m Message) []byte {
	dst, start := beginSized(dst, t)
	dst = append(le.AppendUint32(dst, uint32(m.Number)), m.State, m.Class)
	dst = appendShortText(appendShortText(appendLongText(dst, m.Text), m.Server), m.Procedure)
	return endSized(le.AppendUint32(dst, uint32(m.Line)), start)
}

// AppendLoginAck appends a LOGINACK token.
func AppendLoginAck(dst []byte, ack LoginAck) []byte {
	dst, start := beginSized(dst, TokenLoginAck)
	dst = binary.BigEndian.AppendUint32(append(dst, ack.Interface), ack.TDSVersion)
	return endSized(append(appendShortText(dst, ack.Program), ack.Version[:]...), start)
}

// AppendFeatureExtAck appends a FEATUREEXTACK token.
func AppendFeatureExtAck(dst []byte, features []Feature) []byte {
	dst = append(dst, byte(TokenFeatureExtAck))
	for _, f := range features {
		dst = append(le.AppendUint32(append(dst, f.ID), uint32(len(f.Data))), f.Data...)
	}
	return append(dst, lastFeature)
}

// AppendSSPI appends an SSPI token with data, which is shorter than 64 KiB.
func AppendSSPI(dst, data []byte) []byte {
	dst, start := beginSized(dst, TokenSSPI)
	return endSized(append(dst, data...), start)
}

// AppendFedAuthInfo appends a FEDAUTHINFO token.
func AppendFedAuthInfo(dst []byte, info FedAuthInfo) []byte {
	const directory = 4 + 2*9 // a count, and an ID, length and offset for each text
	url, spn := uint32(2*utf16le.Len(info.STSURL)), uint32(2*utf16le.Len(info.SPN))
	dst = le.AppendUint32(le.AppendUint32(append(dst, byte(TokenFedAuthInfo)), directory+url+spn), 2)
	dst = le.AppendUint32(le.AppendUint32(append(dst, fedAuthSTSURL), url), directory)
	dst = le.AppendUint32(le.AppendUint32(append(dst, fedAuthSPN), spn), directory+url)
	return utf16le.AppendString(utf16le.AppendString(dst, info.STSURL), info.SPN)
}

// AppendReturnValue appends a RETURNVALUE token that holds a row of a frame's
// column. After an error it has appended nothing.
func AppendReturnValue(dst []byte, v ReturnValue, src *frame.Column, row int) ([]byte, error) {
	const outputParameter = 1
	if _, err := v.Codec(true); err != nil {
		return dst, err
	}
	token := appendShortText(le.AppendUint16(append(dst, byte(TokenReturnValue)), v.Ordinal), v.Name)
	token, err := v.AppendOutput(v.appendDescription(append(token, outputParameter)), src, row)
	if err != nil {
		return dst, fmt.Errorf("output parameter %q (%s): %w", v.Name, v.TypeInfo, err)
	}
	return token, nil
}
