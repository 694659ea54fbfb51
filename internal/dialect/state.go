package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
)

// StateTable is where a target keeps the notes of incremental copies, and of runs that are not finished.
const StateTable = "millrace_state"

// A Note is one of its rows.
type Note struct {
	Job       string // tells it from all others
	TableName string
	Kind      string
	Content   string
}

// A State is that table in one kind of database.
type State struct{ table Table }

// StateIn returns the table of a session's own schema.
func StateIn(d Dialect) State { return State{Table{dialect: d, parts: []string{StateTable}}} }

// Read returns all notes, and whether there is such a table.
func (s State) Read(ctx context.Context, conn *sql.Conn) (notes []Note, exists bool, err error) {
	notes, err = millrace.All[Note](ctx, conn, "SELECT job, table_name, kind, content FROM "+s.table.String())
	if err != nil && (isBusy(err) || unlessAlive(ctx, conn, err) != nil) {
		return nil, false, fmt.Errorf("reading %s: %w", s.table, err)
	}
	return notes, err == nil, nil
}

// Create creates the table, unless another run just has.
func (s State) Create(ctx context.Context, conn *sql.Conn) error {
	text, options := "varchar", ""
	switch s.table.dialect {
	case mysql{}:
		options = " ENGINE=InnoDB CHARACTER SET utf8mb4"
	case sqlServer{}:
		text = "nvarchar"
	}
	err := Execute(ctx, conn, "CREATE TABLE "+s.table.String()+" (job varchar(32) NOT NULL PRIMARY KEY, table_name "+text+
		"(400) NOT NULL, kind varchar(16) NOT NULL, content varchar(400) NOT NULL)"+options)
	if err != nil && !s.table.Exists(ctx, conn) {
		return fmt.Errorf("creating %s: %w", s.table, err)
	}
	return nil
}

// batches calls run with the texts, as many at once as any server takes.
func batches(texts []string, run func(list string) error) (err error) {
	const most = 500
	for ; len(texts) > 0 && err == nil; texts = texts[min(most, len(texts)):] {
		err = run(strings.Join(texts[:min(most, len(texts))], ", "))
	}
	return err
}

// Add stores new notes.
func (s State) Add(ctx context.Context, conn *sql.Conn, notes ...Note) error {
	var rows []string
	for _, n := range notes {
		text := s.table.dialect.text
		rows = append(rows, "("+strings.Join([]string{text(n.Job), text(n.TableName), text(n.Kind), text(n.Content)}, ", ")+")")
	}
	return batches(rows, func(list string) error {
		return Execute(ctx, conn, "INSERT INTO "+s.table.String()+" (job, table_name, kind, content) VALUES "+list)
	})
}

// Change gives a note other content.
func (s State) Change(ctx context.Context, conn *sql.Conn, job, content string) error {
	return Execute(ctx, conn, "UPDATE "+s.table.String()+" SET content = "+s.table.dialect.text(content)+" WHERE job = "+s.table.dialect.text(job))
}

// Remove deletes notes.
func (s State) Remove(ctx context.Context, conn *sql.Conn, jobs ...string) error {
	var literals []string
	for _, job := range jobs {
		literals = append(literals, s.table.dialect.text(job))
	}
	return batches(literals, func(list string) error {
		return Execute(ctx, conn, "DELETE FROM "+s.table.String()+" WHERE job IN ("+list+")")
	})
}

// Clear is Remove, but drops the table if no other note is left. Either is one step, so that a run is noted wholly or not at all.
func (s State) Clear(ctx context.Context, conn *sql.Conn, jobs []string) error {
	notes, exists, err := s.Read(ctx, conn)
	if !exists {
		return err
	}
	if !slices.ContainsFunc(notes, func(n Note) bool { return !slices.Contains(jobs, n.Job) }) {
		if err := Execute(ctx, conn, s.table.drop()); !means(err, mistake) { // only its owner may
			return err
		}
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a session that cannot roll back is closed
	if err := s.Remove(ctx, conn, jobs...); err != nil {
		return err
	}
	return tx.Commit()
}
