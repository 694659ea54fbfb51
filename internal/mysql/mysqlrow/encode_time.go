package mysqlrow

import (
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/peek"
	"github.com/millrace/millrace/internal/text"
)

func storableDate(date int32) bool {
	return date >= calendar.MinDays && date <= calendar.MaxDays || calendar.Irregular(date)
}

func spellDates(s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[int32](s, c)
	for i := 0; i < len(values); i++ {
		if i += spellTabledDates(s.window, values[i:], ends[i:]); i == len(values) {
			break
		}
		if !storableDate(values[i]) {
			return errYear
		}
		ends[i] = s.counted(ends[i], text.AppendDate(s.room(ends[i]), values[i]))
	}
	return nil
}

func spellTabledDates(w peek.Window, values []int32, ends []int) int {
	ends = ends[:len(values)]
	for i, date := range values {
		year, day, ok := text.TabledDate(date)
		if !ok {
			return i
		}
		at := ends[i]
		peek.Store(w, at, uint64(text.FourDigits(year))<<8|10)
		peek.Store(w, at+5, day.Text)
		ends[i] = at + 11
	}
	return len(values)
}

// spellTimeOfDay writes 15:04:05 and scale places, at most six, and returns their end.
func spellTimeOfDay(w peek.Window, at int, nanos uint64, scale int) int {
	peek.Store(w, at, text.Clock(uint32(nanos/1e9)))
	if scale == 0 {
		return at + 8
	}
	peek.Store(w, at+8, text.Micros(uint32(nanos%1e9)))
	return at + 9 + scale
}

func spellClocks(s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[int64](s, c)
	for i, nanos := range values {
		if at := ends[i]; uint64(nanos) < 100*3600e9 && c.Scale <= maxSecondsScale {
			ends[i] = spellTimeOfDay(s.window, at+1, uint64(nanos), c.Scale)
			s.buf[at] = byte(ends[i] - at - 1)
		} else {
			ends[i] = s.counted(at, text.AppendClock(s.room(at), nanos, c.Scale))
		}
	}
	return nil
}

func spellDateTimes(s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[int64](s, c)
	w, perSecond, scale := s.window, c.TicksPerSecond(), c.Scale
	for i, ticks := range values {
		date, nanos := calendar.Split(ticks, perSecond)
		at := ends[i]
		switch year, day, ok := text.TabledDate(date); {
		case ok && scale <= maxSecondsScale:
			peek.Store(w, at+1, text.FourDigits(year))
			peek.Store(w, at+5, day.Text|' '<<48)
			ends[i] = spellTimeOfDay(w, at+12, uint64(nanos), scale)
			peek.Store(w, at, uint8(ends[i]-at-1))
		case storableDate(date):
			ends[i] = s.counted(at, text.AppendDateTime(s.room(at), date, nanos, scale))
		default:
			return errYear
		}
	}
	return nil
}

// packedDate returns a date's four bytes in a binary row.
func packedDate(date int32) (packed uint32, ok bool) {
	if year, day, ok := text.TabledDate(date); ok {
		return year | uint32(day.MonthAndDay)<<16, true
	}
	year, month, day := calendar.Parts(date)
	return uint32(year | month<<16 | day<<24), storableDate(date)
}

// packedClock returns the hour, minute, second and microseconds that end a value in a
// binary row, and how many of those bytes are needed. As in text, the places beyond the
// column's scale are not sent.
func packedClock(nanosOfDay uint64, scale int) (packed uint64, size int) {
	seconds, micros := uint32(nanosOfDay/1e9), uint32(nanosOfDay%1e9)/1e3
	if micros != 0 && scale < maxSecondsScale {
		micros -= micros % uint32(text.Pow10[maxSecondsScale-scale])
	}
	packed = uint64(seconds/3600|seconds/60%60<<8|seconds%60<<16) | uint64(micros)<<24
	if micros == 0 {
		return packed, 3
	}
	return packed, 7
}

func packDates(s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[int32](s, c)
	for i, date := range values {
		packed, ok := packedDate(date)
		if !ok {
			return errYear
		}
		size := 4
		if packed == 0 {
			size = 0
		}
		peek.Store(s.window, ends[i], uint64(packed)<<8|uint64(size))
		ends[i] += 1 + size
	}
	return nil
}

func packDateTimes(s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[int64](s, c)
	for i, ticks := range values {
		date, nanos := calendar.Split(ticks, 1e6)
		packed, ok := packedDate(date)
		if !ok {
			return errYear
		}
		clock, size := packedClock(uint64(nanos), c.Scale)
		switch {
		case clock != 0:
			size += 4
		case packed != 0:
			size = 4
		default:
			size = 0
		}
		peek.Store(s.window, ends[i], uint64(packed)<<8|uint64(size))
		peek.Store(s.window, ends[i]+5, clock)
		ends[i] += 1 + size
	}
	return nil
}

func packClocks(s *rowSlots, c *frame.Column) error {
	const nanosPerDay = calendar.SecondsPerDay * 1e9
	values, ends := valuesFor[int64](s, c)
	for i, nanos := range values {
		length, negative := uint64(nanos), uint64(0)
		if nanos < 0 {
			length, negative = -length, 1
		}
		days := length / nanosPerDay
		clock, size := packedClock(length%nanosPerDay, c.Scale)
		if size += 5; days|clock == 0 {
			size = 0
		}
		peek.Store(s.window, ends[i], days<<16|negative<<8|uint64(size))
		peek.Store(s.window, ends[i]+6, clock)
		ends[i] += 1 + size
	}
	return nil
}
