package servicetest

import (
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

func (s *Site) errorKinds(t *testing.T) {
	s.Exec(t, insertNote, 1, 1)
	kinds := func(err error) string {
		err = errors.Join(errors.New("first"), fmt.Errorf("wrapped: %w", err))
		return fmt.Sprint(millrace.IsDuplicate(err), millrace.IsForeignKey(err), millrace.IsRetryable(err))
	}
	for statement, want := range map[string]string{
		"INSERT INTO notes (id, user_id) VALUES (1, 1)":  "true false false",
		"UPDATE users SET id = 2 WHERE id = 3":           "true false false",
		"INSERT INTO notes (id, user_id) VALUES (2, 99)": "false true false",
		"DELETE FROM users WHERE id = 1":                 "false true false",
		"UPDATE users SET score = -1":                    "false false false",
		"UPDATE users SET name = NULL":                   "false false false",
	} {
		testkit.Equal(t, kinds(testkit.ErrorOf(s.DB.Exec(s.SQL(statement)))), want, statement)
	}
	if s.Foreign || s.isBabelfish(t) { // which calls a refused row a broken stream
		return
	}
	type note struct{ ID, UserID int }
	for row, want := range map[note]string{{1, 1}: "true false false", {2, 99}: "false true false"} {
		err := testkit.ErrorOf(millrace.Insert(t.Context(), s.DB, s.SQL("notes"), millrace.Slice([]note{{7, 1}, row})))
		testkit.Equal(t, kinds(err), want, fmt.Sprint(err))
	}
}

func (s *Site) transact(t *testing.T) {
	mistake, calls := errors.New("mistake"), 0
	write := func(tx *sql.Tx) error {
		calls++
		return testkit.ErrorOf(tx.Exec(s.SQL(insertNote), calls, 1))
	}
	testkit.WantIs(t, millrace.Transact(t.Context(), s.DB, nil, func(tx *sql.Tx) error { return errors.Join(write(tx), mistake) }), mistake)
	func() {
		defer func() { testkit.Equal(t, recover(), "in work") }()
		_ = millrace.Transact(t.Context(), s.DB, nil, func(tx *sql.Tx) error { testkit.Check(t, write(tx)); panic("in work") })
	}()
	testkit.Check(t, millrace.Transact(t.Context(), s.DB, nil, write))
	s.Want(t, s.DB, "[3]", selectNotes)

	if s.isBabelfish(t) {
		t.Skip("it has no serializable transactions")
	}
	// Both read a score before either writes it, so that one must start again.
	var read, both sync.WaitGroup
	read.Add(2)
	for range 2 {
		both.Go(func() {
			meet := sync.OnceFunc(func() { read.Done(); read.Wait() })
			err := millrace.Transact(t.Context(), s.DB, &sql.TxOptions{Isolation: sql.LevelSerializable}, func(tx *sql.Tx) error {
				score, err := millrace.One[int](t.Context(), tx, s.SQL("SELECT score FROM users WHERE id = 1"))
				if meet(); err != nil {
					return err
				}
				return testkit.ErrorOf(tx.Exec(s.SQL("UPDATE users SET score = ? WHERE id = 1"), score+1))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	both.Wait()
	s.Want(t, s.DB, "[2]", "SELECT score FROM users WHERE id = 1")
}
