package arrowipc

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace/millrace/format/internal/exact"
)

// An allocator holds a batch and the dictionaries to half of the budget, as the
// last batch may not have been collected yet.
type allocator struct {
	memory.GoAllocator
	budget       exact.Budget
	dictionaries map[int64]int64 // their bytes, by id
	held         int64           // by all of them
	input        int64           // bytes that are known to exist
	used         int64           // for this batch
}

func (a *allocator) room() int64 { return int64(a.budget/2) - a.held }

func (a *allocator) exceeded() error { return a.budget.Exceeded("a record batch") }

// admit adds up what a message's buffers claim to expand to, before any does.
func (a *allocator) admit(m message, body *io.SectionReader) error {
	size := m.body
	var claim []byte
	for _, at := range m.compressed {
		var err error
		if claim, err = exact.ReadAt(claim, body, at, 8); err != nil {
			return err
		}
		if size += min(max(int64(binary.LittleEndian.Uint64(claim)), 0), a.room()+1); size > a.room() {
			break
		}
	}
	if size > a.room() {
		return a.exceeded()
	}
	if m.dictionary {
		if m.delta {
			size += a.dictionaries[m.id]
		}
		a.held, a.dictionaries[m.id] = a.held+size-a.dictionaries[m.id], size
	}
	return nil
}

func (a *allocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

// Reallocate refuses by the only means that its interface has. arrow-go turns the panic into an error.
func (a *allocator) Reallocate(size int, b []byte) []byte {
	more := int64(max(size-len(b), 0))
	if more > int64(a.budget)-a.used {
		panic(refusal{a.exceeded()})
	}
	if a.used += more; a.used/exact.MaxExpansion > a.input {
		panic(refusal{exact.Damaged("a buffer claims %d bytes, which its compressed form cannot hold", size)})
	}
	return a.GoAllocator.Reallocate(size, b)
}
