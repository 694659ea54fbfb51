package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"hash/crc32"
	"os"
	"strconv"

	"github.com/millrace/millrace/examples/tablescan/tables"
)

func (s server) open() (*sql.DB, error) {
	db, err := sql.Open("mysql", s.config.FormatDSN())
	if err == nil {
		db.SetMaxOpenConns(1) // so that USE holds
	}
	return db, err
}

func processOf(mariadb server) (int, error) {
	db, err := mariadb.open()
	if err != nil {
		return 0, err
	}
	defer db.Close()
	var file string
	if err := db.QueryRow("SELECT @@pid_file").Scan(&file); err != nil {
		return 0, err
	}
	pid, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(bytes.TrimSpace(pid)))
}

// fill runs some statements, and then creates the tables.
func fill(s server, all []tables.Table, statements ...string) error {
	for _, t := range all {
		more, err := t.SQL()
		if err != nil {
			return err
		}
		statements = append(statements, more...)
	}
	db, err := s.open()
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			return fmt.Errorf("%.40s: %w", statement, err)
		}
	}
	return nil
}

func checkSameRows(table string, servers []server) error {
	var want map[string]uint64
	for _, s := range servers {
		got, err := checksums(s, table)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if want == nil {
			want = got
		}
		for column := range want {
			if got[column] != want[column] {
				return fmt.Errorf("%s and %s disagree about %s.%s", servers[0].name, s.name, table, column)
			}
		}
	}
	return nil
}

// checksums reads a table with go-sql-driver. It ignores the order of rows, and spaces, in which JSON differs.
func checksums(s server, table string) (map[string]uint64, error) {
	db, err := s.open()
	if err != nil {
		return nil, err
	}
	defer db.Close()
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
