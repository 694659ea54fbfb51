package daily

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"runtime"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/partition"
)

const during = "time >= ? AND time < ?"

// Query selects the hits between two Unix times.
const Query = "SELECT siteID, zoneID, poolID, mediaID, campaignID FROM hits WHERE " + during

// Args returns the arguments of Query for the day that starts at a time.
func Args(start time.Time) []any { return []any{start.Unix(), start.Add(24 * time.Hour).Unix()} }

// CountStructs reads each hit as a struct.
func CountStructs(ctx context.Context, db *sql.DB, start time.Time) (*Stats, error) {
	return CountQuery(ctx, db, Query, start)
}

// CountQuery counts the hits of Query, or of one of its parts.
func CountQuery(ctx context.Context, db millrace.Querier, query string, start time.Time) (*Stats, error) {
	stats := new(Stats)
	for hit, err := range millrace.Query[Hit](ctx, db, query, Args(start)...) {
		if err != nil {
			return nil, err
		}
		stats.Add(hit)
	}
	return stats, nil
}

// CountWithOperators feeds each frame to five groupings.
func CountWithOperators(ctx context.Context, db *sql.DB, start time.Time) (*Stats, error) {
	var groupings [len(Dimensions)]*frame.Grouping
	for i, column := range Dimensions {
		groupings[i] = frame.NewGrouping([]string{column}, frame.Count().As("hits"))
	}
	for f, err := range millrace.Frames(ctx, db, Query, Args(start)...) {
		for i := 0; i < len(groupings) && err == nil; i++ {
			err = groupings[i].Add(f)
		}
		if err != nil {
			return nil, err
		}
	}
	stats := new(Stats)
	for i, grouping := range groupings {
		if err := stats[i].addGroups(grouping.Frames()); err != nil {
			return nil, err
		}
	}
	return stats, nil
}

// Split cuts Query into n parts by the table's primary key.
func Split(ctx context.Context, db *sql.DB, start time.Time, n int) (*partition.Plan, error) {
	return partition.Split(ctx, db, partition.Source{Table: "hits", Columns: Dimensions[:], Where: during}, n, Args(start)...)
}

// CountInParallel has the server scan several parts of the table at once.
func CountInParallel(ctx context.Context, db *sql.DB, start time.Time) (*Stats, error) {
	plan, err := Split(ctx, db, start, runtime.NumCPU())
	if err != nil {
		return nil, err
	}
	parts := make([]*Stats, len(plan.Parts))
	options := partition.Options{Warn: func(message string) { log.Print(message) }}
	err = plan.Read(ctx, db, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) (err error) {
		parts[part.Index], err = CountQuery(ctx, conn, part.Query, start)
		return err
	})
	if err != nil {
		return nil, err
	}
	stats := new(Stats)
	for _, part := range parts {
		stats.Merge(part)
	}
	return stats, nil
}

// CountOnServer has the server count, with a GROUP BY for each dimension.
func CountOnServer(ctx context.Context, db *sql.DB, start time.Time) (*Stats, error) {
	stats := new(Stats)
	for i, column := range Dimensions {
		query := fmt.Sprintf("SELECT %[1]s, COUNT(*) AS hits FROM hits WHERE %[2]s GROUP BY %[1]s", column, during)
		if err := stats[i].addGroups(millrace.Frames(ctx, db, query, Args(start)...)); err != nil {
			return nil, err
		}
	}
	return stats, nil
}

// addGroups adds frames of an ID and its number of hits.
func (c *Counter) addGroups(groups frame.Stream) error {
	for f, err := range groups {
		if err != nil {
			return err
		}
		ids, hits := f.Column(0), f.Column(1)
		if ids.Kind != frame.Uint32 || ids.HasNulls() {
			return fmt.Errorf("column %s must be INT UNSIGNED NOT NULL", ids.Name)
		}
		counts := frame.Values[int64](hits)
		for row, id := range frame.Values[uint32](ids) {
			c.Add(id, uint64(counts[row]))
		}
	}
	return nil
}
