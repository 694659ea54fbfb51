package read

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"net"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

// A limit is a loop written for one row of MySQL's binary protocol. It checks nothing, and
// fills Query's struct with values that the caller may keep, from slabs as large as Query's.

var le = binary.LittleEndian

// A tap remembers the last thing written to a connection.
type tap struct {
	net.Conn
	last []byte
}

func (t *tap) Write(p []byte) (int, error) {
	t.last = bytes.Clone(p)
	return t.Conn.Write(p)
}

// A rowLoop adds the whole rows at the start of buf to a tally, and returns what follows them.
type rowLoop func(buf []byte, s *slabs, t *tally) (rest []byte)

// limit has our driver log in and read once, and then repeats its request on the bare socket.
func limit(read typedRead, loop rowLoop) client {
	return client{"the limit", harness.Reference, func(t target) (reader, error) {
		var socket tap
		c, err := databases.MySQLThrough(t.run, t.dsn, func(c net.Conn) net.Conn { socket.Conn = c; return &socket })
		if err == nil {
			_, err = read(context.Background(), c, t.query)
		}
		request, buf := socket.last, make([]byte, 256<<10)
		return func() (tally, error) {
			if _, err := socket.Conn.Write(request); err != nil {
				return tally{}, err
			}
			return readPackets(socket.Conn, buf, loop)
		}, err
	}}
}

func readPackets(conn net.Conn, buf []byte, loop rowLoop) (t tally, _ error) {
	var s slabs
	for rest := buf[:0]; ; {
		kept := copy(buf, rest)
		n, err := conn.Read(buf[kept:])
		if err != nil {
			return t, err
		}
		for rest = buf[:kept+n]; ; rest = rest[sizeOf(rest):] {
			if rest = loop(rest, &s, &t); len(rest) <= 4 || sizeOf(rest) > len(rest) {
				break
			}
			if t.rows > 0 { // the terminator
				return t, nil
			}
		}
	}
}

func sizeOf(buf []byte) int { return 4 + int(le.Uint32(buf)&0xffffff) }

func startsRow(buf []byte) bool { return len(buf) > 4 && buf[4] == 0 && sizeOf(buf) <= len(buf) }

const slabSize = 16 << 10

type slabs struct {
	strings strings.Builder
	bytes   slab[byte]
	ids     slab[int64]
	times   slab[time.Time]
}

func (s *slabs) string(b []byte) string {
	if s.strings.Cap()-s.strings.Len() < len(b) {
		s.strings.Reset()
		s.strings.Grow(slabSize)
	}
	at := s.strings.Len()
	s.strings.Write(b)
	return s.strings.String()[at:]
}

// A slab moves an index, as storing a shorter slice would be work for the collector.
type slab[V any] struct {
	values []V
	used   int
}

func (s *slab[V]) take(n, size int) []V {
	if s.used += n; s.used > len(s.values) {
		s.values, s.used = make([]V, size), n
	}
	return s.values[s.used-n : s.used : s.used]
}

func hitLimit(buf []byte, _ *slabs, t *tally) []byte {
	const size = 4 + 2 + 5*4
	rows, sum := 0, uint64(0)
	for ; len(buf) >= size && buf[0] == size-4 && buf[4] == 0; buf = buf[size:] {
		h := hit{le.Uint32(buf[6:]), le.Uint32(buf[10:]), le.Uint32(buf[14:]), le.Uint32(buf[18:]), le.Uint32(buf[22:])}
		rows, sum = rows+1, sum+h.sum()
	}
	t.rows, t.sum = t.rows+rows, t.sum+sum
	return buf
}

// cents reads a DECIMAL of two places and up to eight digits as one word, and returns where it ends.
func cents(p []byte, at int) (float64, int) {
	end := at + 1 + int(p[at])
	word := le.Uint64(p[at+1:])<<(uint(88-8*int(p[at]))&63)>>16 | uint64(le.Uint16(p[end-2:]))<<48
	word = word & 0x0f0f0f0f0f0f0f0f * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return float64(int64(word*(10000<<32+1)>>32)) / 100, end
}

func secondsAt(p []byte) int64 {
	word := le.Uint32(p)
	days, _ := calendar.LookUp(int(word&0xffff), int(word>>16&0xff), int(word>>24))
	return int64(days) * calendar.SecondsPerDay
}

func lineitemLimit(buf []byte, s *slabs, t *tally) []byte {
	var l lineitem
	for ; startsRow(buf); buf = buf[sizeOf(buf):] {
		p, at := buf[8:sizeOf(buf)], 20
		l.OrderKey, l.PartKey, l.SuppKey, l.LineNumber = int64(le.Uint64(p)), int32(le.Uint32(p[8:])), int32(le.Uint32(p[12:])), int32(le.Uint32(p[16:]))
		l.Quantity, at = cents(p, at)
		l.ExtendedPrice, at = cents(p, at)
		l.Discount, at = cents(p, at)
		l.Tax, at = cents(p, at)
		p = p[at:]
		l.ReturnFlag, l.LineStatus = oneByte[p[1]], oneByte[p[3]]
		l.ShipDate = time.Unix(secondsAt(p[5:]), 0).UTC()
		l.CommitDate = time.Unix(secondsAt(p[10:]), 0).UTC()
		l.ReceiptDate = time.Unix(secondsAt(p[15:]), 0).UTC()
		p = p[19:]
		all, second := s.string(p), 1+int(p[0]) // one copy for three strings
		third := second + 1 + int(p[second])
		l.ShipInstruct, l.ShipMode, l.Comment = all[1:second], all[second+1:third], all[third+1:]
		t.rows, t.sum = t.rows+1, t.sum+l.sum()
	}
	return buf
}

var oneByte = func() (all [256]string) {
	for i := range all {
		all[i] = string([]byte{byte(i)})
	}
	return all
}()

// dateTime reads a DATETIME, whose last parts are left out if they are zero.
func dateTime(p []byte) (_ time.Time, rest []byte) {
	seconds, micros := secondsAt(p[1:]), uint32(0)
	if p[0] >= 7 {
		seconds += int64(p[5])*3600 + int64(p[6])*60 + int64(p[7])
	}
	if p[0] == 11 {
		micros = le.Uint32(p[8:])
	}
	return time.Unix(seconds, int64(micros)*1000).UTC(), p[1+p[0]:]
}

func orderLimit(buf []byte, s *slabs, t *tally) []byte {
	const noNote, noCoupon, notShipped = 1 << 10, 1 << 11, 1 << 13
	var o order
	for ; startsRow(buf); buf = buf[sizeOf(buf):] {
		nulls, p := le.Uint16(buf[5:]), buf[7:]
		o.ID, o.CustomerID, p = int64(le.Uint64(p)), int64(le.Uint64(p[8:])), p[16:]
		const status = 1 + 36
		email := status + 1 + int(p[status])
		total := email + 1 + int(p[email])
		end := total + 1 + int(p[total])
		all := s.string(p[:end]) // one copy for four strings
		o.PublicID, o.Status, o.Email, o.Total = all[1:status], all[status+1:email], all[email+1:total], all[total+1:]
		o.IsGift, p = p[end] != 0, p[end+1:]
		o.Details = s.bytes.take(int(p[0]), slabSize)
		p = p[1+copy(o.Details, p[1:]):]
		o.Note, o.CouponID, o.ShippedAt = sql.NullString{}, nil, nil
		if nulls&noNote == 0 {
			start, n := 1, int(p[0])
			if n > 250 {
				start, n = 3, int(le.Uint16(p[1:]))
			}
			o.Note, p = sql.NullString{String: s.string(p[start : start+n]), Valid: true}, p[start+n:]
		}
		if nulls&noCoupon == 0 {
			o.CouponID = &s.ids.take(1, 256)[0]
			*o.CouponID, p = int64(le.Uint64(p)), p[8:]
		}
		if o.CreatedAt, p = dateTime(p); nulls&notShipped == 0 {
			o.ShippedAt = &s.times.take(1, 256)[0]
			*o.ShippedAt, _ = dateTime(p)
		}
		t.rows, t.sum = t.rows+1, t.sum+o.sum()
	}
	return buf
}
