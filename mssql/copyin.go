package mssql

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/convert"
)

const copyInPrefix = "INSERTBULK "

// copyInText is what follows copyInPrefix, as JSON.
type copyInText struct {
	TableName   string
	ColumnsName []string
	Options     BulkOptions
}

// CopyIn returns the text of a statement that is a bulk copy. Prepare it in a
// transaction or on a [database/sql.Conn], call Exec with each row, and then once
// with no arguments. Closing the statement before that stores nothing.
func CopyIn(table string, options BulkOptions, columns ...string) string {
	text, _ := json.Marshal(copyInText{table, columns, options}) // nothing in it can fail
	return copyInPrefix + string(text)
}

func isCopyIn(query string) bool {
	return len(query) > len(copyInPrefix) && strings.EqualFold(query[:len(copyInPrefix)], copyInPrefix)
}

type copyIn struct {
	text string
	bulk *Bulk
}

func (c *Conn) prepareCopyIn(query string) (driver.Stmt, error) {
	var text copyInText
	if err := json.Unmarshal([]byte(query[len(copyInPrefix):]), &text); err != nil {
		return nil, fmt.Errorf("mssql: the statement does not come from CopyIn: %w", err)
	}
	bulk := c.CreateBulk(text.TableName, text.ColumnsName)
	bulk.Options = text.Options
	return copyIn{query, bulk}, nil
}

func (copyIn) NumInput() int { return -1 }

func (s copyIn) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	for _, arg := range args {
		if arg.Name != "" {
			return nil, fmt.Errorf("mssql: argument %q has a name, but a CopyIn statement takes its values in the order of its columns", arg.Name)
		}
	}
	c := s.bulk.conn
	if c.copying = s.text; s.bulk.load == nil {
		if _, stranded := c.connector.strandedCopies.LoadAndDelete(s.text); stranded {
			return nil, errors.New("mssql: a bulk copy lost its connection to the pool, and stored nothing: prepare CopyIn on a Tx or a Conn, not on the DB")
		}
	}
	if len(args) == 0 {
		rows, err := s.bulk.done(ctx)
		return driver.RowsAffected(rows), err
	}
	return driver.RowsAffected(0), s.bulk.add(ctx, len(args), func(i int) any { return args[i].Value })
}

func (s copyIn) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), convert.Numbered(args))
}

func (copyIn) Query([]driver.Value) (driver.Rows, error) {
	return nil, errors.New("mssql: a CopyIn statement gives no rows: call Exec")
}

// Close withdraws an unfinished copy, and gives up on a server that does not answer.
func (s copyIn) Close() error {
	if b := s.bulk; b.load != nil && b.begin(b.ctx) == nil {
		ctx, cancel := context.WithTimeout(b.ctx, b.conn.wire.bounds.attention)
		defer cancel()
		b.load.abort(ctx)
		b.err = errBulkDone
	}
	return nil
}
