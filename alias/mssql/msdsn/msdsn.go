// Package msdsn stands in for go-mssqldb's, with the names of [github.com/millrace/millrace/mssql/msdsn].
package msdsn

import "github.com/millrace/millrace/mssql/msdsn"

const (
	AppName                = msdsn.AppName
	ApplicationIntent      = msdsn.ApplicationIntent
	BrowserAllInstances    = msdsn.BrowserAllInstances
	BrowserDAC             = msdsn.BrowserDAC
	BrowserDefault         = msdsn.BrowserDefault
	Certificate            = msdsn.Certificate
	ChangePassword         = msdsn.ChangePassword
	ConnectionTimeout      = msdsn.ConnectionTimeout
	Database               = msdsn.Database
	DialTimeout            = msdsn.DialTimeout
	DisableRetry           = msdsn.DisableRetry
	DsnTypeAdo             = msdsn.DsnTypeAdo
	DsnTypeOdbc            = msdsn.DsnTypeOdbc
	DsnTypeURL             = msdsn.DsnTypeURL
	Encrypt                = msdsn.Encrypt
	EncryptionDisabled     = msdsn.EncryptionDisabled
	EncryptionOff          = msdsn.EncryptionOff
	EncryptionRequired     = msdsn.EncryptionRequired
	EncryptionStrict       = msdsn.EncryptionStrict
	EpaEnabled             = msdsn.EpaEnabled
	FailOverPort           = msdsn.FailOverPort
	FailoverPartner        = msdsn.FailoverPartner
	FailoverPartnerSpn     = msdsn.FailoverPartnerSpn
	GuidConversion         = msdsn.GuidConversion
	HostNameInCertificate  = msdsn.HostNameInCertificate
	KeepAlive              = msdsn.KeepAlive
	LogDebug               = msdsn.LogDebug
	LogErrors              = msdsn.LogErrors
	LogMessages            = msdsn.LogMessages
	LogParam               = msdsn.LogParam
	LogParams              = msdsn.LogParams
	LogRetries             = msdsn.LogRetries
	LogRows                = msdsn.LogRows
	LogSQL                 = msdsn.LogSQL
	LogSessionIDs          = msdsn.LogSessionIDs
	LogTransaction         = msdsn.LogTransaction
	MultiSubnetFailover    = msdsn.MultiSubnetFailover
	NoTraceID              = msdsn.NoTraceID
	PacketSize             = msdsn.PacketSize
	Password               = msdsn.Password
	Pipe                   = msdsn.Pipe
	Port                   = msdsn.Port
	Protocol               = msdsn.Protocol
	Server                 = msdsn.Server
	ServerCertificate      = msdsn.ServerCertificate
	ServerSpn              = msdsn.ServerSpn
	TLSMin                 = msdsn.TLSMin
	Timezone               = msdsn.Timezone
	TrustServerCertificate = msdsn.TrustServerCertificate
	UserID                 = msdsn.UserID
	WorkstationID          = msdsn.WorkstationID
)

type (
	BrowserMsg       = msdsn.BrowserMsg
	Config           = msdsn.Config
	EncodeParameters = msdsn.EncodeParameters
	Encryption       = msdsn.Encryption
	Log              = msdsn.Log
)

var (
	Parse                = msdsn.Parse
	SetupTLS             = msdsn.SetupTLS
	TLSVersionFromString = msdsn.TLSVersionFromString
)
