package tds

// A rowState is what a scan finds at some place in the payload.
type rowState uint8

const (
	rowFound   rowState = iota
	rowNone             // another token
	rowPartial          // a row, or nothing, that runs to the end of the payload
	rowChunked          // a whole row with a value that is not in one piece
)

// minRun is the fewest rows for which a run is quicker than a scan.
const minRun = 12

// findRun counts the rows at the start of payload that have the same lengths in
// the same places as the first, and so follow each other at a constant stride.
// It gives up on fewer than minRun. It reads a word past the payload's end.
func (m *Metadata) findRun(payload []byte, most int) (rows, stride int) {
	if len(payload) < minRun*(len(m.codecs)+1) || Token(payload[0]) != m.row {
		return 0, 0
	}
	stride = 1
	for i := range m.codecs {
		if c := &m.codecs[i]; c.layout == layoutFixed {
			stride += c.size
		} else if stride < len(payload) {
			stride += 1 + int(payload[stride])
		} else {
			return 0, 0
		}
	}
	rows = min(len(payload)/stride, most, batchCells)
	payload = payload[:len(payload)+8]
	// The token and the lengths are compared a word at a time, through a mask.
	word, mask, at := 0, uint64(0xFF), 1
	for i := 0; i < len(m.codecs) && rows >= minRun; i++ {
		if c := &m.codecs[i]; c.layout == layoutFixed {
			at += c.size
			continue
		}
		if at-word >= 8 {
			rows = countAlike(payload[word:], mask, rows, stride)
			word, mask = at, 0
		}
		mask |= 0xFF << (8 * (at - word))
		at += 1 + int(payload[at])
	}
	if rows < minRun {
		return 0, 0
	}
	if rows = countAlike(payload[word:], mask, rows, stride); rows < minRun {
		return 0, 0
	}
	return rows, stride
}

// scan finds up to height rows at the start of payload, and puts the value of
// each column and row in cells[column*height+row]. It says what stopped it.
func (m *Metadata) scan(payload []byte, cells []cell, height int) (rows, size int, next rowState) {
	for ; rows < height; rows++ {
		if size == len(payload) {
			return rows, size, rowPartial
		}
		at, nulls := size+1, []byte(nil)
		if token := Token(payload[size]); token == TokenNBCRow && m.row == TokenRow {
			if at += (len(m.codecs) + 7) / 8; at > len(payload) {
				return rows, size, rowPartial
			}
			nulls = payload[size+1 : at]
		} else if token != m.row {
			return rows, size, rowNone
		}
		if at, next = m.scanRow(payload, at, nulls, cells[rows:], height); next != rowFound {
			return rows, size, next
		}
		size = at
	}
	return rows, size, rowFound
}

func (m *Metadata) scanRow(payload []byte, at int, nulls []byte, cells []cell, height int) (end int, state rowState) {
	for i := range m.codecs {
		if nulls != nil && nulls[i/8]>>(i%8)&1 != 0 {
			cells[i*height] = cell{}
			continue
		}
		c := &m.codecs[i]
		size := c.size
		switch c.layout {
		case layoutFixed:
		case layoutByte:
			if at >= len(payload) {
				return 0, rowPartial
			}
			size, at = int(payload[at]), at+1
		case layoutShort:
			if at+2 > len(payload) {
				return 0, rowPartial
			}
			if size, at = int(le.Uint16(payload[at:])), at+2; size == nullShort {
				cells[i*height] = cell{}
				continue
			}
		default:
			var found rowState
			if cells[i*height], at, found = scanLong(payload, at, c.layout); found == rowPartial {
				return 0, rowPartial
			}
			state = max(state, found)
			continue
		}
		cells[i*height] = cell{Start: uint32(at), Len: uint32(size)}
		at += size
	}
	if at > len(payload) {
		return 0, rowPartial
	}
	return at, state
}

// scanLong finds a value whose length has 32 bits or more, and where it ends.
func scanLong(payload []byte, at int, l layout) (_ cell, end int, _ rowState) {
	if l == layoutChunks {
		return scanChunks(payload, at)
	}
	if l == layoutPointer && at < len(payload) {
		if payload[at] == 0 {
			return cell{}, at + 1, rowFound
		}
		at += 1 + int(payload[at]) + timestampSize
	}
	if at+4 > len(payload) {
		return cell{}, 0, rowPartial
	}
	size := le.Uint32(payload[at:])
	if at += 4; size == nullLong && l != layoutVariant {
		return cell{}, at, rowFound
	}
	if size > uint32(len(payload)-at) {
		return cell{}, 0, rowPartial
	}
	return cell{Start: uint32(at), Len: size}, at + int(size), rowFound
}

func scanChunks(payload []byte, at int) (value cell, end int, _ rowState) {
	if at+8 > len(payload) {
		return cell{}, 0, rowPartial
	}
	total := le.Uint64(payload[at:])
	if at += 8; total == nullChunks {
		return cell{}, at, rowFound
	}
	value.Start = uint32(at)
	for chunks := 0; at+4 <= len(payload); chunks++ {
		size := le.Uint32(payload[at:])
		switch at += 4; {
		case size > uint32(len(payload)-at):
			return cell{}, 0, rowPartial
		case size > 0:
			value = cell{Start: uint32(at), Len: size}
			at += int(size)
		case chunks > 1, total != unknownLength && total != uint64(value.Len):
			return cell{}, at, rowChunked // readRow also reports a wrong total
		default:
			return value, at, rowFound
		}
	}
	return cell{}, 0, rowPartial
}
