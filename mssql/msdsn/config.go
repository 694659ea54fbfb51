package msdsn

import (
	"crypto/tls"
	"time"
)

// Config describes a server and how to log in to it. Start from [Parse] to get
// the documented defaults; a Config written by hand works too, with certificate
// verification on.
type Config struct {
	// Port is 0 for 1433 or, given an Instance, for the port that the SQL
	// Server Browser names.
	Port     uint64
	Host     string
	Instance string
	Database string
	User     string
	Password string
	// ChangePassword becomes the password of a SQL login as it logs in.
	ChangePassword string

	// Encryption and TLSConfig hold as they are for a server on loopback, or behind
	// a program's own dialer. Any other gets those of [Config.Remote].
	Encryption Encryption
	// TLSConfig decides how the server is verified. Nil verifies Host against
	// the system's roots. The driver never modifies it.
	TLSConfig *tls.Config
	// HostInCertificateProvided keeps TLSConfig.ServerName when the driver moves
	// to another host, after a redirect or a failover.
	HostInCertificateProvided bool
	// TrustServerCertificate reports what the connection string said. Changing
	// it has no effect on connections: TLSConfig decides.
	TrustServerCertificate bool
	// EpaEnabled binds integrated security to the TLS channel (Extended Protection).
	EpaEnabled bool

	// FailOverPartner is the host, or host\instance, tried when Host fails.
	FailOverPartner    string
	FailOverPort       uint64
	FailOverPartnerSPN string
	// MultiSubnetFailover dials all of a name's addresses at once, not in turn.
	MultiSubnetFailover bool
	// ReadOnlyIntent lets an availability group route to a readable secondary.
	// It does not make a session read-only.
	ReadOnlyIntent bool

	// ServerSPN is the service principal for Kerberos and SSPI; empty derives it
	// from the address.
	ServerSPN   string
	Workstation string
	AppName     string
	// ActivityID is 16 bytes that the server's traces show for every connection
	// made from this Config, unless NoTraceID is set.
	ActivityID []byte
	NoTraceID  bool

	// DialTimeout bounds finding and dialing a server: 0 means 15 s, and a
	// negative value no bound.
	DialTimeout time.Duration
	// ConnTimeout bounds the login at each server, and no statement: 0 means 30 s,
	// and a negative value no bound. If it is positive, it bounds dialing too.
	ConnTimeout time.Duration
	// ConnectRetries is how often a login is repeated while its database is unavailable:
	// 0 means as often as fits into ConnTimeout, and a negative value never.
	ConnectRetries int
	// ConnectRetryInterval is the pause before each: 0 means 1 s, doubling up to 10 s.
	ConnectRetryInterval time.Duration
	// KeepAlive is the TCP keep-alive period: 0 means 30 s, and a negative value none.
	KeepAlive time.Duration
	// PacketSize is the packet size to ask for; 0 means 4096.
	PacketSize uint16

	LogFlags Log
	// DisableRetry stops database/sql from moving a statement to another
	// connection when it could not be sent.
	DisableRetry bool
	Encoding     EncodeParameters
	// ColumnEncryption asks for Always Encrypted, which the driver refuses.
	ColumnEncryption bool

	// Parameters holds every key of the connection string, in lower case.
	Parameters map[string]string
	// Protocols is "tcp", or "admin" for the dedicated administrator connection.
	Protocols []string
	// ProtocolParameters is not used by either protocol.
	ProtocolParameters map[string]any
	// BrowserMessage says which port to ask the SQL Server Browser for.
	BrowserMessage BrowserMsg

	// VarCharStrings sends string arguments as varchar rather than nvarchar, so
	// that the server can use an index on a varchar column.
	VarCharStrings bool
	// Limits bounds what a server can make the driver do.
	Limits Limits
}

// Limits are the bounds past which the driver refuses a server's reply. A zero
// field stands for its default.
type Limits struct {
	// ValueSize is the most bytes that one value may take on the wire. The
	// default, 2 GiB less one byte, is the largest that SQL Server stores.
	ValueSize int
	// RowSize is the most bytes that a row's values may take on the wire: 4 GiB
	// by default, or as many as an int holds.
	RowSize int
	// Columns is the most columns in a result: 32,768 by default.
	Columns int
	// Redirects is how often one login may be routed onward: 10 by default.
	Redirects int
	// LoginRounds is how many replies one login may take: 16 by default.
	LoginRounds int
}

// EncodeParameters are the settings that change how values are represented.
type EncodeParameters struct {
	// GuidConversion gives a uniqueidentifier's bytes in the order of its text,
	// not of the wire.
	GuidConversion bool
	// Timezone is the location of dates and times that carry no offset.
	Timezone *time.Location
}

// GetTimezone returns Timezone, or UTC if it is nil.
func (e EncodeParameters) GetTimezone() *time.Location {
	if e.Timezone != nil {
		return e.Timezone
	}
	return time.UTC
}

// Encryption says how much of a connection TLS protects.
type Encryption int

// The values of [Encryption]. They are untyped, as programs also hold them in ints.
const (
	EncryptionOff      = 0 // the login alone, or everything if the server insists
	EncryptionRequired = 1 // everything after PRELOGIN
	EncryptionDisabled = 3 // nothing, not even the password
	EncryptionStrict   = 4 // everything, from the first byte (TDS 8.0)
)

// Log is a set of things to log.
type Log uint64

// The members of [Log].
const (
	LogErrors Log = 1 << iota
	LogMessages
	LogRows
	LogSQL
	LogParams
	LogTransaction
	LogDebug
	LogRetries
	// LogSessionIDs starts each line with the activity and connection ids.
	LogSessionIDs Log = 0x8000
)

// BrowserMsg is a kind of question for the SQL Server Browser.
type BrowserMsg byte

// The values of [BrowserMsg].
const (
	BrowserDefault      BrowserMsg = 0
	BrowserAllInstances BrowserMsg = 0x03 // the instance's ordinary port
	BrowserDAC          BrowserMsg = 0x0f // its dedicated administrator port
)

// The forms of connection string.
const (
	DsnTypeURL  = 1
	DsnTypeOdbc = 2
	DsnTypeAdo  = 3
)

// Keys of [Config.Parameters].
const (
	AppName                = "app name"
	ApplicationIntent      = "applicationintent"
	Certificate            = "certificate"
	ChangePassword         = "change password"
	ConnectionTimeout      = "connection timeout"
	Database               = "database"
	DialTimeout            = "dial timeout"
	DisableRetry           = "disableretry"
	Encrypt                = "encrypt"
	EpaEnabled             = "epa enabled"
	FailOverPort           = "failoverport"
	FailoverPartner        = "failoverpartner"
	FailoverPartnerSpn     = "failoverpartnerspn"
	GuidConversion         = "guid conversion"
	HostNameInCertificate  = "hostnameincertificate"
	KeepAlive              = "keepalive"
	LogParam               = "log"
	MultiSubnetFailover    = "multisubnetfailover"
	NoTraceID              = "notraceid"
	PacketSize             = "packet size"
	Password               = "password"
	Pipe                   = "pipe"
	Port                   = "port"
	Protocol               = "protocol"
	Server                 = "server"
	ServerCertificate      = "servercertificate"
	ServerSpn              = "serverspn"
	TLSMin                 = "tlsmin"
	Timezone               = "timezone"
	TrustServerCertificate = "trustservercertificate"
	UserID                 = "user id"
	WorkstationID          = "workstation id"
)

// Keys for which go-mssqldb exports no name, then our own.
const (
	keyColumnEncryption = "columnencryption"
	keyFedAuth          = "fedauth"
	keyRetryCount       = "connectretrycount"
	keyRetryInterval    = "connectretryinterval"

	keyVarCharStrings = "varchar strings"
	keyMaxValueSize   = "max value size"
	keyMaxRowSize     = "max row size"
	keyMaxColumns     = "max columns"
	keyMaxRedirects   = "max redirects"
	keyMaxLoginRounds = "max login rounds"
)
