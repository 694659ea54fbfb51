package insert

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

const (
	createOrders = "CREATE OR REPLACE TABLE " + target +
		" (id BIGINT AUTO_INCREMENT PRIMARY KEY, customer INT NOT NULL, code VARCHAR(20) NOT NULL, weight DOUBLE, placed DATETIME(6), note TEXT)"
	orderColumns = " (customer, code, weight, placed, note)"
	// rowsInAStatement is where longer statements stop paying.
	rowsInAStatement = 1000
)

type order struct {
	Customer int32
	Code     string
	Weight   float64
	Placed   time.Time
	Note     string
}

func ordersOf(n int) []order {
	orders, start := make([]order, n), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range orders {
		orders[i] = order{int32(i * 7919 % 100_000), fmt.Sprint("A-", i), float64(i%977) / 8, start.Add(time.Duration(i) * 1234567 * time.Microsecond),
			strings.Repeat("it's by the door\n", i%5)}
	}
	return orders
}

// mysqlContest has each contender store the same rows, all or none, on a live server. A turn is many small writes, or one large.
func mysqlContest(r *harness.Run, size int) harness.Contest {
	ctx := context.Background()
	return harness.Contest{
		Name: fmt.Sprint("mysql/rows=", size), Unit: "write", WarmUps: 1, Columns: []harness.Column{harness.Wall.Compared(), harness.CPU.Compared(), harness.Allocs},
		Start: func() ([]harness.Contender, error) {
			db, err := databases.MariaDB(r, *mysqlDSN)
			if err != nil {
				return nil, err
			}
			ours, ourErr := databases.OurMySQL.Open(r, db.DSN, 1)
			theirs, theirErr := databases.GoSQLDriver.With("interpolateParams=true").Open(r, db.DSN, 1)
			orders, writes, sum := ordersOf(size), max(min(*count/size, *count/500), 1), ""
			turn := func(write func() error) func() (harness.Sample, error) {
				return func() (harness.Sample, error) {
					if _, err := db.Exec(createOrders); err != nil {
						return harness.Sample{}, err
					}
					sample, err := harness.Calls(writes, 1, func(int) error { return write() })
					stored, sumErr := millrace.One[string](ctx, db, "SELECT CONCAT_WS(' ', COUNT(*), SUM(CRC32(CONCAT_WS('|', customer, code, weight, placed, note)))) FROM "+target)
					if sum, err = cmp.Or(sum, stored), cmp.Or(err, sumErr); err == nil && (stored != sum || !strings.HasPrefix(sum, fmt.Sprint(writes*size, " "))) {
						err = fmt.Errorf("the count and checksum of %d rows are %s, and were %s", writes*size, stored, sum)
					}
					return sample, err
				}
			}
			return []harness.Contender{
				{Name: "millrace Insert", Side: harness.Ours, Turn: turn(func() error {
					_, err := millrace.Insert(ctx, ours, target, millrace.Slice(orders))
					return err
				})},
				{Name: "go-sql-driver, multi-row INSERT", Side: harness.Peer, Turn: turn(func() error { return insertOrders(theirs, orders) })},
				{Name: "go-sql-driver, LOAD DATA", Side: harness.Peer, Turn: turn(func() error { return loadOrders(theirs, orders) })},
			}, errors.Join(ourErr, theirErr)
		},
	}
}

// insertOrders takes a transaction only if it needs several statements.
func insertOrders(db *sql.DB, orders []order) error {
	insert := func(on millrace.Execer, orders []order) error {
		args := make([]any, 0, 5*len(orders))
		for _, o := range orders {
			args = append(args, o.Customer, o.Code, o.Weight, o.Placed, o.Note)
		}
		_, err := on.ExecContext(context.Background(), "INSERT INTO "+target+orderColumns+" VALUES (?,?,?,?,?)"+strings.Repeat(",(?,?,?,?,?)", len(orders)-1), args...)
		return err
	}
	if len(orders) <= rowsInAStatement {
		return insert(db, orders)
	}
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	for some := range slices.Chunk(orders, rowsInAStatement) {
		if err := insert(tx, some); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

var fieldEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`)

// loadOrders writes lines as the server reads them. It does not look for warnings, as a careful program would have to.
func loadOrders(db *sql.DB, orders []order) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	gomysql.RegisterReaderHandler("orders", func() io.Reader { return reader })
	go func() {
		w := bufio.NewWriterSize(writer, min(256*len(orders), 64<<10))
		for _, o := range orders { // an error of w's lasts until Flush
			_, _ = w.Write(append(strconv.AppendInt(w.AvailableBuffer(), int64(o.Customer), 10), '\t'))
			_, _ = fieldEscaper.WriteString(w, o.Code)
			line := append(strconv.AppendFloat(append(w.AvailableBuffer(), '\t'), o.Weight, 'g', -1, 64), '\t')
			_, _ = w.Write(append(o.Placed.AppendFormat(line, "2006-01-02 15:04:05.999999"), '\t'))
			_, _ = fieldEscaper.WriteString(w, o.Note)
			_ = w.WriteByte('\n')
		}
		writer.CloseWithError(w.Flush())
	}()
	_, err := db.Exec("LOAD DATA LOCAL INFILE 'Reader::orders' INTO TABLE " + target + " CHARACTER SET utf8mb4" + orderColumns)
	return err
}
