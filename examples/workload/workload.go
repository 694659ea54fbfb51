// Package workload generates sample tables, as frames and, for some, as MariaDB statements that
// give the same rows. The examples, the demo and the benchmarks share them.
package workload

import (
	"hash/crc32"
	"strconv"

	"github.com/millrace/millrace/frame"
)

const frameRows = 1024

// Generate yields rows 1 to n of a table. The function appends row seq to the frame.
func Generate(fields []frame.Field, n int, appendRow func(f *frame.Frame, seq int)) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		f := frame.New(fields...)
		for seq := 1; seq <= n; seq++ {
			appendRow(f, seq)
			if seq%frameRows == 0 && seq < n {
				if !yield(f, nil) {
					return
				}
				f.Truncate(0)
			}
		}
		yield(f, nil)
	}
}

// Hash is MariaDB's CRC32(CONCAT(salt, seq)).
func Hash(salt string, seq int) uint32 {
	var buf [32]byte
	sum := ^uint32(0)
	for _, b := range strconv.AppendInt(append(buf[:0], salt...), int64(seq), 10) {
		sum = crc32.IEEETable[byte(sum)^b] ^ sum>>8 // crc32.Checksum would move buf to the heap
	}
	return ^sum
}

func notNull(name string, t frame.Type) frame.Field {
	return frame.Field{Name: name, Type: t, NotNull: true}
}
