package servicetest

import (
	"database/sql"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

type userID int16

func (s *Site) lists(t *testing.T) {
	const ids = "SELECT id FROM users WHERE "
	two := 2
	for _, c := range []struct {
		want, where string
		args        []any
	}{
		{"[1 3]", "id IN (?)", []any{millrace.In([]int{1, 3, 5})}},
		{"[2]", "id not\nin( /* ids */ ? )", []any{millrace.In([]userID{1, 3, 5})}},
		{"[1 2]", "id IN (?)", []any{millrace.In([]uint8{1, 2})}},
		{"[2]", "id IN (?)", []any{millrace.In([]*int{&two})}},
		{"[]", "id NOT IN (?)", []any{millrace.In([]sql.NullInt64{{}, {Int64: 2, Valid: true}})}},
		{"[3]", "name IN (?)", []any{millrace.In([]string{"Cy", "it's", `a\b",{}`, "NULL", ""})}},
		{"[1]", "born IN (?)", []any{millrace.In([]time.Time{time.Date(2001, 2, 3, 0, 0, 0, 0, time.UTC)})}},
		{"[1]", "born IN (?)", []any{millrace.In([]string{"2001-02-03", "2002-02-03"})}},
		{"[2]", "id > ? AND id IN (?) AND name <> ? AND name NOT IN (?)", []any{1, millrace.In([]any{1, 2, 3}), "x", millrace.In([]string{"Cy", "a", "b"})}},
		{"[]", "id IN (?)", []any{millrace.In([]int(nil))}},
		{"[1 2 3]", "id NOT IN (?)", []any{millrace.In([]int{})}},
		{"[]", "born IN (?)", []any{millrace.In([]int{})}},
		{"[1 2 3]", "NOT name IN (?)", []any{millrace.In([]string{})}},
		{"[2 3]", "born NOT IN (?) AND id > ?", []any{millrace.In([]time.Time{}), 1}}, // NULL too is in no empty list
	} {
		s.Want(t, s.DB, c.want, ids+c.where+" ORDER BY id", c.args...)
	}
	for _, where := range []string{"id = ?", "id IN (?, 5)"} {
		testkit.WantText(t, testkit.ErrorOf(millrace.All[int](t.Context(), s.DB, s.SQL(ids+where), millrace.In([]int{1}))), "argument 1 is millrace.In")
	}
	if s.Mark == "@p" {
		s.Want(t, s.DB, "[1 2]", ids+"id IN (@ids) AND id + 1 IN (@IDS) ORDER BY id", sql.Named("ids", millrace.In([]int{1, 2, 3})))
	}
	const raise = "UPDATE users SET score = score + 1 WHERE id IN (?)"
	if s.Foreign {
		testkit.WantText(t, testkit.ErrorOf(s.DB.Exec(s.SQL(raise), millrace.In([]int{1}))), "millrace.In has not reached")
		return
	}
	s.Exec(t, raise, millrace.In([]int{1, 2}))
	stmt := testkit.Must(s.DB.Prepare(s.SQL(raise)))
	defer stmt.Close()
	testkit.Equal(t, testkit.Must(testkit.Must(stmt.Exec(millrace.In([]int{2, 3, 4}))).RowsAffected()), 2)
	s.Want(t, s.DB, "[1 2 1]", "SELECT score FROM users ORDER BY id")
}

func (s *Site) longLists(t *testing.T) {
	const query = "SELECT id FROM users WHERE id IN (?) AND id > ? ORDER BY id"
	if s.SmallPackets {
		t.Skip("the server takes no such request")
	}
	most := 65534
	if s.Mark == "@p" {
		most = 2097
	}
	ids := make([]int, most+1)
	for i := range ids {
		ids[i] = most + 1 - i
	}
	s.Want(t, s.DB, "[2 3]", query, millrace.In(ids[:most]), 0)
	if s.Mark == "$" && !s.Foreign {
		s.Want(t, s.DB, "[1 2 3]", query, millrace.In(ids), 0)
	} else {
		testkit.WantText(t, testkit.ErrorOf(millrace.All[int](t.Context(), s.DB, s.SQL(query), millrace.In(ids), 0)), "split the list")
	}
}
