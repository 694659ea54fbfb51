package workload

import (
	"fmt"

	"github.com/millrace/millrace/frame"
)

// HitsDay is the Unix time at which the day of hits starts.
const HitsDay = 1525640400

var hitIDs = []struct {
	name, salt string
	distinct   uint32
}{
	{"siteID", "s", 5000}, {"zoneID", "z", 20000}, {"poolID", "p", 300}, {"mediaID", "m", 100000}, {"campaignID", "c", 8000},
}

// Hits yields an ad network's day of n impressions: id, time, siteID, zoneID,
// poolID, mediaID and campaignID.
func Hits(n int) frame.Stream {
	fields := []frame.Field{notNull("id", frame.Type{Kind: frame.Uint64}), notNull("time", frame.Type{Kind: frame.Uint32})}
	for _, id := range hitIDs {
		fields = append(fields, notNull(id.name, frame.Type{Kind: frame.Uint32}))
	}
	return Generate(fields, n, func(f *frame.Frame, seq int) {
		frame.Append(f.Column(0), uint64(seq))
		frame.Append(f.Column(1), uint32(HitsDay+int64(seq-1)*86400/int64(n)))
		for i, id := range hitIDs {
			frame.Append(f.Column(2+i), 1+Hash(id.salt, seq)%id.distinct)
		}
	})
}

// CreateHits creates the table hits on MySQL or MariaDB.
const CreateHits = `CREATE TABLE hits (
  id         BIGINT UNSIGNED NOT NULL PRIMARY KEY,
  time       INT UNSIGNED NOT NULL,
  siteID     INT UNSIGNED NOT NULL,
  zoneID     INT UNSIGNED NOT NULL,
  poolID     INT UNSIGNED NOT NULL,
  mediaID    INT UNSIGNED NOT NULL,
  campaignID INT UNSIGNED NOT NULL
)`

// FillHits returns a statement with which MariaDB generates the rows of [Hits].
func FillHits(n int) string {
	statement := fmt.Sprintf("INSERT INTO hits SELECT seq, %d + (seq - 1) * 86400 DIV %d", HitsDay, n)
	for _, id := range hitIDs {
		statement += fmt.Sprintf(", 1 + CRC32(CONCAT('%s', seq)) %% %d", id.salt, id.distinct)
	}
	return statement + fmt.Sprintf(" FROM seq_1_to_%d", n)
}
