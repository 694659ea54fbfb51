// Package dialect holds the SQL that parallel reads and moves of tables need. A
// [Dialect] answers for one database, in a file of its own, and nothing outside
// this package asks which database it has. It imports no driver and no codec.
package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/sqltext"
)

// dialects are in the order in which a server is probed for them. PostgreSQL comes
// first, as another's probe would fail there, and so end the caller's transaction.
var dialects = []Dialect{postgres{}, sqlServer{}, mysql{}}

// A Dialect answers for one database. Its unexported methods serve [Table], [Rows]
// and this package's functions.
type Dialect interface {
	cataloguer
	merger
	// Horizon finds the transactions that are open in the session's database.
	Horizon(ctx context.Context, conn *sql.Conn) (Horizon, error)
	// setBack returns by how much the server's wall clocks may be set back within a day of now.
	setBack(ctx context.Context, conn *sql.Conn) (time.Duration, error)
	// checkRemoval is [Removal.Check].
	checkRemoval(ctx context.Context, conn *sql.Conn, r Removal) error

	// Name is what people call the database, and what its driver's SQLDialect returns.
	Name() string
	features() features
	// recognizes reports whether a server is of this kind.
	recognizes(ctx context.Context, db millrace.Querier) (bool, error)
	// meaning classifies a refusal by this kind of server.
	meaning(err error) meaning

	// Grammar returns the rules by which the sessions of db read SQL.
	Grammar(ctx context.Context, db millrace.Querier) (Grammar, error)
	syntax() *sqltext.Syntax
	// mostNameParts is how many dotted parts a table's name can have.
	mostNameParts() int
	// checkName refuses a name that the server would change.
	checkName(name string) error
	selectNothing(columns, from string) string

	columns(ctx context.Context, db millrace.Querier, t Table) ([]Column, error)
	indexes(ctx context.Context, db millrace.Querier, t Table) ([]IndexColumn, error)
	lacksTransactions(ctx context.Context, db millrace.Querier, t Table) (bool, error)
	estimateRows(ctx context.Context, db millrace.Querier, t Table) (int64, error)
	traits(ctx context.Context, db millrace.Querier, t Table) ([]Traits, error)
	// pages returns how many a table has, or nothing if conditions cannot choose some of them.
	pages(ctx context.Context, db millrace.Querier, t Table) ([]int64, error)

	// mostDigits is how many a decimal can have.
	mostDigits() int
	// parseType gives meaning to a type that has the form of one.
	parseType(spelled spelledType) (Type, error)
	// design gives a type to each of a new table's columns that has none, and settles its key and options.
	design(ctx context.Context, db millrace.Querier, d *Design) error
	// create runs a design's statement. The table is unfinished until it is kept.
	create(ctx context.Context, conn *sql.Conn, d *Design, warn func(string)) (Creation, error)
	// rehearse returns what the server can tell against a design without creating it.
	rehearse(ctx context.Context, conn *sql.Conn, d *Design) error
	// abandon drops an unfinished table.
	abandon(ctx context.Context, conn *sql.Conn, t Table) error
	isMarked(ctx context.Context, db millrace.Querier, t Table) bool
	// isUnfinished reports whether create would replace a table.
	isUnfinished(ctx context.Context, db millrace.Querier, t Table) bool
	// Limits returns for each column what it refuses of the values that its field's type has.
	Limits(ctx context.Context, db millrace.Querier, fields []frame.Field, columns []Column) ([]Limit, error)
	// Remedy says what to do about a server's refusal of a row or a table, if it knows.
	Remedy(err error, column Column) string
	// AdmitDates has a session store, until undo, the dates that its kind of server has and no
	// calendar does: all of them, or only those with a zero for a part.
	AdmitDates(ctx context.Context, conn *sql.Conn, all bool) (undo func(), err error)
	// SelfReferences returns a table's foreign keys, if one of them leads to the table itself and
	// the server checks each row before it has seen the next.
	SelfReferences(ctx context.Context, db millrace.Querier, t Table) (References, error)
	// ColumnsBehind returns the columns of the tables that a query names, if its server may change text on the way out.
	ColumnsBehind(ctx context.Context, db millrace.Querier, query string) ([]Column, error)

	// extremes returns the select list and the conditions that find the range of a
	// quoted key, or an error if conditions would not divide its values.
	extremes(ctx context.Context, db millrace.Querier, key string, t frame.Type) (list string, conditions []string, err error)
	// ScansAll reports whether the server says that it has no index for a query.
	ScansAll(ctx context.Context, db millrace.Querier, query string, args ...any) bool

	// ready does what [Borrow] promises, as far as the server lets it, and returns the way back if it knows one.
	ready(ctx context.Context, conn *sql.Conn, n needs) (putBack func(context.Context, *sql.Conn) error, err error)
	// selectPlace selects a session's server, and the name of its database.
	selectPlace() string
	// InUTC returns the statements after which a session's instants are wall clocks of UTC.
	InUTC() []string
	// Offset returns by how many seconds a session's clock is ahead of UTC, if it is known to be so all year.
	Offset(ctx context.Context, db millrace.Querier) (seconds int, fixed bool, err error)
	// AgainstCuts returns the statements that keep a query's values whole where Warnings could not tell of a cut.
	AgainstCuts(query string) []string
	// Warnings returns what the server remarked on the query that conn has just read
	// to its end. The error is an [ErrCut] if the result is not what was asked for.
	Warnings(ctx context.Context, conn *sql.Conn, query string) ([]string, error)
	// ReadsBlockWrites reports whether a result that is not read on can keep writers of its tables waiting.
	ReadsBlockWrites() bool

	// Snapshot returns how so many statements, which read the tables that query does, can see one moment.
	Snapshot(ctx context.Context, conn *sql.Conn, query string, statements int) (Snapshot, error)
}

// A Grammar is what one must know of a database's SQL to tell whether a query gives
// the same rows each time. Its lists hold tokens in capitals, between spaces; a
// function has its opening bracket.
type Grammar struct {
	sqltext.Syntax
	Starts string // can start a derived table
	Limits string // choose some of the rows
	Random string // give other values each time
	Clocks string // give the time
}

// Of returns the dialect of db. Our drivers name theirs. Any other, and a
// connection or a transaction, which hides its driver, costs a query or two.
func Of(ctx context.Context, db millrace.Querier) (Dialect, error) {
	if pool, ok := db.(interface{ Driver() driver.Driver }); ok {
		if named, ok := pool.Driver().(interface{ SQLDialect() string }); ok {
			if d := ByName(named.SQLDialect()); d != nil {
				return d, nil
			}
		}
	}
	failure := errors.New("millrace knows none like it")
	for _, d := range dialects {
		if is, err := d.recognizes(ctx, db); is {
			return d, nil
		} else if err != nil {
			failure = err
		}
	}
	return nil, fmt.Errorf("asking which database this is: %w", failure)
}

// ErrCut is the error of a result that the server changed, with only a warning.
var ErrCut = errors.New("the server cut the result")

// A meaning is a set of things that a server's refusal says.
type meaning uint8

const (
	denied      meaning = 1 << iota // the login
	mistake                         // in syntax, names or privileges
	orphan                          // a row refers to one that is not there
	unsupported                     // what a server says that has the protocol, but not this statement or catalogue
)

func means(err error, m meaning) bool {
	return slices.ContainsFunc(dialects, func(d Dialect) bool { return d.meaning(err)&m != 0 })
}

// IsDenied reports whether a server refused a login's user or password.
func IsDenied(err error) bool { return means(err, denied) }

// IsMissing reports whether a statement named a table that does not exist.
func IsMissing(err error) bool {
	number, _ := mysqlCode(err)
	return number == 1146 || driverkit.PostgresState(err) == "42P01" || driverkit.SQLServerNumber(err) == 208
}

// IsMistake reports whether a statement failed as it would again: for its syntax,
// names or privileges, or for a value that was cut. Any other failure is worth a retry.
func IsMistake(err error) bool { return means(err, mistake) || errors.Is(err, ErrCut) }
