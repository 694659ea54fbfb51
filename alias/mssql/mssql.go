// Package mssql stands in for github.com/microsoft/go-mssqldb, or for its earlier path
// github.com/denisenkom/go-mssqldb, so that a program and all its dependencies use
// millrace's driver. It is not for importing, but for go.mod:
//
//	go mod edit -replace github.com/microsoft/go-mssqldb=github.com/millrace/millrace/alias/mssql@latest
//	go mod tidy
//
// Each name is that of package [github.com/millrace/millrace/mssql].
package mssql

import (
	"database/sql/driver"

	"github.com/millrace/millrace/mssql"
	_ "github.com/millrace/millrace/mssql/dropin"
)

const (
	FedAuthADALWorkflowIntegrated = mssql.FedAuthADALWorkflowIntegrated
	FedAuthADALWorkflowMSI        = mssql.FedAuthADALWorkflowMSI
	FedAuthADALWorkflowNone       = mssql.FedAuthADALWorkflowNone
	FedAuthADALWorkflowPassword   = mssql.FedAuthADALWorkflowPassword
)

type (
	Bulk                   = mssql.Bulk
	BulkOptions            = mssql.BulkOptions
	Conn                   = mssql.Conn
	Connector              = mssql.Connector
	ContextLogger          = mssql.ContextLogger
	DateTime1              = mssql.DateTime1
	DateTimeOffset         = mssql.DateTimeOffset
	Dialer                 = mssql.Dialer
	Driver                 = mssql.Driver
	Error                  = mssql.Error
	HostDialer             = mssql.HostDialer
	Logger                 = mssql.Logger
	Money[D driver.Valuer] = mssql.Money[D]
	NChar                  = mssql.NChar
	NVarCharMax            = mssql.NVarCharMax
	NullDate               = mssql.NullDate
	NullDateTime           = mssql.NullDateTime
	NullTime               = mssql.NullTime
	NullUniqueIdentifier   = mssql.NullUniqueIdentifier
	Result                 = mssql.Result
	RetryableError         = mssql.RetryableError
	ReturnStatus           = mssql.ReturnStatus
	ServerError            = mssql.ServerError
	Stmt                   = mssql.Stmt
	StreamError            = mssql.StreamError
	TSQLQuoter             = mssql.TSQLQuoter
	TVP                    = mssql.TVP
	UniqueIdentifier       = mssql.UniqueIdentifier
	VarChar                = mssql.VarChar
	VarCharMax             = mssql.VarCharMax
)

var (
	ErrorEmptyTVPTypeName = mssql.ErrorEmptyTVPTypeName
	ErrorObjectName       = mssql.ErrorObjectName
	ErrorSkip             = mssql.ErrorSkip
	ErrorTypeSlice        = mssql.ErrorTypeSlice
	ErrorTypeSliceIsEmpty = mssql.ErrorTypeSliceIsEmpty
)

var (
	CopyIn                              = mssql.CopyIn
	NewAccessTokenConnector             = mssql.NewAccessTokenConnector
	NewActiveDirectoryTokenConnector    = mssql.NewActiveDirectoryTokenConnector
	NewConnector                        = mssql.NewConnector
	NewConnectorConfig                  = mssql.NewConnectorConfig
	NewConnectorWithAccessTokenProvider = mssql.NewConnectorWithAccessTokenProvider
	NewConnectorWithProcessQueryText    = mssql.NewConnectorWithProcessQueryText
	NewSecurityTokenConnector           = mssql.NewSecurityTokenConnector
	SetContextLogger                    = mssql.SetContextLogger
	SetLogger                           = mssql.SetLogger
)
