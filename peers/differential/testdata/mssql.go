// A program for go-mssqldb, which must compile with only its imports changed.
package program

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"net"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/batch"
	"github.com/microsoft/go-mssqldb/msdsn"
	"github.com/shopspring/decimal"
)

func init() {
	sql.Register("wrapped", &mssql.Driver{})
	mssql.SetLogger(log.Default())
}

func open(dsn string, token func(context.Context) (string, error)) (*sql.DB, error) {
	if token != nil {
		connector, err := mssql.NewConnectorWithAccessTokenProvider(dsn, token)
		return sql.OpenDB(connector), err
	}
	cfg, err := msdsn.Parse(dsn)
	cfg.Database, cfg.Encryption, cfg.LogFlags, cfg.DialTimeout = "shop", msdsn.EncryptionStrict, msdsn.LogErrors|msdsn.LogSQL, time.Second
	log.Print(cfg.URL().Redacted())
	connector := mssql.NewConnectorConfig(cfg)
	connector.SessionInitSQL, connector.Dialer = "SET XACT_ABORT ON", &net.Dialer{}
	return sql.OpenDB(connector), err
}

func call(db *sql.DB, id mssql.UniqueIdentifier) (int32, error) {
	var status mssql.ReturnStatus
	var total mssql.Money[decimal.Decimal]
	lines := mssql.TVP{TypeName: "dbo.Lines", Value: []struct{ N int }{{1}}}
	_, err := db.Exec("dbo.Place", id, mssql.NullUniqueIdentifier{UUID: id, Valid: true}, mssql.VarChar("a"), mssql.NVarCharMax("b"),
		mssql.DateTime1(time.Now()), lines, sql.Named("total", sql.Out{Dest: &total}), &status)
	return int32(status), err
}

func duplicate(err error) bool {
	var e mssql.Error
	return errors.As(err, &e) && (e.Number == 2627 || e.All[0].SQLErrorNumber() == 2601) && !errors.As(err, &mssql.StreamError{})
}

func load(ctx context.Context, conn *sql.Conn, script string) error {
	for _, statement := range append(batch.Split(script, "GO"), mssql.CopyIn("t", mssql.BulkOptions{Tablock: true, Order: []string{"id"}}, "id")) {
		log.Print(statement, mssql.TSQLQuoter{}.ID("t"))
	}
	return conn.Raw(func(raw any) error {
		bulk := raw.(*mssql.Conn).CreateBulkContext(ctx, "t", []string{"id"})
		bulk.Options.KeepNulls = true
		if err := bulk.AddRow([]any{1}); err != nil {
			return err
		}
		_, err := bulk.Done()
		return err
	})
}
