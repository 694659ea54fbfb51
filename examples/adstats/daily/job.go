package daily

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/millrace/millrace"
)

// Query selects the hits between two Unix times.
const Query = "SELECT siteID, zoneID, poolID, mediaID, campaignID FROM hits WHERE time >= ? AND time < ?"

// Args returns the arguments of Query for the day that starts at a time.
func Args(start time.Time) []any { return []any{start.Unix(), start.Add(24 * time.Hour).Unix()} }

// CountStructs reads each hit as a struct.
func CountStructs(ctx context.Context, db *sql.DB, start time.Time) (*Stats, error) {
	stats := new(Stats)
	for hit, err := range millrace.Query[Hit](ctx, db, Query, Args(start)...) {
		if err != nil {
			return nil, err
		}
		stats.Add(hit)
	}
	return stats, nil
}

// CountOnServer has the server count, with a GROUP BY for each dimension.
func CountOnServer(ctx context.Context, db *sql.DB, start time.Time) (*Stats, error) {
	type group struct {
		ID   uint32
		Hits uint64
	}
	stats := new(Stats)
	for i, column := range Dimensions {
		query := fmt.Sprintf("SELECT %s AS id, COUNT(*) AS hits FROM hits WHERE time >= ? AND time < ? GROUP BY %[1]s", column)
		for g, err := range millrace.Query[group](ctx, db, query, Args(start)...) {
			if err != nil {
				return nil, err
			}
			stats[i].Add(g.ID, g.Hits)
		}
	}
	return stats, nil
}
