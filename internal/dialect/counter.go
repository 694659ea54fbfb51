package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"math/big"
	"slices"

	"github.com/millrace/millrace"
)

// A Counter numbers the rows of a column.
type Counter struct {
	Column string   `json:"column"`
	Next   *big.Int `json:"next"` // nil if the user may not know
	Step   int64    `json:"step"`

	sequence string
	isUnused bool // it has numbered no row yet
	follows  bool // it moves past any number that is stored
}

// Counters returns those of the table's columns.
func (t Table) Counters(ctx context.Context, conn *sql.Conn, columns []Column) ([]Counter, error) {
	if !slices.ContainsFunc(columns, func(c Column) bool { return c.IsCounter }) {
		return nil, nil
	}
	counters, err := t.dialect.counters(ctx, conn, t)
	if err != nil && !means(err, unsupported) {
		return nil, fmt.Errorf("reading the counter of %s: %w", t, err)
	}
	return counters, nil
}

// Advance moves the counters of the columns that were written past their values, and as
// far as the source's, which are under the same names. None moves back.
func (t Table) Advance(ctx context.Context, conn *sql.Conn, written []Column, source []Counter) error {
	if !t.dialect.features().lazyCounters && len(source) == 0 {
		return nil
	}
	counters, err := t.Counters(ctx, conn, written)
	for _, c := range counters {
		if err != nil || !Named(written, c.Column).IsCounter {
			continue
		} else if c.Next == nil {
			return fmt.Errorf("this user may not read the counter of column %q", c.Column)
		}
		was := c.Next
		reach := func(n *big.Int) {
			if n != nil && int64(n.Cmp(c.Next))*c.Step > 0 {
				c.Next = n
			}
		}
		if at := slices.IndexFunc(source, func(s Counter) bool { return s.Column == c.Column && s.Step > 0 == (c.Step > 0) }); at >= 0 {
			reach(source[at].Next)
		}
		if !c.follows {
			extreme := map[bool]string{true: "MAX(", false: "MIN("}[c.Step > 0]
			var last sql.NullString
			last, err = millrace.One[sql.NullString](ctx, conn, t.Rows("").query(extreme+t.dialect.syntax().Quote(c.Column)+")"))
			if n := integer(last.String); n != nil {
				reach(n.Add(n, big.NewInt(c.Step)))
			}
		}
		if err == nil && c.Next != was {
			err = t.dialect.setCounter(ctx, conn, t, c)
		}
	}
	return err
}

// integer returns nil for text that is none.
func integer(text string) *big.Int {
	n, _ := new(big.Int).SetString(text, 10)
	return n
}

func (c Counter) last() *big.Int { return new(big.Int).Sub(c.Next, big.NewInt(c.Step)) }
