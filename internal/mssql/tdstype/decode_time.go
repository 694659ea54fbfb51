package tdstype

import (
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/peek"
	"github.com/millrace/millrace/internal/text"
)

// Days are counted from 1970-01-01, as in frames.
const (
	day1753 = -79257 // the first datetime
	day1900 = -25567 // the epoch of datetime and smalldatetime

	lastDate = calendar.MaxDays - calendar.YearOneDays // 9999-12-31 on the wire

	datetimeTicksPerDay = 300 * calendar.SecondsPerDay
	minutesPerDay       = 24 * 60
	maxOffset           = 14 * 60 // minutes
)

func decodeDates(dst []int32, w peek.Window, cells []Cell, _ uint8) int {
	dst = dst[:len(cells)]
	for i, at := range cells {
		days := int32(w.U32(int(at.Start)) & 0xFFFFFF)
		if at.Len != 3 || days > lastDate {
			return i
		}
		dst[i] = days + calendar.YearOneDays
	}
	return len(cells)
}

func decodeSmallDateTimes(dst []int64, w peek.Window, cells []Cell, _ uint8) int {
	dst = dst[:len(cells)]
	for i, at := range cells {
		v := w.U32(int(at.Start))
		days, minutes := int64(v&0xFFFF)+day1900, int64(v>>16)
		if at.Len != 4 || minutes >= minutesPerDay {
			return i
		}
		dst[i] = days*calendar.MicrosPerDay + minutes*60e6
	}
	return len(cells)
}

// decodeDateTimes rounds the type's 300ths of a second to milliseconds, as SQL Server shows them.
func decodeDateTimes(dst []int64, w peek.Window, cells []Cell, _ uint8) int {
	dst = dst[:len(cells)]
	for i, at := range cells {
		v := w.U64(int(at.Start))
		days, ticks := int64(int32(v))+day1900, int64(v>>32)
		if at.Len != 8 || days < calendar.YearOneDays || days > calendar.MaxDays || ticks >= datetimeTicksPerDay {
			return i
		}
		dst[i] = days*calendar.MicrosPerDay + tickMillis(ticks)*1000
	}
	return len(cells)
}

func tickMillis(ticks int64) int64 { return (ticks*10 + 1) / 3 }

// A clock is how a time of day is coded at some scale.
type clock struct {
	size   int
	mask   uint64 // of its bytes
	perDay uint64 // units
	factor uint64 // from its unit to the frame's
}

func clockOf(scale, framePlaces uint8) clock {
	size := clockSize(scale)
	return clock{size, lowBytes(size), calendar.SecondsPerDay * text.Pow10[scale], text.Pow10[framePlaces-scale]}
}

func decodeTimes(dst []int64, w peek.Window, cells []Cell, scale uint8) int {
	dst = dst[:len(cells)]
	c := clockOf(scale, 9)
	for i, at := range cells {
		units := w.U64(int(at.Start)) & c.mask
		if int(at.Len) != c.size || units >= c.perDay {
			return i
		}
		dst[i] = int64(units * c.factor)
	}
	return len(cells)
}

func decodeDateTime2s(dst []int64, w peek.Window, cells []Cell, scale uint8) int {
	dst = dst[:len(cells)]
	c := clockOf(scale, max(scale, 6))
	for i, at := range cells {
		ticks, valid := c.ticks(w, int(at.Start))
		if int(at.Len) != c.size+3 || !valid {
			return i
		}
		dst[i] = ticks
	}
	return len(cells)
}

// ticks reads a time of day and a date.
func (c clock) ticks(w peek.Window, at int) (ticks int64, valid bool) {
	units, days := w.U64(at)&c.mask, int64(w.U32(at+c.size)&0xFFFFFF)
	return ((days+calendar.YearOneDays)*int64(c.perDay) + int64(units)) * int64(c.factor), days <= lastDate && units < c.perDay
}

// decodeDateTimeOffsets reads a datetime2 in UTC, and then the offset.
func decodeDateTimeOffsets(dst []frame.Zoned, w peek.Window, cells []Cell, scale uint8) int {
	dst = dst[:len(cells)]
	c := clockOf(scale, max(scale, 6))
	for i, at := range cells {
		ticks, valid := c.ticks(w, int(at.Start))
		minutes := int16(w.U32(int(at.Start) + c.size + 3))
		if int(at.Len) != c.size+5 || !valid || minutes < -maxOffset || minutes > maxOffset {
			return i
		}
		dst[i] = frame.Zoned{Ticks: ticks, Minutes: minutes}
	}
	return len(cells)
}
