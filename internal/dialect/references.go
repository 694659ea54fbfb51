package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
)

// References are foreign keys.
type References []Reference

// A Reference is a foreign key.
type Reference struct {
	Name     string   `json:"name"`
	Child    Name     `json:"child"`
	Parent   Name     `json:"parent"`
	From     []string `json:"from"`
	To       []string `json:"to"`
	OnDelete string   `json:"onDelete,omitempty"`
	OnUpdate string   `json:"onUpdate,omitempty"`
	Own      string   `json:"own,omitempty"` // what follows the parent's columns

	childOnly, parentOnly bool // the tables that inherit from it have no part in the key
}

// A Violation is the error of rows that a key does not allow.
type Violation struct{ error }

func violationf(format string, args ...any) error { return Violation{fmt.Errorf(format, args...)} }

// IsOrphan reports whether a server refused a row as it refers to one that is not there.
func IsOrphan(err error) bool { return means(err, orphan) }

// ReferencesOf returns all the foreign keys that the user can see.
func ReferencesOf(ctx context.Context, d Dialect, db millrace.Querier) (References, error) {
	all, err := d.allReferences(ctx, db)
	if err != nil && !means(err, unsupported) {
		return nil, fmt.Errorf("listing the foreign keys: %w", err)
	}
	return all, nil
}

// referencesOf gathers the rows of a catalogue, which has one for each column of each key, in order.
func referencesOf(ctx context.Context, db millrace.Querier, query string, args ...any) (all References, err error) {
	rows, err := millrace.All[struct {
		Name, ChildSchema, Child, Referrer, ParentSchema, Parent, Referred, OnDelete, OnUpdate, Own string
		ChildOnly, ParentOnly                                                                       bool
	}](ctx, db, query, append(args, millrace.IgnoreMissingColumns)...)
	for _, r := range rows {
		child := Name{r.ChildSchema, r.Child}
		if n := len(all); n == 0 || all[n-1].Name != r.Name || all[n-1].Child != child {
			all = append(all, Reference{r.Name, child, Name{r.ParentSchema, r.Parent}, nil, nil, r.OnDelete, r.OnUpdate, r.Own, r.ChildOnly, r.ParentOnly})
		}
		last := &all[len(all)-1]
		last.From, last.To = append(last.From, r.Referrer), append(last.To, r.Referred)
	}
	return all, err
}

func (r Reference) tables(d Dialect) (child, parent Table) {
	child, parent = r.Child.In(d), r.Parent.In(d)
	child.only, parent.only = r.childOnly, r.parentOnly
	return child, parent
}

// prefixed returns quoted names, each after an alias.
func prefixed(d Dialect, alias string, names []string) (list []string) {
	for _, name := range names {
		list = append(list, alias+"."+d.syntax().Quote(name))
	}
	return list
}

func matching(d Dialect, alias string, names []string, other string, others []string) string {
	left := prefixed(d, alias, names)
	for i, right := range prefixed(d, other, others) {
		left[i] += " = " + right
	}
	return strings.Join(left, " AND ")
}

// firstRow returns the values of a query's first row, for a message, or nothing if it has none.
func firstRow(ctx context.Context, db millrace.Querier, query string) (text string, err error) {
	for f, err := range millrace.Frames(ctx, db, query) {
		if err != nil {
			return "", err
		}
		var values []string
		for i := 0; f.Len() > 0 && i < f.Width(); i++ {
			value := string(f.Column(i).AppendText(nil, 0))
			if f.Column(i).IsNull(0) {
				value = "NULL"
			} else if f.Column(i).Kind == frame.Bytes {
				value = fmt.Sprintf("%X", f.Column(i).Bytes(0))
			}
			values = append(values, value)
		}
		if values != nil {
			text = fmt.Sprintf("%.200q", strings.Join(values, ", "))
		}
	}
	return text, nil
}

// orphan describes a row that refers to none, if there is one.
func (r Reference) orphan(ctx context.Context, db millrace.Querier, child, parent Table) (string, error) {
	d := child.dialect
	from := prefixed(d, "child", r.From)
	found, err := firstRow(ctx, db, d.selectFirst(strings.Join(from, ", "), child.from()+" AS child LEFT JOIN "+parent.from()+" AS parent ON "+
		matching(d, "parent", r.To, "child", r.From)+" WHERE "+strings.Join(from, " IS NOT NULL AND ")+" IS NOT NULL AND "+prefixed(d, "parent", r.To)[0]+" IS NULL"))
	if err != nil {
		return "", fmt.Errorf("checking the foreign key %s: %w", r.Name, err)
	} else if found == "" {
		return "", nil
	}
	return fmt.Sprintf("%s, %s, refers to no row of %s (foreign key %s)", d.syntax().Join(r.From, ", "), found, parent, r.Name), nil
}

// A Suspension is foreign keys that a transaction neither checks nor cascades for a while.
type Suspension struct {
	References
	// ReadersWait says that the keys' tables cannot be read until the transaction ends.
	ReadersWait bool
	// Release must follow, whatever becomes of the transaction.
	Release func()

	dialect Dialect
	resume  []string
}

// Suspend suspends the needed keys, and the spare ones where that keeps nobody waiting.
// All are the database's, and tables those that will be written to.
func Suspend(ctx context.Context, d Dialect, conn *sql.Conn, needed, spare, all References, tables []Name) (*Suspension, error) {
	s := &Suspension{References: needed, Release: func() {}, dialect: d}
	if len(needed)+len(spare) == 0 {
		return s, nil
	}
	if err := d.suspend(ctx, conn, s, spare, all, tables); err != nil {
		return nil, fmt.Errorf("suspending the foreign key %s until all rows are there: %w", slices.Concat(needed, spare)[0].Name, err)
	}
	return s, nil
}

// A Removal is the deleting of a table's rows, in a transaction.
type Removal struct {
	Schema  *Schema
	Lost    *Merge // has found the rows. Nil means all.
	All     References
	Written []Name // the transaction's tables
}

// Check returns a [Violation] if the rows may be referred to from where the user cannot see.
func (r Removal) Check(ctx context.Context, d Dialect, conn *sql.Conn) error {
	if r.Schema == nil {
		return nil
	}
	return d.checkRemoval(ctx, conn, r)
}

// Has reports whether a key is among these.
func (all References) Has(r Reference) bool {
	return slices.ContainsFunc(all, func(other Reference) bool { return other.Name == r.Name && other.Child == r.Child })
}

// End checks the keys, and puts them back in force.
func (s *Suspension) End(ctx context.Context, conn *sql.Conn) error {
	for _, r := range s.References {
		child, parent := r.tables(s.dialect)
		if orphan, err := r.orphan(ctx, conn, child, parent); err != nil {
			return err
		} else if orphan != "" {
			return violationf("%s would have a row whose %s; move both tables together, or remove that row", child, orphan)
		}
	}
	return Execute(ctx, conn, s.resume...)
}

// AddTo returns the statement that gives a copy of the key's table the key. The schema is that table's.
func (r Reference) AddTo(s *Schema, child, parent Table) string {
	d, tail := child.dialect, " "+r.Own
	if s.Dialect != d.Name() {
		tail = ""
		for _, rule := range [][2]string{{"DELETE", r.OnDelete}, {"UPDATE", r.OnUpdate}} {
			if action := cmp.Or(rule[1], "NO ACTION"); action != "NO ACTION" && (action != "RESTRICT" || !d.features().lacksRestrict) {
				tail += " ON " + rule[0] + " " + action
			}
		}
	}
	return "ALTER TABLE " + child.String() + " ADD CONSTRAINT " + d.syntax().Quote(r.nameIn(s, child)) + " FOREIGN KEY (" + d.syntax().Join(r.From, ", ") +
		") REFERENCES " + parent.String() + " (" + d.syntax().Join(r.To, ", ") + ")" + strings.TrimRight(tail, " ")
}

func (r Reference) nameIn(s *Schema, child Table) string {
	if origin := ByName(s.Dialect); origin != nil && origin.features().localKeyNames && !child.dialect.features().localKeyNames && !strings.Contains(r.Name, s.Name.Table) {
		return shortName(child.Name() + "_" + r.Name)
	}
	return shortName(renamed(r.Name, s.Name.Table, child.Name()))
}

// ErrRefused is the error of a key that the server cannot have, whatever the rows.
var ErrRefused = errors.New("the server refuses it")

// Add runs [Reference.AddTo], unless the key is among those that the child has. Rows that break it are a [Violation].
func (r Reference) Add(ctx context.Context, conn *sql.Conn, s *Schema, child, parent Table, has References) (err error) {
	name, isUnchecked := r.nameIn(s, child), child.dialect.features().uncheckedKeys
	if isUnchecked && s.Dialect != child.dialect.Name() && slices.Contains([]string{r.OnDelete, r.OnUpdate}, "SET DEFAULT") {
		return fmt.Errorf("%w: it would ignore SET DEFAULT", ErrRefused)
	} else if isUnchecked { // else it would copy the table
		undo, err := mysqlSetFor(ctx, conn, "foreign_key_checks", "0")
		if err != nil {
			return err
		}
		defer undo()
	}
	if !slices.ContainsFunc(has, func(other Reference) bool { return strings.EqualFold(other.Name, name) }) {
		err = Execute(ctx, conn, r.AddTo(s, child, parent))
	}
	switch {
	case err != nil && (isBusy(err) || unlessAlive(ctx, conn, err) != nil):
		return err
	case err != nil && !IsViolation(err):
		return fmt.Errorf("%w: %w", ErrRefused, err)
	case err == nil && !isUnchecked:
		return nil
	}
	orphan, failure := r.orphan(ctx, conn, child, parent)
	if orphan == "" {
		return cmp.Or(err, failure)
	} else if err == nil {
		if err := Execute(ctx, conn, "ALTER TABLE "+child.String()+" DROP FOREIGN KEY "+child.dialect.syntax().Quote(name)); err != nil {
			return err
		}
	}
	return violationf("%s has a row whose %s", child, orphan)
}

// Inherit makes a new table inherit from another, unless it does.
func (t Table) Inherit(ctx context.Context, conn *sql.Conn, parent Table) error {
	const already = "42P07"
	err := Execute(ctx, conn, "ALTER TABLE "+t.String()+" INHERIT "+parent.String())
	if driverkit.PostgresState(err) == already {
		return nil
	} else if means(err, mistake) {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}
