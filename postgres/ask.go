package postgres

import (
	"cmp"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// This file has the driver's own statements.

const (
	executeMessage = "E\x00\x00\x00\x09" + "\x00" + "\x00\x00\x00\x00" // the unnamed portal, to its end
	syncMessage    = "S\x00\x00\x00\x04"
)

// An answer is the rows of one of them, as text. A NULL is empty.
type answer struct {
	rows [][]string
	size int
}

func (a *answer) add(body []byte) error {
	const largest, perValue = 16 << 20, 16
	var row pgproto3.DataRow
	if err := row.Decode(body); err != nil {
		return malformed("%w", err)
	}
	if a.size += len(body) + perValue*(1+len(row.Values)); a.size > largest {
		return malformed("the answer to one of the driver's own queries is too long")
	}
	values := make([]string, len(row.Values))
	for i, value := range row.Values {
		values[i] = string(value)
	}
	a.rows = append(a.rows, values)
	return nil
}

// sendScript sends statements in the simple protocol.
func (c *conn) sendScript(script string, r reply) error {
	if err := cmp.Or(checkText(script), c.add(&pgproto3.Query{String: script})); err != nil {
		c.out = c.out[:0]
		return err
	}
	r.mustRun = true
	return c.send(r)
}

// checkText refuses SQL that would end early, and have its rest read as more of the message.
func checkText(query string) error {
	if strings.IndexByte(query, 0) >= 0 {
		return errors.New("postgres: the statement has a NUL, which PostgreSQL does not allow; pass such bytes as an argument for a bytea")
	}
	return nil
}

// exec runs statements, and drops their rows.
func (c *conn) exec(script string) error {
	if err := c.sendScript(script, reply{}); err != nil {
		return err
	}
	return c.drain()
}

// askPlainly runs a query that needs no arguments.
func (c *conn) askPlainly(query string) ([][]string, error) {
	var table answer
	err := c.sendScript(query, reply{table: &table})
	if err == nil {
		err = c.drain()
	}
	return table.rows, err
}

// addStatement adds a short statement of ours to a request in the extended protocol. Its arguments are text.
func (c *conn) addStatement(query string, args ...string) {
	bind := pgproto3.Bind{}
	for _, arg := range args {
		bind.Parameters = append(bind.Parameters, []byte(arg))
	}
	_, _ = c.add(&pgproto3.Parse{Query: query}), c.add(&bind) // they fail only for their size
	c.out = append(c.out, executeMessage...)
}
