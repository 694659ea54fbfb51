package tdslogin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// Encryption is what one side of a TDS 7 connection says about TLS.
type Encryption byte

// The values of [Encryption].
const (
	EncryptOff          Encryption = 0 // available, and wanted for the login only
	EncryptOn           Encryption = 1
	EncryptNotSupported Encryption = 2
	EncryptRequired     Encryption = 3
)

// Scope is how much of a connection TLS covers.
type Scope int

// The values of [Scope].
const (
	Plain      Scope = iota
	LoginOnly        // the first packet of LOGIN7, which holds the passwords
	Everything       // all that follows PRELOGIN
	Strict           // all, from the first byte: TDS 8.0
)

func (s Scope) String() string {
	return [...]string{"none", "login only", "everything", "strict"}[s]
}

// Agree returns the outcome of a client's offer and a server's answer, and
// false if one side insists on what the other cannot do.
func Agree(client, server Encryption) (Scope, bool) {
	clientInsists := client == EncryptOn || client == EncryptRequired
	serverInsists := server == EncryptOn || server == EncryptRequired
	switch {
	case client > EncryptRequired || server > EncryptRequired:
		return Plain, false
	case client == EncryptNotSupported || server == EncryptNotSupported:
		return Plain, !clientInsists && !serverInsists
	case serverInsists:
		return Everything, true
	}
	return LoginOnly, !clientInsists
}

// Prelogin is the first message of each side. We never offer MARS.
type Prelogin struct {
	Version    [6]byte // major, minor, then build and sub-build
	Encryption Encryption
	// Instance is the name that a client expects the server to have. A server
	// leaves it empty to agree.
	Instance string
	ThreadID []byte // four bytes from a client, none from a server
	TraceID  []byte // from a client, optionally: connection id, activity id, sequence number
	// FedAuth says that the sender knows of access tokens. FedAuthRequired is
	// always set with it by a client, and echoed in its Login if a server sets it.
	FedAuth, FedAuthRequired bool
}

const (
	optionVersion    = 0
	optionEncryption = 1
	optionInstance   = 2
	optionThreadID   = 3
	optionMARS       = 4
	optionTraceID    = 5
	optionFedAuth    = 6
	terminator       = 0xff

	optionEntrySize = 5
	maxInstanceName = 255
)

// Marshal returns the body of the message.
func (p *Prelogin) Marshal() ([]byte, error) {
	if len(p.Instance) > maxInstanceName {
		return nil, fmt.Errorf("the instance name is longer than %d bytes", maxInstanceName)
	}
	type option struct {
		id   byte
		data []byte
	}
	options := []option{
		{optionVersion, p.Version[:]},
		{optionEncryption, []byte{byte(p.Encryption)}},
		{optionInstance, append([]byte(p.Instance), 0)},
		{optionThreadID, p.ThreadID},
		{optionMARS, []byte{0}},
	}
	if len(p.TraceID) > 0 {
		options = append(options, option{optionTraceID, p.TraceID})
	}
	if p.FedAuth {
		options = append(options, option{optionFedAuth, []byte{bit(p.FedAuthRequired, 1)}})
	}
	var table, data []byte
	for _, o := range options {
		table = binary.BigEndian.AppendUint16(append(table, o.id), uint16(len(options)*optionEntrySize+1+len(data)))
		table = binary.BigEndian.AppendUint16(table, uint16(len(o.data)))
		data = append(data, o.data...)
	}
	return append(append(table, terminator), data...), nil
}

// ParsePrelogin reads the body of a message. The result refers to body.
func ParsePrelogin(body []byte) (*Prelogin, error) {
	var p Prelogin
	hasEncryption := false
	for table := body; len(table) == 0 || table[0] != terminator; table = table[optionEntrySize:] {
		if len(table) < optionEntrySize {
			return nil, errors.New("malformed PRELOGIN: its list of options has no end")
		}
		id := table[0]
		data, ok := section(body, uint32(binary.BigEndian.Uint16(table[1:])), uint32(binary.BigEndian.Uint16(table[3:])))
		if !ok || (id == optionEncryption || id == optionFedAuth) && len(data) != 1 {
			return nil, fmt.Errorf("malformed PRELOGIN: option %d has an impossible offset or length", id)
		}
		switch id {
		case optionVersion:
			copy(p.Version[:], data)
		case optionEncryption:
			p.Encryption, hasEncryption = Encryption(data[0]), true
		case optionInstance:
			name, _, _ := bytes.Cut(data, []byte{0})
			p.Instance = string(name[:min(len(name), maxInstanceName)])
		case optionThreadID:
			p.ThreadID = data
		case optionTraceID:
			p.TraceID = data
		case optionFedAuth:
			p.FedAuth, p.FedAuthRequired = true, data[0] != 0
		}
	}
	if !hasEncryption {
		return nil, errors.New("malformed PRELOGIN: it says nothing of encryption")
	}
	return &p, nil
}

func bit(set bool, mask byte) byte {
	if set {
		return mask
	}
	return 0
}
