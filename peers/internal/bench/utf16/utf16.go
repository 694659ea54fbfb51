// Package utf16 times the conversion of SQL Server's text to UTF-8, beside its peers'.
//
// The tag purego times the portable kernels. The tag simdutf adds that library. It
// needs cgo, and pkg-config and the dynamic linker must be able to find the library:
//
//	PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LD_LIBRARY_PATH=$PREFIX/lib go run -tags simdutf ./cmd/bench utf16
package utf16

import (
	"encoding/binary"
	"flag"
	"fmt"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/peers/internal/harness"
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{About: "UTF-16 to UTF-8 alone", Flags: flag.NewFlagSet("utf16", flag.ExitOnError), Rounds: 100, Run: run}

const (
	english  = "The miller opened the sluice at dawn, and by noon 40 sacks of flour stood ready beside the door. "
	russian  = "Мельник открыл заслонку на рассвете, и к полудню у двери уже стояли 40 мешков свежей муки. "
	japanese = "粉屋は夜明けに水門を開けた。 昼までに 40 袋の小麦粉が戸口に並び、トラックが町へ運んでいった。 "
	emoji    = "😀🌾🍞🚚🌊🎉🥖"
)

// excerpt returns n characters of prose, repeated as needed.
func excerpt(prose string, n int) string { return string([]rune(strings.Repeat(prose, n))[:n]) }

// A converter converts one text n times, and returns its last result.
type converter struct {
	name    string
	side    harness.Side
	convert func(n int) string
}

// kept makes a string escape, as one that is handed to a caller does.
var kept string

func converters(text string) []converter {
	src, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text))) // a slice of integers cannot fail
	dst := make([]byte, 0, 2*len(src)+128)
	return append([]converter{
		{"millrace", harness.Ours, func(n int) string {
			var out []byte
			for range n {
				out = utf16le.AppendUTF8(dst, src)
			}
			return string(out)
		}},
		{"millrace, into a new string", harness.Ours, func(n int) string {
			for range n {
				kept = string(utf16le.AppendUTF8(dst, src))
			}
			return kept
		}},
		{"go-mssqldb, into a new string", harness.Peer, func(n int) string {
			for range n {
				kept, _ = ucs22str(src)
			}
			return kept
		}},
	}, simdutf(dst, src)...)
}

// run takes the best of many short turns, which keeps other work on the machine out
// of the ratios. It also misses most garbage collection, which favours those that allocate.
func run(r *harness.Run) error {
	var contests []harness.Contest
	for _, s := range []struct{ name, text string }{
		{"ascii-3", excerpt(english, 3)},
		{"ascii-16", excerpt(english, 16)},
		{"ascii-64", excerpt(english, 64)},
		{"ascii-640", excerpt(english, 640)},
		{"trailing-é-640", excerpt(english, 639) + "é"},
		{"emoji-640", excerpt(emoji, 640)},
		{"cyrillic-640", excerpt(russian, 640)},
		{"japanese-640", excerpt(japanese, 640)},
	} {
		contests = append(contests, harness.Contest{
			Name: s.name, Unit: "string", Columns: []harness.Column{harness.Wall.Compared()}, Best: true,
			Start: func() (contenders []harness.Contender, _ error) {
				for _, c := range converters(s.text) {
					contenders = append(contenders, c.contender(s.text))
				}
				return contenders, nil
			},
		})
	}
	return r.HoldAll(contests...)
}

func (c converter) contender(want string) harness.Contender {
	const length = 500 * time.Microsecond
	n := 1
	timed := func() time.Duration {
		start := time.Now()
		c.convert(n)
		return time.Since(start)
	}
	return harness.Contender{
		Name: c.name, Side: c.side,
		Open: func() error {
			if got := c.convert(2); got != want {
				return fmt.Errorf("it gave %.80q, not %.80q", got, want)
			}
			for min(timed(), timed()) < length {
				n *= 2
			}
			return nil
		},
		Turn: func() (harness.Sample, error) { return harness.Sample{Units: n, Wall: timed()}, nil },
	}
}
