package partition

import (
	"context"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/frame"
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
	fields, err := s.rows.Fields(ctx, s.db, []string{s.plan.On})
	if err != nil || len(fields) != 1 {
		return nil, fmt.Errorf("looking for column %q: %w", s.plan.On, err)
	}
	key := frame.Field{Name: s.plan.On, Type: fields[0].Type}
	axis, err := axisOf(key)
	if err != nil {
		return nil, err
	}
	var least, greatest *big.Int
	for f, err := range s.rows.Extremes(ctx, s.db, key) {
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

func axisOf(key frame.Field) (axis, error) {
	const day, seconds = 24 * 60 * 60, "2006-01-02T15:04:05"
	switch {
	case key.Kind.IsInteger(), key.Kind.IsDecimal() && key.Scale == 0:
		return axis{}, nil
	case key.Kind == frame.Date:
		return axis{day, time.DateOnly}, nil
	case key.Kind == frame.DateTime:
		return axis{1, seconds}, nil
	case key.Kind == frame.DateTimeOffset, key.Kind == frame.Timestamp:
		return axis{1, seconds + "-07:00"}, nil
	}
	return axis{}, fmt.Errorf("%w: %q is of type %s; name an integer, date or time column", ErrNoKey, key.Name, key.Type)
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
