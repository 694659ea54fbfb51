package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

// A merger is the part of a [Dialect] that changes the rows that a table has. All of it runs in a transaction.
type merger interface {
	// selectFirst returns a query for at most one row, which sees all that is committed.
	selectFirst(list, from string) string
	// guard returns the statements that keep a table's other writers out.
	guard(t Table) []string
	// stage creates an empty temporary table with some of another's columns. It has an index of those in key.
	stage(ctx context.Context, conn *sql.Conn, name string, like Table, columns []string, key []frame.Field) (Table, error)
	// unstage returns the statement that drops it, if the end of the transaction does not.
	unstage(t Table) string
	// differs returns the condition that the row t is not exactly the row s.
	differs(fields []frame.Field) string
	// upsert returns how many rows it changed or added.
	upsert(ctx context.Context, conn *sql.Conn, m *Merge, updated []frame.Field) (int64, error)
	// pour runs an INSERT so that it keeps the numbers that it gives to a counter.
	pour(ctx context.Context, conn *sql.Conn, m *Merge, statement string) (int64, error)
	suspend(ctx context.Context, conn *sql.Conn, s *Suspension, spare, all References, tables []Name) error
}

// Guard keeps out the table's other writers, but no reader, until the transaction ends.
func (t Table) Guard(ctx context.Context, conn *sql.Conn) error {
	return Execute(ctx, conn, t.dialect.guard(t)...)
}

// Empty deletes the table's rows. Unlike after TRUNCATE, readers see them until the commit.
func (t Table) Empty(ctx context.Context, conn *sql.Conn) error {
	return Execute(ctx, conn, "DELETE FROM "+t.from())
}

// Narrow removes the rows that do not meet a condition.
func (t Table) Narrow(ctx context.Context, conn *sql.Conn, where string) (removed int64, err error) {
	return affected(ctx, conn, "DELETE FROM "+t.String()+" WHERE CASE WHEN ("+where+"\n) THEN 0 ELSE 1 END = 1")
}

// HasRows reports whether the table has any.
func (t Table) HasRows(ctx context.Context, db millrace.Querier) (bool, error) {
	query := "SELECT 1 FROM " + t.from() + " LIMIT 1"
	if t.dialect == (sqlServer{}) {
		query = t.dialect.selectFirst("1", t.from())
	}
	found, err := millrace.All[int](ctx, db, query)
	return len(found) > 0, err
}

// A Merge brings rows into a table by way of temporary ones, so that the server finds what has changed.
type Merge struct {
	Table  Table
	Schema *Schema
	Fields []frame.Field // the table's columns that are written
	Key    []string
	Number int // tells it from the others in its transaction

	rows, keys, lost Table
	made             []Table
}

func (m *Merge) names() (names []string) {
	for _, f := range m.Fields {
		names = append(names, f.Name)
	}
	return names
}

func (m *Merge) list() string { return m.Table.dialect.syntax().Join(m.names(), ", ") }

func (m *Merge) on(alias, other string) string {
	return matching(m.Table.dialect, alias, m.Key, other, m.Key)
}

// isUnique reports whether an index finds the one row that has a key.
func (m *Merge) isUnique() bool {
	return slices.ContainsFunc(m.Schema.Indexes, func(i Index) bool {
		return i.IsUnique && !i.IsSpecial && !slices.ContainsFunc(i.Names(), func(name string) bool { return !slices.Contains(m.Key, name) })
	})
}

func (m *Merge) newStage(ctx context.Context, conn *sql.Conn, what string, columns []string, indexed bool) (Table, error) {
	key := slices.DeleteFunc(slices.Clone(m.Fields), func(f frame.Field) bool { return !indexed || !slices.Contains(m.Key, f.Name) })
	t, err := m.Table.dialect.stage(ctx, conn, fmt.Sprint("millrace_", what, m.Number), m.Table, columns, key)
	if err != nil {
		return t, fmt.Errorf("creating a temporary table: %w", err)
	}
	m.made = append(m.made, t)
	return t, nil
}

// Stage creates the table that takes the rows.
func (m *Merge) Stage(ctx context.Context, conn *sql.Conn) (_ Table, err error) {
	m.rows, err = m.newStage(ctx, conn, "rows", m.names(), !m.isUnique())
	return m.rows, err
}

// StageKeys creates the table that takes all of the source's keys, where the rows are only some.
func (m *Merge) StageKeys(ctx context.Context, conn *sql.Conn) (_ Table, err error) {
	m.keys, err = m.newStage(ctx, conn, "keys", m.Key, true)
	return m.keys, err
}

// Close drops the temporary tables, once the transaction has ended.
func (m *Merge) Close(ctx context.Context, conn *sql.Conn) {
	for _, t := range m.made {
		if statement := m.Table.dialect.unstage(t); statement != "" {
			tidy(ctx, conn, statement)
		}
	}
}

func affected(ctx context.Context, conn *sql.Conn, statement string) (int64, error) {
	result, err := conn.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	rows, _ := result.RowsAffected() // unknown under NOCOUNT
	return rows, nil
}

func (m *Merge) analyze(ctx context.Context, conn *sql.Conn, t Table) error {
	if m.Table.dialect != (postgres{}) { // the others keep statistics by themselves
		return nil
	}
	return Execute(ctx, conn, "ANALYZE "+t.String()+" ("+t.dialect.syntax().Join(m.Key, ", ")+")")
}

// Append adds the staged rows.
func (m *Merge) Append(ctx context.Context, conn *sql.Conn) (int64, error) {
	overriding := map[bool]string{true: " OVERRIDING SYSTEM VALUE"}[m.Table.dialect == postgres{}]
	return m.Table.dialect.pour(ctx, conn, m, "INSERT INTO "+m.Table.String()+" ("+m.list()+")"+overriding+" SELECT "+m.list()+" FROM "+m.rows.String())
}

// Check refuses staged rows whose key does not name one row.
func (m *Merge) Check(ctx context.Context, conn *sql.Conn) error {
	d := m.Table.dialect
	key, rows, spelled := strings.Join(prefixed(d, "s", m.Key), ", "), m.rows.String()+" AS s", d.syntax().Join(m.Key, ", ")
	joined := rows + " JOIN " + m.Table.from() + " AS t ON " + m.on("t", "s")
	// MySQL takes a zero date for NULL in a condition, but does not count it so.
	checks := [][2]string{{rows + " GROUP BY " + key + " HAVING COUNT(*) > 1 OR COUNT(" + strings.Join(prefixed(d, "s", m.Key), ") = 0 OR COUNT(") + ") = 0",
		"the key %s, %s, has a NULL or comes twice in the rows, by the table's own rules of equality; give each row a key of its own"}}
	if !m.isUnique() {
		checks = append(checks, [2]string{joined + " GROUP BY " + key + " HAVING COUNT(*) > 1", "the table has several rows whose %s is %s; name a key that is unique"})
	}
	if fixed := slices.DeleteFunc(slices.Clone(m.Fields), func(f frame.Field) bool { return !m.Schema.detail(f.Name).IsFixed || slices.Contains(m.Key, f.Name) }); len(fixed) > 0 {
		checks = append(checks, [2]string{joined + " WHERE " + d.differs(fixed), "the row whose %s is %s has another number in its identity column, which cannot change; leave that column out"})
	}
	err := m.analyze(ctx, conn, m.rows)
	for _, check := range checks {
		var found string
		if err == nil {
			found, err = firstRow(ctx, conn, d.selectFirst(key, check[0]))
		}
		if found != "" {
			return violationf(check[1], spelled, found)
		}
	}
	return err
}

// Upsert updates the rows that differ from the staged one of their key, and adds those that are missing.
func (m *Merge) Upsert(ctx context.Context, conn *sql.Conn) (int64, error) {
	// Text that is equal as a key may still be spelled otherwise.
	updated := slices.DeleteFunc(slices.Clone(m.Fields), func(f frame.Field) bool {
		return m.Schema.detail(f.Name).IsFixed || slices.Contains(m.Key, f.Name) && f.Kind != frame.String
	})
	return m.Table.dialect.upsert(ctx, conn, m, updated)
}

func assignments(d Dialect, prefix string, fields []frame.Field) string {
	var list []string
	for _, f := range fields {
		list = append(list, prefix+d.syntax().Quote(f.Name)+" = s."+d.syntax().Quote(f.Name))
	}
	return strings.Join(list, ", ")
}

// FindLost notes the table's rows that meet a condition, and whose keys are not staged.
func (m *Merge) FindLost(ctx context.Context, conn *sql.Conn, where string) (found bool, err error) {
	d, staged := m.Table.dialect, m.keys
	key := d.syntax().Join(m.Key, ", ")
	if staged.parts == nil {
		if staged, err = m.StageKeys(ctx, conn); err == nil {
			err = Execute(ctx, conn, "INSERT INTO "+staged.String()+" ("+key+") SELECT "+key+" FROM "+m.rows.String())
		}
	}
	if err == nil {
		m.lost, err = m.newStage(ctx, conn, "lost", m.Key, true)
	}
	if err != nil {
		return false, err
	}
	if err := cmp.Or(m.analyze(ctx, conn, staged), Execute(ctx, conn, "INSERT INTO "+m.lost.String()+" ("+key+") SELECT "+key+" FROM ("+m.Table.Rows(where).query(key)+
		") AS t WHERE NOT EXISTS (SELECT 1 FROM "+staged.String()+" AS s WHERE "+m.on("s", "t")+")")); err != nil {
		return false, err
	}
	if found, err = m.lost.HasRows(ctx, conn); found {
		err = m.analyze(ctx, conn, m.lost)
	}
	return found, err
}

func (m *Merge) isLost(alias string) string {
	return "EXISTS (SELECT 1 FROM " + m.lost.String() + " AS lost WHERE " + m.on("lost", alias) + ")"
}

// CheckReferrers refuses to delete a row that another refers to. The lost rows of the child's merge, if any, do not count.
func (m *Merge) CheckReferrers(ctx context.Context, conn *sql.Conn, r Reference, ofChild *Merge) error {
	d := m.Table.dialect
	child, _ := r.tables(d)
	from := child.from() + " AS child JOIN " + m.Table.from() + " AS parent ON " + matching(d, "parent", r.To, "child", r.From) + " WHERE " + m.isLost("parent")
	if ofChild != nil && ofChild.lost.parts != nil {
		from += " AND NOT " + ofChild.isLost("child")
	}
	found, err := firstRow(ctx, conn, d.selectFirst(strings.Join(prefixed(d, "child", r.From), ", "), from))
	if found != "" {
		return violationf("%s has a row whose %s, %s, refers to a row that would be deleted (foreign key %s); move both tables together, or remove that row",
			child, d.syntax().Join(r.From, ", "), found, r.Name)
	}
	return err
}

// DeleteLost deletes the rows that FindLost noted.
func (m *Merge) DeleteLost(ctx context.Context, conn *sql.Conn, where string) (int64, error) {
	if where != "" {
		where = " AND (" + where + "\n)"
	}
	return affected(ctx, conn, "DELETE FROM "+m.Table.from()+" WHERE "+m.isLost(m.Table.String())+where)
}
