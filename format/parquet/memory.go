package parquet

import (
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// holding is the memory that a column has taken, which it keeps for its next pages.
type holding struct {
	values, entries int64
	longest         int64 // value, which a frame copies
}

// A ledger holds a file's columns to the budget.
type ledger struct {
	budget exact.Budget
	held   int64 // by the columns
	page   int64 // the largest, which is unpacked and then decoded in the scratch space
}

// raise counts the growth of one part of a holding.
func (l *ledger) raise(part *int64, to int64) error {
	if to > *part {
		l.held, *part = l.held+to-*part, to
	}
	if l.held+2*l.page > int64(l.budget) {
		return l.budget.Exceeded("a page and a dictionary of each column")
	}
	return nil
}

// admit counts a page of so many bytes and values, before it is unpacked.
func (c *columnReader) admit(dictionary bool, bytes int64, count int) error {
	perValue := int64(12) // with its levels
	switch c.field.Kind {
	case frame.Decimal128, frame.UUID:
		perValue = 20
	case frame.Decimal256:
		perValue = 36
	}
	decoded := int64(count) * perValue
	if c.field.Kind.IsBytes() {
		decoded += bytes
	}
	c.ledger.page = max(c.ledger.page, bytes, int64(count)*8)
	if dictionary {
		return c.ledger.raise(&c.holding.entries, decoded)
	}
	return c.ledger.raise(&c.holding.values, decoded)
}

func (c *columnReader) admitHeader(header *meta.PageHeader) error {
	count := max(header.DictionaryPageHeader.V.NumValues, header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues)
	return c.admit(header.Type == meta.DictionaryPage, int64(max(header.UncompressedPageSize, header.CompressedPageSize)), int(count))
}

// admitFirst counts a chunk's first page, so that a file which is built to expand is refused before any is unpacked.
func (c *columnReader) admitFirst() error {
	ahead := c.chunk
	header, err := c.pages.header(&ahead)
	if err != nil {
		return err
	}
	return c.admitHeader(&header)
}
