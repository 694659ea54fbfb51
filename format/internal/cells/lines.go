package cells

import (
	"encoding/binary"
	"sync"
)

// maxJumps bounds the memory of a lineMap. It is enough for millions of rows
// that span lines; the lines of rows after those are not known.
const maxJumps = 16 << 20

// A lineMap remembers the line of every row. It stores only the jumps: the
// rows that do not start on the line after the last row's.
type lineMap struct {
	mu       sync.Mutex
	jumps    []byte // pairs of varints: rows since the last jump, and lines jumped
	rows     int64
	lastJump int64
	lastLine int64
}

func (m *lineMap) add(lines []int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.jumps) >= maxJumps {
		return
	}
	for _, line := range lines {
		m.rows++
		if jumped := line - m.lastLine - 1; jumped != 0 {
			m.jumps = binary.AppendVarint(binary.AppendUvarint(m.jumps, uint64(m.rows-m.lastJump)), jumped)
			m.lastJump = m.rows
		}
		m.lastLine = line
	}
}

func (m *lineMap) line(row int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if row < 1 || row > m.rows {
		return 0
	}
	line, at := row, int64(0)
	for rest := m.jumps; len(rest) > 0; {
		rows, n := binary.Uvarint(rest)
		jumped, k := binary.Varint(rest[n:])
		if at += int64(rows); at > row {
			break
		}
		line, rest = line+jumped, rest[n+k:]
	}
	return line
}
