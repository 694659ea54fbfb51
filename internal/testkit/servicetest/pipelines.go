package servicetest

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

func (s *Site) results(t *testing.T) {
	for round := range 2 { // the second meets cached statements
		var (
			p       millrace.Pipeline
			ann     user
			some    []user
			none    = []int{9}
			changed sql.Result
			score   int
		)
		millrace.QueueOne(&p, &ann, s.SQL("SELECT id, name, score FROM users WHERE id = ?"), 1, millrace.IgnoreExtraColumns)
		millrace.QueueAll(&p, &some, s.SQL("SELECT id, name FROM users WHERE id IN (?) ORDER BY id"), millrace.In([]int{3, 2, 7}))
		millrace.QueueAll(&p, &none, s.SQL(selectNotes))
		millrace.QueueExec(&p, &changed, s.SQL("UPDATE users SET score = score + 5 WHERE id > ?"), 1)
		millrace.QueueExec(&p, nil, s.SQL("SELECT id FROM users"))
		millrace.QueueOne(&p, &score, s.SQL("SELECT score FROM users WHERE name = ?"), "Bo")
		testkit.Check(t, p.Run(t.Context(), s.DB))
		testkit.Equal(t, fmt.Sprint(ann, some, none, testkit.Must(changed.RowsAffected()), score), fmt.Sprint("{1 Ann} [{2 Bo} {3 Cy}] [] 2 ", 5+5*round))
	}
	s.Want(t, s.DB, "[0 10 10]", "SELECT score FROM users ORDER BY id")
	testkit.Check(t, new(millrace.Pipeline).Run(t.Context(), s.DB))
}

type panicking struct{}

func (*panicking) Scan(any) error { panic("in Scan") }

// failing queues each kind of statement that fails, and says what its error must show.
func (s *Site) failing() map[string]func(*millrace.Pipeline) func(error) bool {
	is := func(target error) func(error) bool { return func(err error) bool { return errors.Is(err, target) } }
	exec := func(check func(error) bool, query string, args ...any) func(*millrace.Pipeline) func(error) bool {
		return func(p *millrace.Pipeline) func(error) bool {
			millrace.QueueExec(p, nil, s.SQL(query), args...)
			return check
		}
	}
	one := func(check func(error) bool, query string, args ...any) func(*millrace.Pipeline) func(error) bool {
		return func(p *millrace.Pipeline) func(error) bool {
			millrace.QueueOne(p, new(int8), s.SQL(query), args...)
			return check
		}
	}
	anyError := func(err error) bool { return err != nil }
	return map[string]func(*millrace.Pipeline) func(error) bool{
		"duplicate":    exec(millrace.IsDuplicate, insertNote, 1, 1),
		"no parent":    exec(millrace.IsForeignKey, insertNote, 2, 99),
		"syntax":       exec(anyError, "UPDATE users SET SET ?", 1),
		"no table":     one(anyError, "SELECT id FROM nowhere WHERE id = ?", 1),
		"bad argument": exec(anyError, insertNote, 2, make(chan int)),
		"no row":       one(is(sql.ErrNoRows), "SELECT id FROM users WHERE id = ?", 99),
		"many rows":    one(is(millrace.ErrTooManyRows), "SELECT id FROM users"),
		"misfit":       one(func(err error) bool { return errors.As(err, new(*millrace.RowError)) }, "SELECT id + 500 FROM users"),
	}
}

// failOnce runs a failing statement between two writes.
func (s *Site) failOnce(t *testing.T, db millrace.Handle, name string, queue func(*millrace.Pipeline) func(error) bool, withReader bool) {
	t.Helper()
	var p millrace.Pipeline
	kept := user{9, "kept"}
	millrace.QueueExec(&p, nil, s.SQL(insertNote), 1, 1)
	isRight := queue(&p)
	millrace.QueueExec(&p, nil, s.SQL(insertNote), 3, 1)
	if withReader {
		millrace.QueueOne(&p, &kept, s.SQL(selectUser), 1)
	}
	err := p.Run(t.Context(), db)
	if blamed, ok := errors.AsType[*millrace.StatementError](err); !ok || blamed.Statement != 2 || !isRight(err) || kept.ID != 9 {
		t.Errorf("%s: got %v, and the destination %v", name, err, kept)
	}
}

func (s *Site) failures(t *testing.T) {
	conn := testkit.Must(s.DB.Conn(t.Context()))
	defer conn.Close()
	for name, queue := range s.failing() {
		s.failOnce(t, s.DB, name, queue, true)
		s.failOnce(t, conn, name, queue, false)
		s.Want(t, conn, "[]", selectNotes)
	}
	testkit.Check(t, testkit.ErrorOf(conn.ExecContext(t.Context(), s.SQL(insertNote), 5, 1)))
	s.Want(t, s.DB, "[5]", selectNotes) // so the session commits by itself again
	if s.Foreign {                      // database/sql keeps its lock when a Scanner panics
		return
	}
	func() {
		defer func() { testkit.Equal(t, recover(), "in Scan") }()
		var p millrace.Pipeline
		millrace.QueueExec(&p, nil, s.SQL(insertNote), 1, 1)
		millrace.QueueOne(&p, new(panicking), "SELECT 1")
		millrace.QueueExec(&p, nil, s.SQL(insertNote), 2, 1)
		_ = p.Run(t.Context(), s.DB)
	}()
	s.Want(t, s.DB, "[5]", selectNotes)
}

func (s *Site) inTransaction(t *testing.T) {
	for _, commits := range []bool{false, true} {
		tx := testkit.Must(s.DB.BeginTx(t.Context(), nil))
		testkit.Check(t, testkit.ErrorOf(tx.Exec(s.SQL(insertNote), 10, 1)))
		var p millrace.Pipeline
		millrace.QueueExec(&p, nil, s.SQL(insertNote), 11, 1)
		testkit.Check(t, p.Run(t.Context(), tx))
		for name, queue := range s.failing() {
			if s.Mark != "@p" || name != "syntax" && name != "no table" { // which may end the transaction there
				s.failOnce(t, tx, name, queue, commits)
			}
		}
		if !s.Foreign && s.Mark != "@p" { // a read that the server fails, and one that we do
			for _, query := range []string{"SELECT (SELECT id FROM users)", "SELECT id FROM users"} {
				millrace.QueueOne(&p, new(int), s.SQL(query))
				millrace.QueueOne(&p, new(user), s.SQL(selectUser), 1)
				testkit.WantText(t, p.Run(t.Context(), tx), "statement 1")
			}
		}
		millrace.QueueExec(&p, nil, s.SQL(insertNote), 12, 1)
		millrace.QueueOne(&p, new(user), s.SQL(selectUser), 1)
		testkit.Check(t, p.Run(t.Context(), tx))
		if !s.Foreign {
			testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), tx, s.SQL("notes"), millrace.Slice([]struct{ ID, UserID int }{{13, 1}}))))
			testkit.Check(t, testkit.ErrorOf(tx.Exec(s.SQL("DELETE FROM notes WHERE id IN (?)"), millrace.In([]int{13}))))
		}
		if s.Want(t, tx, "[10 11 12]", selectNotes); commits {
			testkit.Check(t, tx.Commit())
		} else {
			testkit.Check(t, tx.Rollback())
			s.Want(t, s.DB, "[]", selectNotes)
		}
	}
	s.Exec(t, insertNote, 13, 1)
	held := testkit.Must(s.DB.Conn(t.Context())) // so that another connection looks
	defer held.Close()
	s.Want(t, s.DB, "[10 11 12 13]", selectNotes)
}

func (s *Site) refusals(t *testing.T) {
	refused := []string{"COMMIT", "/* x */ rollback", "BEGIN TRANSACTION"}
	if s.Mark == "?" {
		refused = append(refused, "SET autocommit = 1", "SET @a = 1, autocommit = 1", "TRUNCATE notes", "CALL p()", "LOCK TABLES notes WRITE", "/*!50000 COMMIT */", "XA START 'x'")
	}
	if s.Mark == "@p" {
		refused = append(refused, "SELECT 1 COMMIT")
	}
	for _, statement := range refused {
		var p millrace.Pipeline
		millrace.QueueExec(&p, nil, s.SQL(insertNote), 1, 1)
		millrace.QueueExec(&p, nil, s.SQL(statement))
		testkit.WantText(t, p.Run(t.Context(), s.DB), "statement 2", "end a transaction")
	}
	var p millrace.Pipeline
	millrace.QueueExec(&p, nil, s.SQL(insertNote), 1, 1)
	millrace.QueueExec(&p, nil, "SELECT 1; COMMIT")
	testkit.WantText(t, p.Run(t.Context(), s.DB), "statement 2")
	millrace.QueueOne[int](&p, nil, "SELECT 1")
	testkit.WantText(t, p.Run(t.Context(), s.DB), "statement 1", "destination is nil")
	millrace.QueueOne(&p, new(int), s.SQL("SELECT id FROM users WHERE name = 'secret'"))
	if err := p.Run(t.Context(), s.DB); !testkit.Says(err, "SELECT id FROM") || testkit.Says(err, "secret") {
		t.Errorf("got %v", err)
	}
	s.Want(t, s.DB, "[]", selectNotes)
}

// fullBuffers sends and receives more than sockets hold.
func (s *Site) fullBuffers(t *testing.T) {
	var p millrace.Pipeline
	long, got := strings.Repeat("x", 60_000), make([]string, 250)
	echo := map[string]string{"?": "SELECT CONCAT(?, '')", "$": "SELECT $1::text", "@p": "SELECT @p1"}[s.Mark]
	for i := range got {
		millrace.QueueOne(&p, &got[i], echo, fmt.Sprint(i, long))
	}
	testkit.Check(t, p.Run(t.Context(), s.DB))
	for i := range got {
		if got[i] != fmt.Sprint(i, long) {
			t.Fatalf("statement %d gave %.20s", i, got[i])
		}
	}
}

func (s *Site) reuse(t *testing.T) {
	var p millrace.Pipeline
	millrace.QueueExec(&p, nil, s.SQL(raiseScore), 1)
	testkit.Check(t, p.Run(t.Context(), s.DB))
	testkit.Check(t, p.Run(t.Context(), s.DB))
	millrace.QueueExec(&p, nil, s.SQL(raiseScore), 2)
	testkit.Check(t, p.Run(t.Context(), s.DB))
	s.Want(t, s.DB, "[2 1 0]", "SELECT score FROM users ORDER BY id")

	got := make([]int, 600) // more statements than a cache holds
	for i := range got {
		millrace.QueueOne(&p, &got[i], s.SQL(fmt.Sprintf("SELECT id + %d FROM users WHERE id = ?", i%590)), 1)
	}
	for range 2 {
		testkit.Check(t, p.Run(t.Context(), s.DB))
		for i := range got {
			testkit.Equal(t, got[i], 1+i%590)
		}
	}
}

func (s *Site) changedTable(t *testing.T) {
	if s.Foreign {
		t.Skip("that is up to the driver")
	}
	conn := testkit.Must(s.DB.Conn(t.Context()))
	defer conn.Close()
	var p millrace.Pipeline
	var found struct {
		ID    int
		Extra *int
	}
	millrace.QueueExec(&p, nil, s.SQL(raiseScore), 1)
	millrace.QueueOne(&p, &found, s.SQL("SELECT * FROM users WHERE id = ?"), 2, millrace.IgnoreExtraColumns, millrace.IgnoreMissingColumns)
	testkit.Check(t, p.Run(t.Context(), conn))
	s.Exec(t, "ALTER TABLE users ADD extra INT")
	defer s.Exec(t, "ALTER TABLE users DROP COLUMN extra")
	s.Exec(t, "UPDATE users SET extra = 7")
	if testkit.Check(t, p.Run(t.Context(), conn)); found.Extra == nil || *found.Extra != 7 {
		t.Errorf("got %+v", found)
	}
	s.Want(t, s.DB, "[2]", "SELECT score FROM users WHERE id = 1")
}

// deadlock has two transactions meet in the middle of their pipelines. Each writes a note
// after that, which for the victim must not be stored until its next attempt.
func (s *Site) deadlock(t *testing.T) {
	var locked, both sync.WaitGroup
	var attempts [2]int
	locked.Add(2)
	for i := range attempts {
		both.Go(func() {
			err := millrace.Transact(t.Context(), s.DB, nil, func(tx *sql.Tx) error {
				_, err := tx.Exec(s.SQL(raiseScore), 1+i)
				if attempts[i]++; attempts[i] == 1 {
					locked.Done()
					locked.Wait()
				}
				var p millrace.Pipeline
				millrace.QueueExec(&p, nil, s.SQL(raiseScore), 2-i)
				millrace.QueueExec(&p, nil, s.SQL(insertNote), 10*i+attempts[i], 3)
				return errors.Join(err, p.Run(t.Context(), tx))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	if both.Wait(); attempts[0]+attempts[1] < 3 {
		t.Errorf("the attempts were %v", attempts)
	}
	s.Want(t, s.DB, "[2 2 0]", "SELECT score FROM users ORDER BY id")
	s.Want(t, s.DB, fmt.Sprint([]int{attempts[0], 10 + attempts[1]}), selectNotes)
}
