package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	theirmysql "github.com/go-sql-driver/mysql"
	theirmssql "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace/internal/sqltext"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mssql/msdsn"
	"github.com/millrace/millrace/mysql"
)

// A target is the user's server, opened with both drivers.
type target struct {
	incumbent    string
	theirs, ours *sql.DB
	password     string
	protocols    []protocol
	refuseWrites func(query string) error
	// readOnly makes the server refuse writes, if it has a way.
	readOnly       string
	guidConversion bool
}

var targets = map[string]func(dsn string) (*target, error){"mysql": openMySQL, "mssql": openSQLServer}

// The parsers' own errors may quote a part of the DSN, which may be the password.
func badDSN(driver string) error {
	return fmt.Errorf("%s does not accept $%s; its reason is withheld, as that might show the password", driver, dsnVariable)
}

func openMySQL(dsn string) (*target, error) {
	ours, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, err // ours hold no password
	}
	// Without an @, the user and password are taken for a network's name.
	if !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, ours.Net) {
		return nil, fmt.Errorf("$%s must have the form user:password@tcp(host:port)/database", dsnVariable)
	}
	ours.MultiStatements, ours.AllowAllFiles = false, false
	theirs, err := theirMySQLConfig(ours)
	if err != nil {
		return nil, err
	}
	theirConnector, theirErr := theirmysql.NewConnector(theirs)
	ourConnector, ourErr := mysql.NewConnector(ours)
	if err := errors.Join(theirErr, ourErr); err != nil {
		return nil, err
	}
	return &target{
		incumbent: "go-sql-driver", theirs: sql.OpenDB(theirConnector), ours: sql.OpenDB(ourConnector), password: ours.Passwd,
		protocols: []protocol{asText, prepared}, refuseWrites: refuseMySQLWrites,
		// A read-only transaction is not enough, as DDL ends it and then runs.
		readOnly: "SET SESSION TRANSACTION READ ONLY",
	}, nil
}

func openSQLServer(dsn string) (*target, error) {
	ours, err := msdsn.Parse(dsn)
	if err != nil {
		return nil, err // ours hold no password
	}
	if ours.ChangePassword != "" {
		return nil, fmt.Errorf(`$%s would change the password: leave out "change password"`, dsnVariable)
	}
	theirs, err := theirSQLServerConfig(dsn, ours)
	if err != nil {
		return nil, err
	}
	return &target{
		incumbent: "go-mssqldb", theirs: sql.OpenDB(theirmssql.NewConnectorConfig(theirs)), ours: sql.OpenDB(mssql.NewConnectorConfig(ours)), password: ours.Password,
		protocols: []protocol{asText}, refuseWrites: refuseSQLServerWrites, guidConversion: ours.Encoding.GuidConversion,
	}, nil
}

func (t *target) close() {
	t.theirs.Close()
	t.ours.Close()
}

var (
	// A read-only session may still write files.
	mysqlWrite = regexp.MustCompile(`(?i)\b(OUTFILE|DUMPFILE)\b`)
	// T-SQL needs nothing between statements, so a write can start anywhere.
	tsqlWrite = regexp.MustCompile(`(?i)(?:^|[^A-Z_@#])(INSERT|UPDATE|DELETE|MERGE|INTO|TRUNCATE|CREATE|ALTER|DROP|GRANT|DENY|REVOKE|EXEC|EXECUTE|` +
		`COMMIT|ROLLBACK|BEGIN|SET|USE|DBCC|BACKUP|RESTORE|KILL|SHUTDOWN|RECONFIGURE|CHECKPOINT|TRIGGER|WRITETEXT|UPDATETEXT|OPENQUERY|OPENROWSET|NEXT\s+VALUE)\b`)
	errNotAQuery = errors.New("not run: it must start with SELECT or WITH")
)

// startsAsQuery does not look into a comment that a server may run.
func startsAsQuery(syntax *sqltext.Syntax, query string) bool {
	token, rest := syntax.Next(query)
	for token.Is("(") || token.Is(";") {
		token, rest = syntax.Next(rest)
	}
	return token.Is("SELECT") || token.Is("WITH")
}

func refuseMySQLWrites(query string) error {
	if !startsAsQuery(&sqltext.MySQL, query) {
		return errNotAQuery
	}
	if word := mysqlWrite.FindString(query); word != "" {
		return fmt.Errorf("not run: %s would write a file", word)
	}
	return nil
}

func refuseSQLServerWrites(query string) error {
	if !startsAsQuery(&sqltext.SQLServer, query) {
		return errNotAQuery
	}
	var bare strings.Builder // without its strings, quoted names and comments
	for query != "" {
		var token sqltext.Token
		switch token, query = sqltext.SQLServer.Cut(query); token.Kind {
		case sqltext.String, sqltext.QuotedName, sqltext.Comment, sqltext.Unclosed:
			bare.WriteByte(' ')
		default:
			bare.WriteString(token.Text)
		}
	}
	if found := tsqlWrite.FindStringSubmatch(bare.String()); found != nil {
		return fmt.Errorf("not run: %s may write; if it is a name, put it in brackets", found[1])
	}
	return nil
}

// A protocol is a way to send a query. MySQL codes its rows differently for each.
type protocol string

const (
	asText   protocol = "as text"
	prepared protocol = "prepared"
)

type query struct {
	text     string
	protocol protocol
}

// rows runs the query. Closing the transaction closes the statement.
func (q query) rows(ctx context.Context, tx *sql.Tx) (*sql.Rows, error) {
	if q.protocol == asText {
		return tx.QueryContext(ctx, q.text)
	}
	stmt, err := tx.PrepareContext(ctx, q.text)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx)
}

// withoutWriting lends use a transaction that is then rolled back.
func (t *target) withoutWriting(ctx context.Context, db *sql.DB, use func(*sql.Tx) error) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if t.readOnly != "" {
		if _, err := conn.ExecContext(ctx, t.readOnly); err != nil {
			return err
		}
	}
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{ReadOnly: t.readOnly != ""})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // if it fails the connection is closed, to the same effect
	return use(tx)
}
