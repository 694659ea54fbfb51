package transfer

import (
	"cmp"
	"errors"
	"sync"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

// A Result is what a call did. After an error it has only Tables, Left, Statement and the warnings.
type Result struct {
	Rows     int64         // that this call moved
	Resumed  int64         // the rows that an unfinished run had moved
	Parts    int           // the files of an exported folder
	Files    int           // that a load read
	Sets     int           // the result sets of a [Query]
	Changed  *int64        // the rows that a [Query] changed, if the server counted them
	Left     Left          // by a load or a copy that failed
	Warnings []Warning     // in the order in which they came
	Tables   []TableResult // for each that is written to or compared, or exported with others

	// Statement creates the table, under Create. A dry run has it even after an error.
	Statement string
	// Unchecked lists what a dry run could not tell without writing.
	Unchecked string
}

// Left is what a failed load or copy may have left in the database.
type Left int

// What may be left, from the least to the most.
const (
	LeftNothing  Left = iota
	LeftTable         // the new table, without rows
	LeftSomeRows      // in a table that cannot roll back
	LeftUnknown       // all of the rows or none, as after [millrace.ErrCommitUnknown]
)

// Progress is how far a call has got. OnProgress hears it once before the first row,
// and then for each frame. Calls to it and to OnWarning come one at a time, from any
// goroutine, and the work waits for them.
type Progress struct {
	Table    string // the one that is written, or else read; empty for a query
	Rows     int64  // that this call has read; a part that fails takes its rows back
	Expected int64  // a guess at where Rows will end, or 0 if there is none
	// Bytes are those of a load's files that have been read, of TotalBytes. Both are 0 if that is unknown.
	Bytes, TotalBytes int64
	// Parts are the files of a folder that is being exported. PartsDone includes those of earlier runs.
	Parts, PartsDone int
	// Ended is set in the last report on a table, where a call has several.
	Ended bool
}

// A Warning is something that the user should know, though no value is wrong for it.
type Warning struct {
	Message string
	Option  string // the field of the options that bears on it, if one does
}

// String returns the message and the option.
func (w Warning) String() string {
	if w.Option == "" {
		return w.Message
	}
	return w.Message + "; see " + w.Option
}

// A reporter tells a call's callbacks how it is going.
type reporter struct {
	onProgress func(Progress)
	onWarning  func(Warning)

	whole *reporter // of the call, if this is one of several tables'

	mu       sync.Mutex
	progress Progress
	warnings []Warning
	remarks  int // how many the server has made
	left     Left
}

// forTable returns a reporter for one of so many tables.
func (r *reporter) forTable(name string, tables int) *reporter {
	if tables == 1 {
		return r
	}
	return &reporter{
		whole:      r,
		onProgress: func(p Progress) { r.update(func(last *Progress) { *last = p }) },
		onWarning:  func(w Warning) { r.add(Warning{name + ": " + w.Message, w.Option}) },
	}
}

func (r *reporter) end() {
	if r.whole != nil && r.progress.Table != "" {
		r.update(func(p *Progress) { p.Ended = true })
	}
}

func (r *reporter) update(change func(*Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if change(&r.progress); r.onProgress != nil {
		r.onProgress(r.progress)
	}
}

func (r *reporter) begin(first Progress) { r.update(func(p *Progress) { *p = first }) }

func (r *reporter) count(rows int64) { r.update(func(p *Progress) { p.Rows += rows }) }

// reach notes how many bytes have been read, for the next count to tell.
func (r *reporter) reach(bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.progress.TotalBytes > 0 {
		r.progress.Bytes = bytes
	}
}

// watch counts the rows of a stream.
func (r *reporter) watch(frames frame.Stream, counted *int64) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		for f, err := range frames {
			if err == nil {
				*counted += int64(f.Len())
				r.count(int64(f.Len()))
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

func (r *reporter) warn(message string) { r.add(Warning{Message: message}) }

func (r *reporter) add(w Warning) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.warnings = append(r.warnings, w); r.onWarning != nil {
		r.onWarning(w)
	}
}

// leave warns of something that a failure could not undo.
func (r *reporter) leave(left Left, message string) {
	r.warn(message)
	r.setLeft(left)
}

func (r *reporter) setLeft(left Left) {
	r = cmp.Or(r.whole, r)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.left = max(r.left, left)
}

// remark passes on the first few of the server's own warnings.
func (r *reporter) remark(message string) {
	const mostShown = 5
	r.mu.Lock()
	r.remarks++
	n := r.remarks
	r.mu.Unlock()
	if n <= mostShown {
		r.warn("the server says: " + message)
	} else if n == mostShown+1 {
		r.warn("the server has more warnings")
	}
}

// finish completes what a call returns.
func (r *reporter) finish(result Result, err error) (Result, error) {
	if errors.Is(err, millrace.ErrCommitUnknown) {
		r.left = LeftUnknown
	}
	if err != nil {
		return Result{Tables: result.Tables, Left: r.left, Statement: result.Statement, Warnings: r.warnings}, inGoTerms(err)
	}
	result.Warnings = r.warnings
	return result, nil
}
