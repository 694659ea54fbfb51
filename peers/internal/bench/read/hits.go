package read

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

const hitColumns = "siteID, zoneID, poolID, mediaID, campaignID"

// hitIDs yields the five ID columns of hits.
func hitIDs(rows int) frame.Stream {
	return frame.Project(workload.Hits(rows), "siteID", "zoneID", "poolID", "mediaID", "campaignID")
}

type hit struct{ SiteID, ZoneID, PoolID, MediaID, CampaignID uint32 }

const hitTerms terms = "iiiii"

func (h *hit) sum() uint64 { return uint64(h.SiteID + h.ZoneID + h.PoolID + h.MediaID + h.CampaignID) }

func queryHits(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for h, err := range millrace.Query[hit](ctx, db, query) {
		if err != nil {
			return t, err
		}
		t.rows, t.sum = t.rows+1, t.sum+h.sum()
	}
	return t, nil
}

// inBatches reads rows of any shape with Batches.
func inBatches[T any](sum func([]T) uint64) typedRead {
	return func(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
		for batch, err := range millrace.Batches[T](ctx, db, query) {
			if err != nil {
				return t, err
			}
			t.rows, t.sum = t.rows+len(batch), t.sum+sum(batch)
		}
		return t, nil
	}
}

func sumHits(batch []hit) (sum uint64) {
	for i := range batch {
		sum += batch[i].sum()
	}
	return sum
}

// frameHits sums five columns of uint32 or int32. A NULL's slot holds zero.
func frameHits[T uint32 | int32](ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for f, err := range millrace.Frames(ctx, db, query) {
		if err != nil {
			return t, err
		}
		column := func(i int) []T { return frame.Values[T](f.Column(i)) }
		t.rows, t.sum = t.rows+f.Len(), t.sum+sumFive(column(0), column(1), column(2), column(3), column(4))
	}
	return t, nil
}

func sumFive[T uint32 | int32](a, b, c, d, e []T) (sum uint64) {
	b, c, d, e = b[:len(a)], c[:len(a)], d[:len(a)], e[:len(a)]
	for i := range a {
		sum += uint64(a[i] + b[i] + c[i] + d[i] + e[i])
	}
	return sum
}

// scanHits is the usual loop, into five variables of one type.
func scanHits[V any](number func(*V) (uint64, bool)) func(*sql.Rows) (tally, error) {
	return func(rows *sql.Rows) (t tally, _ error) {
		var v [5]V
		for rows.Next() {
			if err := rows.Scan(&v[0], &v[1], &v[2], &v[3], &v[4]); err != nil {
				return t, err
			}
			for i := range v {
				n, ok := number(&v[i])
				if !ok {
					return t, fmt.Errorf("%v is no number", v[i])
				}
				t.sum += n
			}
			t.rows++
		}
		return t, nil
	}
}

var (
	scanHitsUint32 = scanHits(func(v *uint32) (uint64, bool) { return uint64(*v), true })
	scanHitsInt64  = scanHits(func(v *int64) (uint64, bool) { return uint64(*v), true })
	scanHitsRaw    = scanHits(func(v *sql.RawBytes) (uint64, bool) { return text.ParseUint(*v) })
	scanHitsNull   = scanHits(func(v *sql.Null[uint32]) (uint64, bool) { return uint64(v.V), true })
	scanHitsAny    = scanHits(func(v *any) (uint64, bool) {
		n, ok := (*v).(int64)
		return uint64(n), ok || *v == nil
	})
)

func nextAlone(rows *sql.Rows) (tally, error) {
	t := tally{noValues: true}
	for rows.Next() {
		t.rows++
	}
	return t, nil
}

type nullableHit struct{ SiteID, ZoneID, PoolID, MediaID, CampaignID sql.Null[uint32] }

func queryNullableHits(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for h, err := range millrace.Query[nullableHit](ctx, db, query) {
		if err != nil {
			return t, err
		}
		t.rows, t.sum = t.rows+1, t.sum+uint64(h.SiteID.V+h.ZoneID.V+h.PoolID.V+h.MediaID.V+h.CampaignID.V)
	}
	return t, nil
}

// withNulls makes every column nullable, and a tenth of its values NULL, at random.
func withNulls(source func(int) frame.Stream) func(int) frame.Stream {
	return func(rows int) frame.Stream {
		return func(yield func(*frame.Frame, error) bool) {
			random := rand.New(rand.NewPCG(1, 2))
			for f, err := range source(rows) {
				if err != nil {
					yield(nil, err)
					return
				}
				if !yield(punchHoles(f, random), nil) {
					return
				}
			}
		}
	}
}

func punchHoles(f *frame.Frame, random *rand.Rand) *frame.Frame {
	holed := frame.New(f.Fields()...)
	for i := range f.Width() {
		c := holed.Column(i)
		c.NotNull = false
		for row := range f.Len() {
			if random.IntN(10) == 0 {
				c.AppendNull()
			} else {
				c.AppendRange(f.Column(i), row, row+1)
			}
		}
	}
	return holed
}
