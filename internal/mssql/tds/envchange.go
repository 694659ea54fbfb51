package tds

import (
	"strconv"

	"github.com/millrace/millrace/internal/mssql/tdstype"
)

// An EnvType says what an EnvChange is about.
type EnvType byte

// The changes that carry something a client uses.
const (
	EnvDatabase         EnvType = 1
	EnvLanguage         EnvType = 2
	EnvCharset          EnvType = 3
	EnvPacketSize       EnvType = 4
	EnvCollation        EnvType = 7
	EnvBegin            EnvType = 8
	EnvCommit           EnvType = 9
	EnvRollback         EnvType = 10
	EnvEnlist           EnvType = 11
	EnvDefect           EnvType = 12
	EnvMirror           EnvType = 13
	EnvPromote          EnvType = 15
	EnvTransactionEnded EnvType = 17
	EnvReset            EnvType = 18
	EnvRouting          EnvType = 20
	EnvDatabaseRouting  EnvType = 21
)

// An EnvChange reports a change in the session. Its Type says which fields are set.
type EnvChange struct {
	Type        EnvType
	New, Old    string            // database, language, charset, mirror
	PacketSize  int               // always within the protocol's range
	Collation   tdstype.Collation // zero if the server names none
	Transaction uint64            // the descriptor of the transaction that begins or ends
	Route       Route
}

// A Route sends a client to another server.
type Route struct {
	Host     string
	Port     uint16
	Database string // only with EnvDatabaseRouting
}

// ReadEnvChange reads an ENVCHANGE token. Of an unknown one it gives only the Type.
func (r *Reader) ReadEnvChange() (EnvChange, error) {
	b := r.sized()
	e := EnvChange{Type: EnvType(b.uint8())}
	switch e.Type {
	case EnvDatabase, EnvLanguage, EnvCharset, EnvMirror:
		e.New, e.Old = b.shortText(), b.shortText()
	case EnvPacketSize:
		size := b.shortText()
		e.PacketSize, _ = strconv.Atoi(size)
		if e.PacketSize < MinPacketSize || e.PacketSize > MaxPacketSize+1 {
			r.failf("the server sets the packet size to %q", size)
		}
		e.PacketSize = min(e.PacketSize, MaxPacketSize)
	case EnvCollation:
		if c := b.shortBytes(); len(c) == len(e.Collation) {
			e.Collation = tdstype.Collation(c)
		} else if len(c) != 0 {
			r.failf("a collation is %d bytes long", len(c))
		}
	case EnvBegin, EnvCommit, EnvRollback, EnvEnlist, EnvDefect, EnvTransactionEnded:
		descriptor := b.shortBytes()
		if len(descriptor) == 0 {
			descriptor = b.shortBytes()
		}
		if len(descriptor) == 8 {
			e.Transaction = le.Uint64(descriptor)
		} else if len(descriptor) != 0 || e.Type == EnvBegin {
			r.failf("a transaction descriptor is %d bytes long", len(descriptor))
		}
	case EnvPromote:
		if len(b.rest) == 0 { // this token's length leaves out its values
			r.discard(r.length(maxLoginData, "a promoted transaction") + 1)
		}
	case EnvRouting, EnvDatabaseRouting:
		b.uint16()
		protocol := b.uint8()
		e.Route = Route{Port: b.uint16(), Host: b.longText()}
		if e.Type == EnvDatabaseRouting {
			e.Route.Database = b.longText()
		}
		if protocol != 0 || e.Route.Port == 0 || e.Route.Host == "" {
			r.failf("the server routes to %q, port %d, by protocol %d", e.Route.Host, e.Route.Port, protocol)
		}
	}
	return e, r.finish(&b, "an ENVCHANGE token")
}

// AppendEnvChange appends an ENVCHANGE token.
func AppendEnvChange(dst []byte, e EnvChange) []byte {
	dst, start := beginSized(dst, TokenEnvChange)
	dst = append(dst, byte(e.Type))
	switch e.Type {
	case EnvPacketSize:
		dst = appendShortText(dst, strconv.Itoa(e.PacketSize))
		dst = appendShortText(dst, strconv.Itoa(DefaultPacketSize))
	case EnvCollation:
		dst = append(append(append(dst, byte(len(e.Collation))), e.Collation[:]...), 0)
	case EnvBegin, EnvDefect:
		dst = append(le.AppendUint64(append(dst, 8), e.Transaction), 0)
	case EnvCommit, EnvRollback, EnvEnlist, EnvTransactionEnded:
		dst = le.AppendUint64(append(dst, 0, 8), e.Transaction)
	case EnvRouting, EnvDatabaseRouting:
		route := len(dst) + 2
		dst = le.AppendUint16(append(dst, 0, 0, 0), e.Route.Port)
		dst = appendLongText(dst, e.Route.Host)
		if e.Type == EnvDatabaseRouting {
			dst = appendLongText(dst, e.Route.Database)
		}
		dst = append(endSized(dst, route), 0, 0)
	default:
		dst = appendShortText(appendShortText(dst, e.New), e.Old)
	}
	return endSized(dst, start)
}
