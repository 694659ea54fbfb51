package standin

import (
	"slices"
	"sync"

	"github.com/millrace/millrace/frame"
)

var (
	integer  = frame.Type{Kind: frame.Int32}
	bigint   = frame.Type{Kind: frame.Int64}
	datetime = frame.Type{Kind: frame.DateTime, Scale: 6}

	articleFields = []frame.Field{
		{Name: "id", Type: bigint, NotNull: true},
		{Name: "title", Type: frame.Type{Kind: frame.String, Length: 200}, NotNull: true},
		{Name: "size", Type: integer, NotNull: true},
		{Name: "version", Type: integer, NotNull: true},
		{Name: "published", Type: datetime, NotNull: true},
		{Name: "edited", Type: datetime},
		{Name: "author", Type: integer, NotNull: true},
		{Name: "body", Type: frame.Type{Kind: frame.String}, NotNull: true},
	}
	summaryFields = articleFields[:6]
	totalsFields  = []frame.Field{{Name: "articles", Type: bigint}, {Name: "size", Type: bigint}}
	changedFields = []frame.Field{{Name: "changed", Type: integer, NotNull: true}}
)

// results holds the result sets of one call.
type results struct {
	sets  [2]frame.Frame
	count int
}

var resultsPool = sync.Pool{New: func() any { return new(results) }}

func (r *results) next(fields []frame.Field) *frame.Frame {
	f := &r.sets[r.count]
	f.SetFields(fields)
	r.count++
	return f
}

func (r *results) changed(one bool) {
	var rows int32
	if one {
		rows = 1
	}
	frame.Append(r.next(changedFields).Column(0), rows)
}

func (r *results) totals(all []*article) {
	f, size := r.next(totalsFields), int64(0)
	for _, a := range all {
		size += int64(a.size)
	}
	frame.Append(f.Column(0), int64(len(all)))
	frame.Append(f.Column(1), size)
}

func (r *results) latest(all []*article) {
	f := r.next(summaryFields)
	for _, a := range slices.Backward(all[max(len(all)-5, 0):]) {
		appendSummary(f, a)
	}
}

func appendSummary(f *frame.Frame, a *article) {
	frame.Append(f.Column(0), a.id)
	f.Column(1).AppendString(a.title)
	frame.Append(f.Column(2), a.size)
	frame.Append(f.Column(3), a.version)
	frame.Append(f.Column(4), a.published)
	if a.edited == 0 {
		f.Column(5).AppendNull()
	} else {
		frame.Append(f.Column(5), a.edited)
	}
}
