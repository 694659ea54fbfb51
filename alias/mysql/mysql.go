// Package mysql stands in for github.com/go-sql-driver/mysql, so that a program and all
// its dependencies use millrace's driver. It is not for importing, but for go.mod:
//
//	go mod edit -replace github.com/go-sql-driver/mysql=github.com/millrace/millrace/alias/mysql@latest
//	go mod tidy
//
// Each name is that of package [github.com/millrace/millrace/mysql].
package mysql

import (
	"github.com/millrace/millrace/mysql"
	_ "github.com/millrace/millrace/mysql/dropin"
)

type (
	AuthContext     = mysql.AuthContext
	AuthPlugin      = mysql.AuthPlugin
	Config          = mysql.Config
	DialContextFunc = mysql.DialContextFunc
	DialFunc        = mysql.DialFunc //nolint:staticcheck // old programs use it
	Logger          = mysql.Logger
	MySQLDriver     = mysql.MySQLDriver
	MySQLError      = mysql.MySQLError
	NopLogger       = mysql.NopLogger
	NullTime        = mysql.NullTime //nolint:staticcheck // old programs use it
	Option          = mysql.Option
	Result          = mysql.Result
)

var (
	ErrBusyBuffer                = mysql.ErrBusyBuffer
	ErrCleartextPassword         = mysql.ErrCleartextPassword
	ErrInvalidConn               = mysql.ErrInvalidConn
	ErrMalformPkt                = mysql.ErrMalformPkt
	ErrNativePassword            = mysql.ErrNativePassword
	ErrNoTLS                     = mysql.ErrNoTLS
	ErrOldPassword               = mysql.ErrOldPassword
	ErrOldProtocol               = mysql.ErrOldProtocol
	ErrOpenIDConnectCapabilities = mysql.ErrOpenIDConnectCapabilities
	ErrOpenIDConnectSwitch       = mysql.ErrOpenIDConnectSwitch
	ErrOpenIDConnectTLS          = mysql.ErrOpenIDConnectTLS
	ErrOpenIDConnectToken        = mysql.ErrOpenIDConnectToken
	ErrPktSync                   = mysql.ErrPktSync
	ErrPktSyncMul                = mysql.ErrPktSyncMul
	ErrPktTooLarge               = mysql.ErrPktTooLarge
	ErrUnknownPlugin             = mysql.ErrUnknownPlugin
)

var (
	AddParam                = mysql.AddParam
	BeforeConnect           = mysql.BeforeConnect
	Charset                 = mysql.Charset
	DeregisterDialContext   = mysql.DeregisterDialContext
	DeregisterLocalFile     = mysql.DeregisterLocalFile
	DeregisterReaderHandler = mysql.DeregisterReaderHandler
	DeregisterServerPubKey  = mysql.DeregisterServerPubKey
	DeregisterTLSConfig     = mysql.DeregisterTLSConfig
	EnableCompression       = mysql.EnableCompression
	NewConfig               = mysql.NewConfig
	NewConnector            = mysql.NewConnector
	OIDCToken               = mysql.OIDCToken
	ParseDSN                = mysql.ParseDSN
	RegisterAuthPlugin      = mysql.RegisterAuthPlugin
	RegisterDial            = mysql.RegisterDial //nolint:staticcheck // old programs use it
	RegisterDialContext     = mysql.RegisterDialContext
	RegisterLocalFile       = mysql.RegisterLocalFile
	RegisterReaderHandler   = mysql.RegisterReaderHandler
	RegisterServerPubKey    = mysql.RegisterServerPubKey
	RegisterTLSConfig       = mysql.RegisterTLSConfig
	SetLogger               = mysql.SetLogger
	TimeTruncate            = mysql.TimeTruncate
	TinyInt1IsBool          = mysql.TinyInt1IsBool
)
