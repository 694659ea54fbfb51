package tds

import (
	"bytes"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
)

func TestAHugeValueIsAllocatedLittleMoreThanOnce(t *testing.T) {
	for _, declaration := range []string{"varbinary(max)", "nvarchar(max)"} {
		for _, value := range []string{strings.Repeat("ab", 2e6), strings.Repeat("ab", 3e6), strings.Repeat("語", 2e6)} {
			wire := encodeResult(t, columnsOf(declaration), stringFrame(value), DefaultPacketSize)
			r, f := NewReader(bytes.NewReader(wire)), frame.New()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			drain(t, r, f, nil)
			runtime.ReadMemStats(&after)
			if spent := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(value)); spent > 1.6 {
				t.Errorf("%s of %d bytes took %.1f times that", declaration, len(value), spent)
			}
		}
	}
}

func TestVeryWideRowsAreTheSameHoweverTheyArrive(t *testing.T) {
	columns := columnsOf(slices.Repeat([]string{"int", "nvarchar(60)"}, 500)...)
	want := randomFrame(seeded(1), columns, 12, 5)
	wire := encodeResult(t, columns, want, DefaultPacketSize)
	for _, size := range []int{100, 9000, 50_000} {
		for _, limit := range []int{0, 120} {
			r := NewReader(&arrivals{pieces: slices.Collect(slices.Chunk(wire, size))})
			r.Limits.ValueSize = limit
			got, err := readReply(r, (*Reader).ReadRows)
			if err != nil || !slices.EqualFunc(texts(got.frames[0]), texts(want), slices.Equal) {
				t.Errorf("in pieces of %d bytes, with a limit of %d: other rows, or %v", size, limit, err)
			}
		}
	}
}
