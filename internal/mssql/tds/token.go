package tds

import (
	"bytes"
	"encoding/binary"
	"strings"
)

// A Token is the first byte of an item in a reply.
type Token byte

// The tokens.
const (
	TokenReturnStatus  Token = 0x79
	TokenColMetadata   Token = 0x81
	TokenTabName       Token = 0xA4
	TokenColInfo       Token = 0xA5
	TokenOrder         Token = 0xA9
	TokenError         Token = 0xAA
	TokenInfo          Token = 0xAB
	TokenReturnValue   Token = 0xAC
	TokenLoginAck      Token = 0xAD
	TokenFeatureExtAck Token = 0xAE
	TokenRow           Token = 0xD1
	TokenNBCRow        Token = 0xD2
	TokenEnvChange     Token = 0xE3
	TokenSessionState  Token = 0xE4
	TokenSSPI          Token = 0xED
	TokenFedAuthInfo   Token = 0xEE
	TokenDone          Token = 0xFD
	TokenDoneProc      Token = 0xFE
	TokenDoneInProc    Token = 0xFF
)

// maxLoginData bounds the tokens of a login that have 32-bit lengths.
const maxLoginData = 128 << 10

// Peek waits for the next token and returns it without consuming it: that is
// left to the token's Read method, or to Skip. It returns io.EOF at the end of
// the message; whether a final DONE came before is for the caller to check.
func (r *Reader) Peek() (Token, error) {
	if err := r.await(); err != nil {
		return 0, err
	}
	return Token(r.buf[r.pos]), nil
}

// Skip passes over the next token, and after a row over the further rows that
// have arrived. An unknown token is an error.
func (r *Reader) Skip() error {
	if !r.need(1) {
		return r.err
	}
	switch token := Token(r.buf[r.pos]); token {
	case TokenDone, TokenDoneProc, TokenDoneInProc:
		r.discard(doneSize)
	case TokenReturnStatus:
		r.discard(5)
	case TokenTabName, TokenColInfo, TokenOrder, TokenError, TokenInfo, TokenLoginAck, TokenSSPI:
		r.pos++
		r.discard(int(r.uint16()))
	case TokenSessionState, TokenFedAuthInfo:
		r.pos++
		r.discard(r.length(1<<31-1, "a token"))
	case TokenRow, TokenNBCRow:
		r.skipRows()
	case TokenColMetadata:
		_, _ = r.ReadMetadata()
	case TokenReturnValue:
		_, _ = r.readReturnValue(nil)
	case TokenEnvChange:
		_, _ = r.ReadEnvChange()
	case TokenFeatureExtAck:
		_, _ = r.ReadFeatureExtAck()
	default:
		r.failf("unknown token 0x%02X", byte(token))
	}
	return r.err
}

// sized reads a token with a 16-bit length.
func (r *Reader) sized() body {
	r.uint8()
	return body{rest: r.take(int(r.uint16()))}
}

// DoneStatus holds the flags of a Done.
type DoneStatus uint16

// The flags of a Done.
const (
	DoneMore        DoneStatus = 0x001 // the reply goes on
	DoneError       DoneStatus = 0x002
	DoneCount       DoneStatus = 0x010 // Count is valid
	DoneAttention   DoneStatus = 0x020 // acknowledges an attention
	DoneRPCInBatch  DoneStatus = 0x080
	DoneServerError DoneStatus = 0x100 // the result must be discarded
)

// CommandSelect is the Command of a Done that ends a SELECT.
const CommandSelect = 0xC1

const doneSize = 13

// A Done ends a statement or a procedure.
type Done struct {
	Token   Token // TokenDone, TokenDoneProc or TokenDoneInProc
	Status  DoneStatus
	Command uint16
	Count   uint64
}

// ReadDone reads a DONE, DONEPROC or DONEINPROC token.
func (r *Reader) ReadDone() (Done, error) {
	b := r.take(doneSize)
	if b == nil {
		return Done{}, r.err
	}
	return Done{Token(b[0]), DoneStatus(le.Uint16(b[1:])), le.Uint16(b[3:]), le.Uint64(b[5:])}, nil
}

// ReadReturnStatus reads a RETURNSTATUS token.
func (r *Reader) ReadReturnStatus() (int32, error) {
	r.uint8()
	return int32(r.uint32()), r.err
}

// A Message is an error or a notice from the server.
type Message struct {
	Number    int32
	State     uint8
	Class     uint8
	Text      string
	Server    string
	Procedure string
	Line      int32
}

// ReadMessage reads an ERROR or INFO token.
func (r *Reader) ReadMessage() (Message, error) {
	b := r.sized()
	m := Message{
		Number: int32(b.uint32()), State: b.uint8(), Class: b.uint8(),
		Text: b.longText(), Server: b.shortText(), Procedure: b.shortText(),
	}
	if len(b.rest) == 2 {
		// A server that refuses a login before agreeing on a version uses the form of TDS 7.1.
		m.Line = int32(b.uint16())
	} else {
		m.Line = int32(b.uint32())
	}
	return m, r.finish(&b, "an ERROR or INFO token")
}

// A LoginAck accepts a login.
type LoginAck struct {
	Interface  byte   // 1 is T-SQL
	TDSVersion uint32 // such as 0x74000004
	Program    string
	Version    [4]byte // major, minor, and the build's high and low bytes
}

// ReadLoginAck reads a LOGINACK token.
func (r *Reader) ReadLoginAck() (LoginAck, error) {
	b := r.sized()
	ack := LoginAck{
		Interface:  b.uint8(),
		TDSVersion: binary.BigEndian.Uint32(b.take(4)),
		Program:    strings.TrimRight(b.shortText(), "\x00"),
		Version:    [4]byte(b.take(4)),
	}
	return ack, r.finish(&b, "a LOGINACK token")
}

// A Feature is an extension of the protocol that the server agrees to.
type Feature struct {
	ID   byte
	Data []byte
}

const lastFeature = 0xFF

// ReadFeatureExtAck reads a FEATUREEXTACK token.
func (r *Reader) ReadFeatureExtAck() ([]Feature, error) {
	r.uint8()
	var features []Feature
	for id := r.uint8(); id != lastFeature && r.err == nil; id = r.uint8() {
		if len(features) == lastFeature {
			r.failf("a FEATUREEXTACK token lists more features than there are")
		}
		data := r.take(r.length(maxLoginData, "a feature's data"))
		features = append(features, Feature{id, bytes.Clone(data)})
	}
	return features, r.err
}

// ReadSSPI reads an SSPI token, and returns a copy of its data.
func (r *Reader) ReadSSPI() ([]byte, error) {
	return bytes.Clone(r.sized().rest), r.err
}

// FedAuthInfo says where to get a token for federated authentication.
type FedAuthInfo struct {
	STSURL string
	SPN    string
}

const (
	fedAuthSTSURL = 1
	fedAuthSPN    = 2
)

// ReadFedAuthInfo reads a FEDAUTHINFO token.
func (r *Reader) ReadFedAuthInfo() (FedAuthInfo, error) {
	r.uint8()
	data := r.take(r.length(maxLoginData, "a FEDAUTHINFO token"))
	b := body{rest: data}
	var info FedAuthInfo
	for n := b.uint32(); n > 0 && !b.short; n-- {
		id, size, offset := b.uint8(), uint64(b.uint32()), uint64(b.uint32())
		switch {
		case offset+size > uint64(len(data)):
			b.short = true
		case id == fedAuthSTSURL && info.STSURL == "":
			info.STSURL = decodeText(data[offset : offset+size])
		case id == fedAuthSPN && info.SPN == "":
			info.SPN = decodeText(data[offset : offset+size])
		}
	}
	return info, r.finish(&b, "a FEDAUTHINFO token")
}
