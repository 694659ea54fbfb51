package driverkit

import "github.com/millrace/millrace/frame"

// A Sink is a driver's part of one bulk write. Its methods are called in this
// order, each while database/sql has the connection locked. The lock may be let go
// between them, so once a sink has rows in flight its connection must refuse other
// statements, a commit above all, and must not return to a pool.
type Sink interface {
	// Prepare comes before the source is read, where it can. It refuses a table that
	// cannot roll back, and leaves the connection free for the source's own queries.
	Prepare() error

	// Columns returns the names of the table's columns. It may leave out those that are not wanted.
	Columns(wanted []string) ([]string, error)

	// Begin starts to fill the columns at the given positions, one for each of the
	// source's fields: in a transaction of its own, or within the caller's.
	Begin(source []frame.Field, positions []int) (Plan, error)

	// Write sends rows that have the plan's types, and follow so many earlier ones.
	// It need not wait for the server's verdict on them. If the plan asks for
	// batches, the frame stays as it is until the next Write has returned. Its last
	// columns are the marks of [Bulk.Optional], which [Roles] read.
	Write(rows *frame.Frame, before int64) error

	// Commit stores every row or, with an error, none, unless that error is
	// ErrCommitUnknown. It ends the write, even one that never began.
	Commit() error

	// Abort ends the write, at any point after Prepare, and undoes it. It returns
	// the server's refusal of rows that Write had not waited for.
	Abort() error
}

// StoredText is the SQLType of a source's Bytes that are text in its column's own
// character set, and so go in unconverted.
const StoredText = "STORED TEXT"

// ArrayText is the SQLType of a String that has Go's slices, as PostgreSQL writes arrays.
const ArrayText = "ARRAY"

// AnyArray is the SQLType of a String that is spelled as its column's own arrays are, whatever their elements.
const AnyArray = "_"

// A Plan is how a sink wants its rows.
type Plan struct {
	// Columns has an entry for each of the source's fields.
	Columns []Column
	// Keys are the table's. Only an upsert needs them.
	Keys []UniqueKey
	// BatchBytes is the size to which rows are gathered for each Write. With zero,
	// they are written as they come.
	BatchBytes int
	// TakesAsIs, if set, reports whether Write can have a source's own frame, of a batch's
	// size and with values that need no cast. It must then keep nothing of it.
	TakesAsIs func(*frame.Frame) bool
}

// A Column is where one of the source's fields goes.
type Column struct {
	// Field has the type that values are cast to. With NotNull, a NULL is refused.
	frame.Field
	// Ignored leaves the column out of the frames, as only the server may fill it.
	Ignored bool
	// IsArray says that the column takes a slice.
	IsArray bool
	// IsCounter says that the server numbers the rows that ask for it.
	IsCounter bool
	// Admit, if set, sees the source's values first. It returns those to cast in
	// their place, and refuses a row whose value a cast would misread.
	Admit func(source *frame.Column) (values *frame.Column, row int, err error)
	// Check, if set, looks among the cast values, from the given row on, for one that
	// the server would change without a word.
	Check func(values *frame.Column, from int) (row int, err error)
}
