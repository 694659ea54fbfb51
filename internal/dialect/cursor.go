package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

// A Horizon says since when others' transactions have been open, which may yet commit rows
// with stamps from that time. Its times are the server's, in seconds.
type Horizon struct {
	Now    int64
	Oldest *int64 // nil if none is open
	// Hidden says why the user cannot see them all, if that is so.
	Hidden string
}

// No zone's clocks are set back by more than mostSetBack, or are more than mostBehind UTC.
const mostSetBack, mostBehind = 2 * time.Hour, 12 * time.Hour

// A Watch is what an incremental copy must know of its source's clocks and transactions.
type Watch struct {
	Horizon
	at      time.Time
	setBack time.Duration
}

// WatchOf asks a source. Where clocks are set back, a transaction may be older than they make it.
func WatchOf(ctx context.Context, d Dialect, conn *sql.Conn) (w Watch, err error) {
	w.at = time.Now().UTC()
	if w.setBack, err = d.setBack(ctx, conn); err != nil {
		return w, err
	}
	if w.Horizon, err = d.Horizon(ctx, conn); w.Oldest != nil {
		*w.Oldest -= int64(w.setBack / time.Second)
	}
	return w, err
}

// IsWallClock reports whether a cursor's values may go back at the end of summer time, in whatever zone its writers have.
func IsWallClock(cursor frame.Field) bool {
	return (cursor.Kind == frame.DateTime || cursor.Kind == frame.Date) && !cursor.Instant
}

// Floor returns the least value that later changes can have, given a literal of [Rows.Latest].
func (w Watch) Floor(cursor frame.Field, literal string) string {
	layout, by := "'2006-01-02T15:04:05'", mostSetBack
	if cursor.Kind == frame.Date {
		layout = "'2006-01-02'"
	}
	if cursor.Instant { // NOW() reaches such a column by way of the session's wall clock
		by = w.setBack
	} else if !IsWallClock(cursor) {
		return literal
	}
	latest, err := time.Parse(layout, literal)
	passed := w.at.Add(-mostBehind - mostSetBack) // by every clock, for good
	if err != nil || by == 0 || !latest.After(passed) {
		return literal
	}
	return latest.Add(-by).Truncate(time.Minute).Format(layout)
}

var plainLiteral = regexp.MustCompile(`^(-?\d+(\.\d+)?(e[-+]?\d+)?|0x[0-9A-F]+|'\d{4}-[-+:. T\d]+')$`)

// Latest returns, as a literal, the greatest value of a cursor that is not in the future, or nothing.
func (r Rows) Latest(ctx context.Context, db millrace.Querier, cursor frame.Field) (literal string, err error) {
	name := r.dialect.syntax().Quote(cursor.Name)
	var conditions []string
	switch isVersion := cursor.Kind == frame.Bytes && r.dialect.features().rowVersions && cursor.Length == 8; {
	case hasDay(cursor.Kind):
		conditions = []string{name + " <= " + r.dialect.now(cursor.Type)}
	case !isVersion && !cursor.Kind.IsInteger() && !cursor.Kind.IsDecimal():
		return "", fmt.Errorf("column %q is of type %s; name a time or a number that grows with each change", cursor.Name, cursor.Type)
	}
	for f, err := range millrace.Frames(ctx, db, r.query("MAX("+name+")", conditions...)) {
		if err != nil {
			return "", err
		} else if f.Len() == 0 || f.Column(0).IsNull(0) {
			continue
		}
		if literal = string(f.Column(0).AppendText(nil, 0)); cursor.Kind == frame.Bytes {
			literal = fmt.Sprintf("0x%X", f.Column(0).Bytes(0))
		} else if hasDay(cursor.Kind) { // with a T it is read alike in every language
			literal = "'" + strings.ReplaceAll(strings.Replace(literal, " ", "T", 1), " ", "") + "'"
		}
	}
	if !plainLiteral.MatchString(literal) {
		return "", nil
	}
	return literal, nil
}

// Since returns the condition for the rows whose cursor has reached a literal of [Rows.Latest], or says nothing.
func Since(d Dialect, cursor frame.Field, literal string) string {
	if !plainLiteral.MatchString(literal) {
		return ""
	}
	name := d.syntax().Quote(cursor.Name)
	if d.features().zeroDates && hasDay(cursor.Kind) {
		return "(" + name + " >= " + literal + " OR " + name + " IS NULL OR " + name + " < '1000-01-01')"
	}
	return "(" + name + " >= " + literal + " OR " + name + " IS NULL)"
}
