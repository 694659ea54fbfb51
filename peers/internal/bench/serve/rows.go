package serve

import (
	"bytes"
	"database/sql"
	"fmt"
	"hash/crc32"

	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

// A checker holds every server to the first one's rows.
type checker struct {
	table string
	want  map[string]uint64
}

func (c *checker) sameRows(r *harness.Run, s server) error {
	db, err := databases.GoSQLDriver.Open(r, s.config.FormatDSN(), 0)
	if err != nil {
		return err
	}
	got, err := checksums(db, c.table)
	if err != nil {
		return err
	}
	if c.want == nil {
		c.want = got
	}
	for column := range c.want {
		if got[column] != c.want[column] {
			return fmt.Errorf("its column %s differs from the first contender's", column)
		}
	}
	return nil
}

// checksums ignores the order of rows, and spaces, in which JSON differs.
func checksums(db *sql.DB, table string) (map[string]uint64, error) {
	rows, err := db.Query("SELECT * FROM " + table)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	sums, values, into := map[string]uint64{}, make([]sql.RawBytes, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		key := crc32.ChecksumIEEE(values[0])
		for i, v := range values {
			if v != nil {
				sums[columns[i]] += 1 + uint64(crc32.Update(key, crc32.IEEETable, bytes.ReplaceAll(v, []byte(" "), nil)))
			}
		}
	}
	return sums, rows.Err()
}
