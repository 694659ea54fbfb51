package partition

import (
	"context"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
)

// An axis lays a column's values out on the integers, so that their range can be cut.
type axis struct {
	// Times are counted in steps of so many seconds, and written in a layout. Both
	// are zero for integers.
	step   int64
	layout string
}

// bounds returns the least value of each part but the first, as ascending SQL literals.
func (s *splitter) bounds(ctx context.Context, n int) ([]string, error) {
	axis, err := s.axis(ctx)
	if err != nil {
		return nil, err
	}
	key := s.dialect.Quote(s.plan.On)
	var conditions []string
	if axis.step != 0 && s.dialect == dialect.MySQL {
		conditions = append(conditions, key+" >= '1000-01-01'") // a zero date would stretch the range
	}
	var least, greatest *big.Int
	for f, err := range millrace.Frames(ctx, s.db, s.query("MIN("+key+"), MAX("+key+")", conditions...), s.args...) {
		if err != nil {
			return nil, fmt.Errorf("finding the range of column %q: %w", s.plan.On, err)
		}
		if f.Len() > 0 && f.Width() == 2 {
			least, greatest = axis.position(f.Column(0)), axis.position(f.Column(1))
		}
	}
	if least == nil || greatest == nil {
		return nil, nil
	}
	var bounds []string
	for _, position := range cut(least, greatest, n) {
		bounds = append(bounds, axis.literal(position))
	}
	return bounds, nil
}

func (s *splitter) axis(ctx context.Context) (axis, error) {
	var args []any
	if s.source.Query != "" {
		args = s.args
	}
	fields, err := s.dialect.Describe(ctx, s.db, s.dialect.Quote(s.plan.On), s.from, args...)
	if err != nil || len(fields) != 1 {
		return axis{}, fmt.Errorf("looking for column %q: %w", s.plan.On, err)
	}
	const day, seconds = 24 * 60 * 60, "2006-01-02T15:04:05"
	switch t := fields[0].Type; {
	case t.SQLType == "YEAR", t.SQLType == "BIT": // neither compares with a number as a number does
	case t.Kind.IsInteger(), t.Kind.IsDecimal() && t.Scale == 0:
		return axis{}, nil
	case t.Kind == frame.Date:
		return axis{day, time.DateOnly}, nil
	case t.Kind == frame.DateTime && t.SQLType == "TIMESTAMP":
		return axis{1, seconds}, s.checkFixedZone(ctx)
	case t.Kind == frame.DateTime:
		return axis{1, seconds}, nil
	case t.Kind == frame.DateTimeOffset:
		return axis{1, seconds + "-07:00"}, nil
	}
	return axis{}, fmt.Errorf("column %q is of type %s; name an integer, date or time column to split on", s.plan.On, fields[0].Type)
}

// checkFixedZone refuses a session whose clocks go back. In the hour that happens
// twice, MySQL orders a TIMESTAMP one way in an index and another in a condition.
func (s *splitter) checkFixedZone(ctx context.Context) error {
	zone, err := millrace.One[string](ctx, s.db, "SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)")
	if err != nil || zone == "UTC" || strings.Contains(zone, ":") {
		return err
	}
	return fmt.Errorf("column %q is a TIMESTAMP, and the session's time zone, %s, may repeat an hour; set time_zone to '+00:00' in the DSN", s.plan.On, zone)
}

// position returns where a column's first value lies, or nil for NULL. It need
// only be near: any ascending bounds are right.
func (a axis) position(c *frame.Column) *big.Int {
	if c.IsNull(0) {
		return nil
	}
	text := string(c.AppendText(nil, 0))
	if a.step == 0 {
		position, _ := new(big.Int).SetString(text, 10)
		return position
	}
	t, err := time.Parse(time.DateTime, text[:min(len(text), len(time.DateTime))])
	if c.Kind == frame.DateTimeOffset {
		t, _ = c.Time(0)
	} else if err != nil {
		t = looseDate(text)
	}
	return big.NewInt(t.Unix() / a.step)
}

// looseDate reads a date that may be in no calendar, such as 2024-00-00.
func looseDate(text string) time.Time {
	var fields [3]int
	for i, field := range strings.SplitN(text[:min(len(text), len(time.DateOnly))], "-", len(fields)) {
		fields[i], _ = strconv.Atoi(field)
	}
	return time.Date(fields[0], time.Month(fields[1]), fields[2], 0, 0, 0, 0, time.UTC)
}

func (a axis) literal(position *big.Int) string {
	if a.step == 0 {
		return position.String()
	}
	return "'" + time.Unix(position.Int64()*a.step, 0).UTC().Format(a.layout) + "'"
}

// cut returns up to n-1 ascending points above least that divide the range evenly.
func cut(least, greatest *big.Int, n int) []*big.Int {
	width := new(big.Int).Sub(greatest, least)
	width.Add(width, big.NewInt(1))
	var points []*big.Int
	last := least
	for i := 1; i < n; i++ {
		point := new(big.Int).Mul(width, big.NewInt(int64(i)))
		point.Quo(point, big.NewInt(int64(n))).Add(point, least)
		if point.Cmp(last) > 0 {
			points, last = append(points, point), point
		}
	}
	return points
}
