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
	batchBuffers, batchCompression, batchVariadicCounts        = 2, 3, 4
	dictionaryBatch, dictionaryIsDelta                         = 1, 2
	pairKey, pairValue                                         = 0, 1
	fieldDictionary, dictionaryID                              = 4, 0
	binaryViewKind, textViewKind                               = 23, 24
	unionKind, unionCodes                                      = 14, 1
	timestampKind, timestampZone                               = 10, 1

	maxColumns, maxDepth = 65535, 32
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
	fields       int           // of any type, at any depth
}

func (t table) checkSchema(v *views) {
	t.checkPairs(schemaPairs)
	v.inDictionary, v.fields = map[int64]int{}, 0
	v.inBatch = t.checkFields(schemaFields, v, 0)
}

// checkFields returns how many of some fields and their children are views in the batch that holds them.
func (t table) checkFields(list int, v *views, depth int) (count int) {
	for _, at := range t.vector(list, 4) {
		if v.fields++; v.fields > maxColumns || depth > maxDepth {
			t.fail(errors.New("the Arrow data has more than 65535 columns, or nests them over 32 deep; write it with fewer"))
			break
		}
		field := t.follow(at)
		field.text(fieldName)
		if field.checkPairs(fieldPairs); field.kind(fieldKind) == timestampKind {
			field.child(fieldType).text(timestampZone)
		} else if field.kind(fieldKind) == unionKind {
			field.child(fieldType).span(unionCodes, 4)
		}
		own := field.checkFields(fieldChildren, v, depth+1)
		if kind := field.kind(fieldKind); kind == binaryViewKind || kind == textViewKind {
			own++
		}
		if field.find(fieldDictionary) == 0 {
			count += own
		} else {
			id := field.child(fieldDictionary).number(dictionaryID)
			v.inDictionary[id] = max(v.inDictionary[id], own)
		}
	}
	return count
}

// checkBatch returns where in the body its buffers are, if they are compressed.
func (t table) checkBatch(viewColumns int) (compressed []int64) {
	start, buffers := t.span(batchBuffers, 16)
	counts := t.vector(batchVariadicCounts, 8)
	if len(counts) < viewColumns && t.find(batchVariadicCounts) != 0 {
		t.fail(errClaim)
	}
	for _, at := range counts {
		if t.GetUint64(at) > uint64(len(buffers)/16) {
			t.fail(errClaim)
		}
	}
	for at := start; t.find(batchCompression) != 0 && int(at-start) < len(buffers); at += 16 {
		if t.GetInt64(at+8) > 0 {
			compressed = append(compressed, t.GetInt64(at))
		}
	}
	return compressed
}

// A message is what its metadata says about memory.
type message struct {
	body              int64
	compressed        []int64
	dictionary, delta bool
	id                int64 // of a dictionary
}

// checkMessage checks a message's metadata.
func checkMessage(metadata []byte, v *views) (m message, err error) {
	t := root(metadata)
	t.checkPairs(messagePairs)
	switch header := t.child(messageHeader); ipc.MessageType(t.kind(messageKind)) {
	case ipc.MessageSchema:
		header.checkSchema(v)
	case ipc.MessageRecordBatch:
		m.compressed = header.checkBatch(v.inBatch)
	case ipc.MessageDictionaryBatch:
		m = message{dictionary: true, delta: header.kind(dictionaryIsDelta) != 0, id: header.number(dictionaryID)}
		m.compressed = header.child(dictionaryBatch).checkBatch(v.inDictionary[m.id])
	default:
		t.fail(exact.Damaged("a message is neither a schema nor a batch"))
	}
	if m.body = t.number(messageBodySize); m.body < 0 {
		t.fail(errClaim)
	}
	return m, t.err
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
