package arrowipc

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/millrace/millrace/format/internal/exact"
)

// The fields of Arrow's tables that arrow-go allocates by, or that lead to
// such, as Message.fbs, Schema.fbs and File.fbs number them.
const (
	messageKind, messageHeader, messageBodySize, messagePairs  = 1, 2, 3, 4
	footerSchema, footerDictionaries, footerBatches            = 1, 2, 3
	schemaFields, schemaPairs                                  = 1, 2
	fieldName, fieldKind, fieldType, fieldChildren, fieldPairs = 0, 2, 3, 5, 6
	batchBuffers, batchVariadicCounts                          = 2, 4
	dictionaryBatch                                            = 1
	pairKey, pairValue                                         = 0, 1
	fieldDictionary, dictionaryID                              = 4, 0
	binaryViewKind, textViewKind                               = 23, 24
	timestampKind, timestampZone                               = 10, 1

	maxColumns = 65535
)

var errClaim = exact.Damaged("its metadata claims more than it holds")

// A walk visits the vectors and strings of one flatbuffer, for which Go has no verifier.
type walk struct {
	budget int64 // they can share bytes, so it is not enough that each fits
	err    error // the first; after it, every vector is empty
}

// A table is one of a walk's. An absent one has no Bytes, and no fields.
type table struct {
	flatbuffers.Table
	*walk
}

func root(data []byte) table {
	return table{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}, &walk{budget: 4*int64(len(data)) + 1<<20}}
}

func (w *walk) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// find returns a field's position, or 0.
func (t table) find(field int) flatbuffers.UOffsetT {
	if t.Bytes == nil || t.err != nil {
		return 0
	}
	if offset := t.Offset(flatbuffers.VOffsetT(4 + 2*field)); offset != 0 {
		return t.Pos + flatbuffers.UOffsetT(offset)
	}
	return 0
}

func (t table) kind(field int) byte {
	if at := t.find(field); at != 0 {
		return t.GetByte(at)
	}
	return 0
}

func (t table) number(field int) int64 {
	if at := t.find(field); at != 0 {
		return t.GetInt64(at)
	}
	return 0
}

// follow returns the table that the offset at a position points to.
func (t table) follow(at flatbuffers.UOffsetT) table {
	if at == 0 {
		return table{walk: t.walk}
	}
	t.Pos = t.Indirect(at)
	return t
}

func (t table) child(field int) table { return t.follow(t.find(field)) }

// vector returns the position of each element of a vector.
func (t table) vector(field, width int) (positions []flatbuffers.UOffsetT) {
	start, data := t.span(field, width)
	for at := 0; at < len(data); at += width {
		positions = append(positions, start+flatbuffers.UOffsetT(at))
	}
	return positions
}

// span returns the position and bytes of a vector or string.
func (t table) span(field, width int) (flatbuffers.UOffsetT, []byte) {
	at := t.find(field)
	if at == 0 {
		return 0, nil
	}
	at = t.Indirect(at)
	size := int64(t.GetUint32(at)) * int64(width)
	if t.budget -= size; t.budget < 0 || size > int64(len(t.Bytes[at+4:])) {
		t.fail(errClaim)
		return 0, nil
	}
	return at + 4, t.Bytes[at+4:][:size]
}

func (t table) text(field int) []byte {
	_, data := t.span(field, 1)
	return data
}

func (t table) checkPairs(field int) {
	for _, at := range t.vector(field, 4) {
		t.budget -= 32 // what two empty strings take in memory
		t.follow(at).text(pairKey)
		t.follow(at).text(pairValue)
	}
}

// views counts a schema's columns of the view types. For each, arrow-go takes a count
// of buffers from a batch's list of them, without looking where that list ends.
type views struct {
	inBatch      int
	inDictionary map[int64]int // by its id
}

func (v *views) add(field table) {
	if kind := field.kind(fieldKind); kind != binaryViewKind && kind != textViewKind {
		return
	}
	if field.find(fieldDictionary) == 0 {
		v.inBatch++
		return
	}
	if v.inDictionary == nil {
		v.inDictionary = map[int64]int{}
	}
	v.inDictionary[field.child(fieldDictionary).number(dictionaryID)] = 1
}

func (t table) checkSchema(v *views) {
	t.checkPairs(schemaPairs)
	fields := t.vector(schemaFields, 4)
	if len(fields) > maxColumns {
		t.fail(errors.New("the Arrow data has more than 65535 columns; write it with fewer"))
	}
	for _, at := range fields {
		field := t.follow(at)
		if name := field.text(fieldName); field.vector(fieldChildren, 4) != nil {
			t.fail(exact.Nested(string(name)))
		}
		v.add(field)
		if field.checkPairs(fieldPairs); field.kind(fieldKind) == timestampKind {
			field.child(fieldType).text(timestampZone)
		}
	}
}

func (t table) checkBatch(viewColumns int) {
	_, buffers := t.span(batchBuffers, 16)
	counts := t.vector(batchVariadicCounts, 8)
	if len(counts) < viewColumns && t.find(batchVariadicCounts) != 0 {
		t.fail(errClaim)
	}
	for _, at := range counts {
		if t.GetUint64(at) > uint64(len(buffers)/16) {
			t.fail(errClaim)
		}
	}
}

// checkMessage checks a message's metadata, and returns the size of its body.
func checkMessage(metadata []byte, v *views) (int, error) {
	t := root(metadata)
	t.checkPairs(messagePairs)
	switch header := t.child(messageHeader); ipc.MessageType(t.kind(messageKind)) {
	case ipc.MessageSchema:
		header.checkSchema(v)
	case ipc.MessageRecordBatch:
		header.checkBatch(v.inBatch)
	case ipc.MessageDictionaryBatch:
		header.child(dictionaryBatch).checkBatch(v.inDictionary[header.number(dictionaryID)])
	default:
		t.fail(exact.Damaged("a message is neither a schema nor a batch"))
	}
	at := t.find(messageBodySize)
	if at == 0 {
		return 0, t.err
	}
	if t.GetUint64(at) > exact.MaxBlock {
		return 0, errTooLarge
	}
	return int(t.GetUint64(at)), nil
}

// A block is where a file has a message, and the sizes of its parts.
type block struct{ offset, metadata, body int64 }

// checkFooter checks a file's footer, and returns its blocks.
func checkFooter(footer []byte, v *views) (blocks []block, err error) {
	t := root(footer)
	t.child(footerSchema).checkSchema(v)
	for _, at := range append(t.vector(footerDictionaries, 24), t.vector(footerBatches, 24)...) {
		blocks = append(blocks, block{t.GetInt64(at), int64(t.GetUint32(at + 8)), t.GetInt64(at + 16)})
	}
	return blocks, t.err
}
