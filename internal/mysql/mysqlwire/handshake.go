package mysqlwire

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// Capabilities are the protocol's optional parts. The upper half holds MariaDB's
// extensions, which count only when CapMySQL is clear.
type Capabilities uint64

// The capabilities, under the names of the protocol's documents.
const (
	CapMySQL           Capabilities = 1 << 0
	CapFoundRows       Capabilities = 1 << 1
	CapLongFlag        Capabilities = 1 << 2
	CapConnectWithDB   Capabilities = 1 << 3
	CapCompress        Capabilities = 1 << 5
	CapLocalFiles      Capabilities = 1 << 7
	CapProtocol41      Capabilities = 1 << 9
	CapSSL             Capabilities = 1 << 11
	CapTransactions    Capabilities = 1 << 13
	CapSecureConn      Capabilities = 1 << 15
	CapMultiStatements Capabilities = 1 << 16
	CapMultiResults    Capabilities = 1 << 17
	CapPSMultiResults  Capabilities = 1 << 18
	CapPluginAuth      Capabilities = 1 << 19
	CapConnectAttrs    Capabilities = 1 << 20
	CapLongAuthData    Capabilities = 1 << 21
	CapSessionTrack    Capabilities = 1 << 23
	CapDeprecateEOF    Capabilities = 1 << 24
	CapZstd            Capabilities = 1 << 26
	CapCacheMetadata   Capabilities = 1 << 36
)

// Has reports whether c includes all of want.
func (c Capabilities) Has(want Capabilities) bool { return c&want == want }

// ErrOldProtocol is the error for a peer from before MySQL 4.1.
var ErrOldProtocol = errors.New("the protocol is older than MySQL 4.1")

const protocolVersion = 10

// A Greeting is the server's first message.
type Greeting struct {
	Version      string
	ConnectionID uint32
	Nonce        []byte // 20 bytes or more, none of them zero; not a part of the payload
	Capabilities Capabilities
	Collation    byte
	Status       Status
	Plugin       string
}

// Append appends the greeting's payload.
func (g Greeting) Append(dst []byte) []byte {
	dst = appendTerminated(append(dst, protocolVersion), g.Version)
	dst = binary.LittleEndian.AppendUint32(dst, g.ConnectionID)
	dst = appendTerminated(dst, g.Nonce[:8])
	dst = binary.LittleEndian.AppendUint16(dst, uint16(g.Capabilities))
	dst = binary.LittleEndian.AppendUint16(append(dst, g.Collation), uint16(g.Status))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(g.Capabilities>>16))
	dst = append(dst, byte(len(g.Nonce)+1), 0, 0, 0, 0, 0, 0)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(g.Capabilities>>32))
	return appendTerminated(appendTerminated(dst, g.Nonce[8:]), g.Plugin)
}

// ParseGreeting is the inverse of [Greeting.Append].
func ParseGreeting(payload []byte) (g Greeting, err error) {
	c := Cursor{Rest: payload}
	switch version := c.Uint(1); {
	case version == protocolVersion-1:
		return g, ErrOldProtocol
	case version != protocolVersion:
		return g, malformed("the first message is not a MySQL server's greeting")
	}
	g.Version = string(c.Terminated())
	g.ConnectionID = uint32(c.Uint(4))
	g.Nonce = bytes.Clone(c.Take(8))
	c.Take(1)
	g.Capabilities = Capabilities(c.Uint(2))
	if !c.Bad && !g.Capabilities.Has(CapProtocol41) {
		return g, ErrOldProtocol
	}
	g.Collation = byte(c.Uint(1))
	g.Status = Status(c.Uint(2))
	g.Capabilities |= Capabilities(c.Uint(2)) << 16
	nonceSize := max(c.Uint(1), 21)
	c.Take(6)
	if extended := c.Uint(4); !g.Capabilities.Has(CapMySQL) {
		g.Capabilities |= Capabilities(extended) << 32
	}
	g.Nonce = append(g.Nonce, c.Take(nonceSize-9)...)
	// Some servers leave out the nonce's terminator, or the plugin's.
	c.Take(min(1, uint64(len(c.Rest))))
	plugin, _, _ := bytes.Cut(c.Rest, []byte{0})
	g.Plugin = string(plugin)
	return g, c.check("the server's greeting")
}

// A Login is the client's answer to the greeting.
type Login struct {
	Capabilities Capabilities
	MaxPacket    uint32
	Collation    byte
	User         string
	AuthData     []byte
	Database     string      // with CapConnectWithDB
	Plugin       string      // with CapPluginAuth
	Attributes   [][2]string // keys and values, with CapConnectAttrs
	ZstdLevel    byte        // with CapZstd
}

// tlsRequestSize is the length of a login's fixed part.
const tlsRequestSize = 32

// AppendTLSRequest appends the start of the login, which alone asks for TLS.
func (l Login) AppendTLSRequest(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(l.Capabilities))
	dst = binary.LittleEndian.AppendUint32(dst, l.MaxPacket)
	dst = append(append(dst, l.Collation), make([]byte, 19)...)
	return binary.LittleEndian.AppendUint32(dst, uint32(l.Capabilities>>32))
}

// IsTLSRequest reports whether a client's first payload asks for TLS, inside which
// its whole login follows.
func IsTLSRequest(payload []byte) bool {
	return len(payload) == tlsRequestSize && Capabilities(binary.LittleEndian.Uint32(payload)).Has(CapSSL)
}

// Append appends the login's payload. Without CapLongAuthData, AuthData has 250 bytes at most.
func (l Login) Append(dst []byte) []byte {
	dst = AppendCounted(appendTerminated(l.AppendTLSRequest(dst), l.User), l.AuthData)
	if l.Capabilities.Has(CapConnectWithDB) {
		dst = appendTerminated(dst, l.Database)
	}
	if l.Capabilities.Has(CapPluginAuth) {
		dst = appendTerminated(dst, l.Plugin)
	}
	if l.Capabilities.Has(CapConnectAttrs) {
		pairs := make([]byte, 0, 256)
		for _, pair := range l.Attributes {
			pairs = AppendCounted(AppendCounted(pairs, pair[0]), pair[1])
		}
		dst = AppendCounted(dst, pairs)
	}
	if l.Capabilities.Has(CapZstd) {
		dst = append(dst, l.ZstdLevel)
	}
	return dst
}

// ParseLogin is the inverse of [Login.Append]. Clients claim capabilities that the
// server did not offer, so those of the result are cut down to offered.
func ParseLogin(payload []byte, offered Capabilities) (l Login, err error) {
	c := Cursor{Rest: payload}
	claimed := Capabilities(c.Uint(4))
	if !c.Bad && !claimed.Has(CapProtocol41) {
		return l, ErrOldProtocol
	}
	l.MaxPacket = uint32(c.Uint(4))
	l.Collation = byte(c.Uint(1))
	c.Take(19)
	if extended := c.Uint(4); !claimed.Has(CapMySQL) {
		claimed |= Capabilities(extended) << 32
	}
	l.Capabilities = claimed & offered
	l.User = string(c.Terminated())
	if l.Capabilities.Has(CapLongAuthData) {
		l.AuthData = c.Counted()
	} else {
		l.AuthData = c.Take(c.Uint(1))
	}
	follows := func(part Capabilities) bool { return l.Capabilities.Has(part) && len(c.Rest) > 0 }
	if follows(CapConnectWithDB) {
		l.Database = string(c.Terminated())
	}
	if follows(CapPluginAuth) {
		l.Plugin = string(c.Terminated())
	}
	if follows(CapConnectAttrs) {
		for pairs := (Cursor{Rest: c.Counted()}); len(pairs.Rest) > 0; c.Bad = c.Bad || pairs.Bad {
			l.Attributes = append(l.Attributes, [2]string{string(pairs.Counted()), string(pairs.Counted())})
		}
	}
	if follows(CapZstd) {
		l.ZstdLevel = byte(c.Uint(1))
	}
	return l, c.check("the client's login")
}

// An AuthSwitch asks the client to start again with another plugin.
type AuthSwitch struct {
	Plugin string
	Data   []byte // the plugin's challenge; a 20-byte nonce is followed by a zero
}

// Append appends the request's payload.
func (a AuthSwitch) Append(dst []byte) []byte {
	return append(appendTerminated(append(dst, MarkEOF), a.Plugin), a.Data...)
}

// ParseAuthSwitch is the inverse of [AuthSwitch.Append]. The oldest form, a lone
// mark, asks for [PluginOld] with the greeting's nonce, and has nil Data.
func ParseAuthSwitch(payload []byte) (AuthSwitch, error) {
	if len(payload) == 1 {
		return AuthSwitch{Plugin: PluginOld}, nil
	}
	c := Cursor{Rest: payload}
	c.Take(1)
	plugin := string(c.Terminated())
	return AuthSwitch{Plugin: plugin, Data: c.Rest}, c.check("a request to switch authentication")
}
