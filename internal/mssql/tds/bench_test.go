package tds

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
)

const benchRows = 20_000

type benchShape struct {
	name     string
	columns  []Column
	nullOdds int
}

func benchShapes() []benchShape {
	lineitem := `bigint! int! int! int! decimal(15,2) decimal(15,2) decimal(15,2) decimal(15,2)
		char(1) char(1) date date date varchar(30) varchar(30) varchar(44)`
	shapes := []benchShape{
		{"ints", columnsOf("int!", "int!", "int!", "int!", "int!"), 0},
		{"nullable-ints", columnsOf("int", "int", "int", "int", "int"), 0},
		{"ints-with-nulls", columnsOf("int", "int", "int", "int", "int"), 20},
		{"mixed", columnsOf(strings.Fields(lineitem)...), 0},
		{"strings", columnsOf("int!", "nvarchar(60)", "nvarchar(60)", "nchar(3)"), 0},
	}
	for _, declaration := range everyType {
		shapes = append(shapes, benchShape{"type/" + declaration, columnsOf(declaration), 0})
	}
	return shapes
}

// frame returns rows whose varchar is ASCII, as most is.
func (s benchShape) frame() *frame.Frame {
	f := randomFrame(seeded(1), s.columns, benchRows, s.nullOdds)
	for i, column := range s.columns {
		if column.Type == tdstype.TypeVarChar {
			offsets, data := f.Column(i).Buffers()
			for j := range data {
				data[j] = 'a' + data[j]%26
			}
			for row := range benchRows {
				offsets[row+1] = min(offsets[row+1], offsets[row]+30)
			}
		}
	}
	return f
}

// measure reports the time per item of the quickest pass, which a busy machine disturbs least.
func measure(b *testing.B, items int, unit string, pass func()) {
	best := time.Hour
	for b.Loop() {
		start := time.Now()
		pass()
		best = min(best, time.Since(start))
	}
	b.ReportMetric(float64(best)/float64(items), "best-ns/"+unit)
}

func BenchmarkDecode(b *testing.B) {
	for _, s := range benchShapes() {
		for _, packetSize := range []int{DefaultPacketSize, MaxPacketSize} {
			b.Run(fmt.Sprint(s.name, "/", packetSize), func(b *testing.B) {
				r, f := NewReader(&repeating{all: encodeResult(b, s.columns, s.frame(), packetSize)}), frame.New()
				measure(b, benchRows, "row", func() { drain(b, r, f, nil) })
			})
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, s := range benchShapes() {
		b.Run(s.name, func(b *testing.B) {
			e, w, f := NewEncoder(s.columns, Result), NewWriter(io.Discard, DefaultPacketSize), s.frame()
			measure(b, benchRows, "row", func() {
				w.Begin(PacketReply, 0)
				if err := e.WriteRows(w, f); err != nil {
					b.Fatal(err)
				}
			})
		})
	}
}

// BenchmarkHugeValue shows that the cost of a byte does not grow with the value.
func BenchmarkHugeValue(b *testing.B) {
	for _, declaration := range []string{"varbinary(max)", "nvarchar(max)"} {
		for _, megabytes := range []int{1, 10, 100} {
			b.Run(fmt.Sprint(declaration, "/", megabytes, "MB"), func(b *testing.B) {
				columns := columnsOf(declaration)
				wire := encodeResult(b, columns, stringFrame(strings.Repeat("0123456789", megabytes*1e5)), DefaultPacketSize)
				r := NewReader(&repeating{all: wire})
				measure(b, megabytes*1000, "kB", func() { drain(b, r, frame.New(), nil) })
			})
		}
	}
}

// BenchmarkWideRows shows that the cost of a value hardly grows with the columns.
func BenchmarkWideRows(b *testing.B) {
	const values = 400_000
	for _, width := range []int{40, 400, 4000} {
		b.Run(fmt.Sprint(width), func(b *testing.B) {
			columns := columnsOf(slices.Repeat([]string{"int", "nvarchar(60)"}, width/2)...)
			wire := encodeResult(b, columns, randomFrame(seeded(1), columns, values/width, 0), DefaultPacketSize)
			r, f := NewReader(&repeating{all: wire}), frame.New()
			measure(b, values, "value", func() { drain(b, r, f, nil) })
		})
	}
}
