package tds

import (
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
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

func (c *codec) decodeDates(dst *frame.Column, buf []byte, cells []cell) error {
	first := dst.Len()
	values := frame.Extend[int32](dst, len(cells))[:len(cells)]
	for i, at := range cells {
		switch days := int32(word(buf, at.Start) & 0xFFFFFF); {
		case at.Len == 3 && days <= lastDate:
			values[i] = days + calendar.YearOneDays
		case at.Len == 0:
			values[i] = 0
			dst.SetNull(first + i)
		default:
			return invalid(buf, at)
		}
	}
	return nil
}

// decodeTime returns nanoseconds since midnight.
func decodeTime(b []byte, scale uint8) (int64, bool) {
	units := le.Uint64(b) & lowBytes(uint32(clockSize(scale)))
	return int64(units * text.Pow10[9-scale]), units < calendar.SecondsPerDay*text.Pow10[scale]
}

func decodeSmallDateTime(b []byte, _ uint8) (int64, bool) {
	days, minutes := int64(le.Uint16(b))+day1900, int64(le.Uint16(b[2:]))
	return days*calendar.MicrosPerDay + minutes*60e6, minutes < minutesPerDay
}

// decodeDateTime rounds the type's 300ths of a second to milliseconds, as SQL Server shows them.
func decodeDateTime(b []byte, _ uint8) (int64, bool) {
	days, ticks := int64(int32(le.Uint32(b)))+day1900, int64(le.Uint32(b[4:]))
	valid := calendar.YearOneDays <= days && days <= calendar.MaxDays && ticks < datetimeTicksPerDay
	return days*calendar.MicrosPerDay + tickMillis(ticks)*1000, valid
}

func tickMillis(ticks int64) int64 { return (ticks*10 + 1) / 3 }

// decodeDateTime2 returns the ticks of a frame's column of that scale.
func decodeDateTime2(b []byte, scale uint8) (int64, bool) {
	size, places := clockSize(scale), max(scale, 6)
	units := le.Uint64(b) & lowBytes(uint32(size))
	days := int64(le.Uint32(b[size:]) & 0xFFFFFF)
	ticks := (days+calendar.YearOneDays)*calendar.SecondsPerDay*int64(text.Pow10[places]) + int64(units*text.Pow10[places-scale])
	return ticks, days <= lastDate && units < calendar.SecondsPerDay*text.Pow10[scale]
}

// decodeDateTimeOffset reads a datetime2 in UTC, and then the offset.
func decodeDateTimeOffset(b []byte, scale uint8) (frame.Zoned, bool) {
	ticks, valid := decodeDateTime2(b, scale)
	minutes := int16(le.Uint16(b[clockSize(scale)+3:]))
	return frame.Zoned{Ticks: ticks, Minutes: minutes}, valid && -maxOffset <= minutes && minutes <= maxOffset
}
