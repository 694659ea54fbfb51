package compare

import (
	"encoding/binary"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// times spells the values of a column that holds dates or times, or is compared with one that does.
func times(t, other columnType) spelling {
	switch t.Kind {
	case frame.Date:
		return buffered(func(dst []byte, c *frame.Column, row int) []byte {
			return appendMoment(dst, frame.Values[int32](c)[row], 0, 0)
		})
	case frame.DateTime, frame.Timestamp:
		return buffered(func(dst []byte, c *frame.Column, row int) []byte {
			date, nanos := calendar.Split(frame.Values[int64](c)[row], c.TicksPerSecond())
			return appendMoment(dst, date, nanos, 0)
		})
	}
	// An offset counts where the other side can hold one.
	keepsOffset := other.Kind == frame.DateTimeOffset || other.isText()
	return parsed(t, func(dst, s []byte) []byte {
		if nanos, ok := text.ParseClock(s); ok {
			return binary.BigEndian.AppendUint64(append(dst, 0), uint64(nanos)^signBit)
		}
		m, ok := parseMoment(s)
		if !ok || t.isNamed("INTERVAL") || other.isNamed("INTERVAL") {
			return appendUnparsed(dst, s)
		}
		if !keepsOffset {
			m.Offset = 0
		}
		return appendMoment(dst, m.Date, m.Nanos, m.Offset)
	})
}

// parseMoment returns a date and a time in UTC, with the offset that they were written in.
func parseMoment(s []byte) (m text.EraTime, ok bool) {
	const nanosPerDay = calendar.SecondsPerDay * 1e9
	clock, minutes, _ := text.CutOffset(s)
	if m.Date, m.Nanos, ok = text.ParseDateTime(clock); ok {
		m.Offset = 60 * minutes
	} else if m, ok = text.ParseEraTime(s); !ok {
		return m, false
	}
	if m.Offset != 0 && !calendar.Plain(m.Date) {
		return m, false
	}
	for m.Nanos -= int64(m.Offset) * 1e9; m.Nanos < 0; m.Date-- {
		m.Nanos += nanosPerDay
	}
	m.Date, m.Nanos = m.Date+int32(m.Nanos/nanosPerDay), m.Nanos%nanosPerDay
	return m, true
}

func appendMoment(dst []byte, date int32, nanos int64, offset int) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, 1), uint32(date)^1<<31)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, uint64(nanos)), uint32(offset))
}
