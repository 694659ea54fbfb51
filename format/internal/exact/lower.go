package exact

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

// Lower returns a frame's columns as they are stored. They are valid while the
// frame is, and until the next call.
func (l *Layout) Lower(f *frame.Frame) ([]*frame.Column, error) {
	if l.scratch == nil {
		l.scratch, l.lowered = frame.New(l.Stored...), make([]*frame.Column, len(l.Stored))
	}
	l.scratch.Truncate(0)
	for i := range l.lowered {
		l.lowered[i] = l.scratch.Column(i)
	}
	for i, extra := range l.extras {
		c := f.Column(i)
		if err := l.checkNulls(c, i); err != nil {
			return nil, err
		}
		if row := c.NextExtended(0); row >= 0 {
			return nil, Refuse(c, row, fmt.Errorf("%s %s, or write CSV or JSON Lines", c.AppendText(nil, row), convert.OnlyPostgreSQL))
		}
		switch zeroDate := convert.NextZeroDate(c, 0); {
		case zeroDate >= 0 && !l.zeroDatesNull:
			return nil, refuseZeroDate(c, zeroDate)
		case zeroDate >= 0:
			convert.AppendWithoutZeroDates(l.lowered[i], c)
		case c.Kind == frame.String && l.Fields[i].Kind.IsDecimal():
			if row, err := convert.Cast(l.lowered[i], c, convert.Exact); err != nil {
				return nil, Refuse(c, row, fmt.Errorf("%w; select it as a numeric(p,s) that holds it, or as text", err))
			}
		case c.Kind == frame.Variant:
			if err := l.spell(l.lowered[i], c); err != nil {
				return nil, err
			}
		case extra.nanos != 0 || extra.offset != 0:
			l.split(c, i)
		default:
			l.lowered[i] = c
		}
	}
	return l.lowered, nil
}

func (l *Layout) checkNulls(c *frame.Column, i int) error {
	if l.Fields[i].NotNull && c.HasNulls() {
		for row := range c.Len() {
			if c.IsNull(row) {
				return Refuse(c, row, errors.New("it is NULL, but its column is declared NOT NULL; declare it nullable"))
			}
		}
	}
	return nil
}

const zeroDatesRemedy = "zero-dates " + format.ZeroDatesNull

func refuseZeroDate(c *frame.Column, row int) error {
	return &format.Error{
		Row: int64(row) + 1, Column: c.Name, Remedies: []string{zeroDatesRemedy},
		Err: fmt.Errorf("%s is not a day of the calendar, which Arrow and Parquet require "+
			"(CSV and JSON Lines keep it, as does selecting the column as CHAR)", c.AppendText(nil, row)),
	}
}

func (l *Layout) spell(dst, c *frame.Column) error {
	offsets, data := dst.Buffers()
	for row := range c.Len() {
		if c.IsNull(row) {
			dst.SetNull(row)
		} else {
			data = AppendVariant(data, c, row, &l.base)
		}
		offsets = append(offsets, int32(len(data)))
	}
	dst.SetBuffers(offsets, data)
	return CheckText(dst)
}

func (l *Layout) split(c *frame.Column, i int) {
	extra, ticks := l.extras[i], frame.Extend[int64](l.lowered[i], c.Len())
	if extra.offset != 0 {
		minutes := frame.Extend[int16](l.lowered[extra.offset], c.Len())
		for row, v := range frame.Values[frame.Zoned](c) {
			ticks[row], minutes[row] = v.Ticks, v.Minutes
		}
		copyNulls(l.lowered[extra.offset], c)
	} else {
		copy(ticks, frame.Values[int64](c))
	}
	if extra.nanos != 0 {
		nanos := frame.Extend[int16](l.lowered[extra.nanos], c.Len())
		for row, v := range ticks {
			rest := (v%10 + 10) % 10
			ticks[row], nanos[row] = (v-rest)/10, int16(rest*100)
		}
		copyNulls(l.lowered[extra.nanos], c)
	}
	copyNulls(l.lowered[i], c)
}

func copyNulls(dst, src *frame.Column) {
	if src.HasNulls() {
		copy(dst.Validity(), src.Validity())
	}
}
