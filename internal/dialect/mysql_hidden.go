package dialect

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace"
)

// MySQL's catalogue leaves out a foreign key whose table the user has no privilege on. With the
// checks on, a DELETE cascades into that table; with them off, it orphans its rows. So before
// rows go, the server is asked in every way that it will answer whether there is such a key.

const mysqlReferredToUnnamed, mysqlReferredTo = 1217, 1451

// A finding is what a way of asking has shown.
type finding int

const (
	unsure finding = iota
	noneHidden
	someHidden
)

// A hiddenSearch looks for the keys that refer to a table and that the user cannot see.
type hiddenSearch struct {
	Removal
	conn    *sql.Conn
	table   Table
	visible References // that refer to the table
}

func (d mysql) checkRemoval(ctx context.Context, conn *sql.Conn, r Removal) error {
	h := hiddenSearch{r, conn, r.Schema.Name.In(d), r.All.to(r.Schema.Name)}
	found, err := h.byCatalogue(ctx)
	if found == unsure && err == nil {
		found, err = h.byBehaviour(ctx)
	}
	switch {
	case err != nil, found == noneHidden:
		return err
	case found == someHidden:
		return h.refusal("a table that this user cannot see has a foreign key that leads to %s")
	case !isReadable(ctx, conn, r.Schema.Name.Schema):
		return h.refusal("this user cannot see all tables of its database, and one of them may refer to %s")
	}
	return violationf("the server does not tell this user whether a table of another database refers to %s, so deleting rows "+
		"could delete or orphan others; grant the user PROCESS, with which that is checked, or upsert without deleting", h.table)
}

func (h hiddenSearch) refusal(why string) error {
	return violationf(why+", so deleting rows could delete or orphan others; grant the user SELECT on its database "+
		"and on the tables that refer to it, or upsert without deleting", h.table)
}

// to returns the keys that refer to a table.
func (all References) to(parent Name) References {
	return slices.DeleteFunc(slices.Clone(all), func(r Reference) bool { return r.Parent != parent })
}

// isReadable reports whether the user may read any table that a database has. Only then
// does the server say that a table is not there.
func isReadable(ctx context.Context, conn *sql.Conn, database string) bool {
	err := Execute(ctx, conn, "SELECT 1 FROM "+Name{database, "millrace_" + rand.Text()}.In(mysql{}).String())
	number, _ := mysqlCode(err)
	return IsMissing(err) || number == mysqlUnknownDatabase
}

// unencoded matches the names that INNODB_SYS_FOREIGN spells as they are.
var unencoded = regexp.MustCompile(`^\w+/\w+$`)

// byCatalogue asks InnoDB's own list, which on MariaDB and MySQL 5.7 takes PROCESS.
func (h hiddenSearch) byCatalogue(ctx context.Context) (finding, error) {
	if isReadable(ctx, h.conn, "millrace_"+rand.Text()) {
		return noneHidden, nil // the catalogue is whole
	}
	// Other engines have no foreign keys, and could not undo a trial.
	if engine, err := askAbout[sql.NullString](ctx, h.conn, h.table, "SELECT ENGINE FROM information_schema.TABLES WHERE %s"); err != nil || cmp.Or(engine...).String != "InnoDB" {
		return noneHidden, err
	}
	if hasRows, err := h.table.HasRows(ctx, h.conn); err != nil || !hasRows {
		return noneHidden, err
	}
	name := h.Schema.Name.Schema + "/" + h.Schema.Name.Table
	for _, list := range []string{"INNODB_FOREIGN", "INNODB_SYS_FOREIGN"} {
		keys, err := millrace.One[int](ctx, h.conn, "SELECT COUNT(*) FROM information_schema."+list+
			" WHERE CAST(REF_NAME AS BINARY) = ? OR @@lower_case_table_names AND LOWER(REF_NAME) = LOWER(?)", name, name)
		switch {
		case err != nil || list != "INNODB_FOREIGN" && !unencoded.MatchString(name):
		case keys > len(h.visible):
			return someHidden, nil
		default:
			return noneHidden, nil
		}
	}
	return unsure, nil
}

// byBehaviour tries writes, and takes them back. It leaves out a table with triggers, which may do what cannot be taken back.
func (h hiddenSearch) byBehaviour(ctx context.Context) (finding, error) {
	if len(h.Schema.Triggers) > 0 {
		return unsure, nil
	}
	if len(h.visible) == 0 {
		if found, err := h.trial(ctx, "0", h.byReplacing); found != unsure || err != nil {
			return found, err
		}
	}
	cascading := unsure
	if h.Schema.Flavor == "MariaDB" {
		var err error
		if cascading, err = h.trial(ctx, "1", h.byTablesOpened); cascading == someHidden || err != nil {
			return cascading, err
		}
	}
	restricting, err := h.trial(ctx, "1", h.byDeleting)
	if restricting == noneHidden {
		return cascading, err
	}
	return restricting, err
}

// trial runs try under a savepoint, with foreign_key_checks as given. A refusal leaves it unsure.
func (h hiddenSearch) trial(ctx context.Context, checks string, try func(context.Context) (finding, error)) (finding, error) {
	undo, err := mysqlSetFor(ctx, h.conn, "foreign_key_checks", checks)
	if err != nil {
		return unsure, err
	}
	defer undo()
	if err := Execute(ctx, h.conn, "SAVEPOINT millrace_trial"); err != nil {
		return unsure, err
	}
	found, err := try(ctx)
	if failure := Execute(ctx, h.conn, "ROLLBACK TO SAVEPOINT millrace_trial"); failure != nil || isBusy(err) {
		return unsure, cmp.Or(err, failure)
	} else if err != nil {
		return unsure, nil
	}
	return found, nil
}

// counted runs a statement, and returns by how much it has raised some of the session's counters.
func (h hiddenSearch) counted(ctx context.Context, counters, statement string) (raised, changed int64, err error) {
	read := func() (sum int64) {
		values, failure := millrace.All[struct{ Value int64 }](ctx, h.conn, "SHOW SESSION STATUS WHERE Variable_name IN ("+counters+")", millrace.IgnoreExtraColumns)
		if err = cmp.Or(err, failure); err == nil && len(values) == 0 {
			err = errors.New("the server has no such counters")
		}
		for _, counter := range values {
			sum += counter.Value
		}
		return sum
	}
	before := read()
	if err == nil {
		changed, err = affected(ctx, h.conn, statement)
	}
	raised = read() - before
	return raised, changed, err
}

// byReplacing finds out whether any key at all refers to the table. Only if none does, REPLACE
// updates in place the row that it meets on the table's last unique key.
func (h hiddenSearch) byReplacing(ctx context.Context) (finding, error) {
	unique := slices.DeleteFunc(slices.Clone(h.Schema.Indexes), func(i Index) bool { return !i.IsUnique })
	var names []string
	for _, c := range h.Schema.Columns {
		if !c.IsGenerated {
			names = append(names, c.Name)
		}
	}
	// The server's order of keys is its own, so each takes the part of the last in turn.
	d := mysql{}
	for _, last := range unique {
		key := last.Names()
		isShared := func(other Index) bool {
			return other.Name != last.Name && slices.ContainsFunc(other.Names(), func(name string) bool { return slices.Contains(key, name) })
		}
		if last.IsSpecial || slices.ContainsFunc(unique, isShared) || slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(names, name) }) {
			return unsure, nil
		}
		// The row has that key from b, and all else from a, which is another row if there are other keys.
		values, on := prefixed(d, "a", names), strings.Join(prefixed(d, "b", key), " IS NOT NULL AND ")+" IS NOT NULL"
		for _, name := range key {
			values[slices.Index(names, name)] = "b." + d.syntax().Quote(name)
		}
		if len(unique) > 1 {
			on += " AND (" + matching(d, "a", key, "b", key) + ") IS NOT TRUE"
		}
		few := "(SELECT " + d.syntax().Join(names, ", ") + " FROM " + h.table.String() + " LIMIT 100)"
		updates, changed, err := h.counted(ctx, "'Handler_update'", "REPLACE INTO "+h.table.String()+" ("+d.syntax().Join(names, ", ")+") SELECT "+
			strings.Join(values, ", ")+" FROM "+few+" AS a JOIN "+few+" AS b ON "+on+" LIMIT 1")
		if err = cmp.Or(err, Execute(ctx, h.conn, "ROLLBACK TO SAVEPOINT millrace_trial")); err != nil || updates > 0 {
			return noneHidden, err
		}
		if changed < 2 { // it met no row
			return unsure, nil
		}
	}
	if len(unique) == 0 {
		return unsure, nil
	}
	return someHidden, nil
}

// byTablesOpened finds the keys that cascade or set NULL. MariaDB opens their tables for any DELETE, even of no rows.
func (h hiddenSearch) byTablesOpened(ctx context.Context) (finding, error) {
	type key struct{ Name, ChildSchema, Child string }
	refusing, err := millrace.All[key](ctx, h.conn, "SELECT CONSTRAINT_NAME AS name, CONSTRAINT_SCHEMA AS child_schema, TABLE_NAME AS child "+
		"FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE DELETE_RULE IN ('RESTRICT', 'NO ACTION')")
	if err != nil {
		return unsure, err
	}
	opens := []Name{h.Schema.Name} // and once more, if a key leads back to it
	for i := 0; i < len(opens); i++ {
		for _, r := range h.All.to(opens[i]) {
			if !slices.Contains(refusing, key{r.Name, r.Child.Schema, r.Child.Table}) && !slices.Contains(opens[1:], r.Child) {
				opens = append(opens, r.Child)
			}
		}
	}
	for _, name := range opens { // what a trigger uses is opened too
		query, args := about(name.In(mysql{}), "SELECT 1 FROM (SELECT EVENT_OBJECT_SCHEMA AS TABLE_SCHEMA, EVENT_OBJECT_TABLE AS TABLE_NAME FROM information_schema.TRIGGERS) AS t WHERE %s")
		if triggers, err := millrace.All[int](ctx, h.conn, query, args...); err != nil || len(triggers) > 0 {
			return unsure, err
		}
	}
	opened, _, err := h.counted(ctx, "'Table_open_cache_hits', 'Table_open_cache_misses'", "DELETE FROM "+h.table.String()+" WHERE FALSE")
	switch {
	case opened > int64(len(opens)):
		return someHidden, err
	case opened == int64(len(opens)):
		return noneHidden, err
	}
	return unsure, err
}

// byDeleting finds the keys that restrict, by deleting the rows that no visible key holds back.
func (h hiddenSearch) byDeleting(ctx context.Context) (finding, error) {
	d, going := mysql{}, "TRUE"
	if h.Lost != nil {
		going = h.Lost.isLost("parent")
	}
	from, where, found := h.table.String()+" AS parent", going, noneHidden
	for i, r := range h.visible {
		alias := fmt.Sprint("child", i)
		join := " JOIN " + r.Child.In(d).String() + " AS " + alias + " ON " + matching(d, "parent", r.To, alias, r.From)
		from, where = from+" LEFT"+join, where+" AND "+prefixed(d, alias, r.From)[0]+" IS NULL"
		// A row that is held back goes untried. That is safe if its referrer stays, as then so must it.
		if slices.Contains(h.Written, r.Child) {
			if held, err := firstRow(ctx, h.conn, d.selectFirst("1", h.table.String()+" AS parent"+join+" WHERE "+going)); err != nil {
				return unsure, err
			} else if held != "" {
				found = unsure
			}
		}
	}
	err := Execute(ctx, h.conn, "DELETE parent FROM "+from+" WHERE "+where)
	if number, _ := mysqlCode(err); number == mysqlReferredTo || number == mysqlReferredToUnnamed {
		return someHidden, nil
	}
	return found, err
}
