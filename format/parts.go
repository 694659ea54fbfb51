package format

import "sync"

// Parts lets the writers of one data set's files agree, as some readers take the files for
// one. fastparquet reads text as NULL where only some Parquet files have a dictionary for it.
// The zero value is ready for use, by any number of goroutines.
type Parts struct{ dictionaries sync.Map }

// Dictionary reports whether a column of text has a dictionary. The first to ask gets its wish.
func (p *Parts) Dictionary(column string, wish bool) bool {
	agreed, _ := p.dictionaries.LoadOrStore(column, wish)
	return agreed.(bool)
}
