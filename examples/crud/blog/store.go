// Package blog is an HTTP service for articles, over stored procedures. It names
// no driver: the same code runs on millrace's, and on any other at that one's speed.
package blog

import (
	"context"
	"database/sql"
	_ "embed"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/mssql/batch"
)

// A Draft is what a client writes.
type Draft struct {
	Title string `json:"title"`
	Body  string `json:"body"`
}

// A Summary is an article in a list.
type Summary struct {
	ID        int64      `json:"id"`
	Title     string     `json:"title"`
	Size      int32      `json:"size"` // of the body, in bytes of UTF-8
	Version   int32      `json:"version"`
	Published time.Time  `json:"published"`
	Edited    *time.Time `json:"edited"`
}

// An Article is a whole one.
type Article struct {
	Summary
	Author int32  `json:"author"`
	Body   string `json:"body"`
}

// Totals are over all of an author's articles.
type Totals struct {
	Articles int64 `json:"articles"`
	Size     int64 `json:"size"`
}

// An Author is two result sets.
type Author struct {
	Totals
	Latest []Summary `json:"latest"`
}

// A Dialect is a database's schema, the statements that call its procedures, and the queries of a digest.
type Dialect struct {
	schema                                     func() []string
	create, read, update, delete, list, author string
	totals, latest                             string
}

var (
	//go:embed mariadb.sql
	mariaDBSchema string
	//go:embed sqlserver.sql
	sqlServerSchema string

	// MariaDB needs parseTime=true in the DSN of a driver that is not millrace's.
	MariaDB = Dialect{
		func() []string { return strings.Split(mariaDBSchema, "//")[1:] }, // after the DELIMITER line
		"CALL article_create(?, ?, ?, ?)", "CALL article_read(?)", "CALL article_update(?, ?, ?, ?)",
		"CALL article_delete(?)", "CALL article_list(?, ?, ?)", "CALL author_read(?)",
		"SELECT COUNT(*) AS articles, COALESCE(SUM(size), 0) AS size FROM articles WHERE author IN (?)",
		"SELECT id, title, size, version, published, edited FROM articles WHERE author IN (?) ORDER BY id DESC LIMIT 5",
	}
	// SQLServer calls procedures by name, which its drivers send as remote procedure calls.
	SQLServer = Dialect{
		func() []string { return batch.Split(sqlServerSchema, "GO") },
		"article_create", "article_read", "article_update", "article_delete", "article_list", "author_read",
		"SELECT COUNT_BIG(*) AS articles, COALESCE(SUM(CAST(size AS bigint)), 0) AS size FROM articles WHERE author IN (@p1)",
		"SELECT TOP (5) id, title, size, version, published, edited FROM articles WHERE author IN (@p1) ORDER BY id DESC",
	}
)

// A Store keeps articles. For one that does not exist, its methods return [sql.ErrNoRows].
type Store struct {
	DB      *sql.DB
	Dialect Dialect
}

// CreateSchema creates the table and the procedures.
func (s *Store) CreateSchema(ctx context.Context) error {
	for _, statement := range s.Dialect.schema() {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if _, err := s.DB.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Create publishes an article and returns its ID.
func (s *Store) Create(ctx context.Context, author int32, d Draft) (int64, error) {
	return millrace.One[int64](ctx, s.DB, s.Dialect.create, author, d.Title, d.Body, len(d.Body))
}

// CreateSeries publishes all of some articles or none, and returns their IDs.
func (s *Store) CreateSeries(ctx context.Context, author int32, drafts []Draft) ([]int64, error) {
	ids := make([]int64, len(drafts))
	return ids, millrace.Transact(ctx, s.DB, nil, func(tx *sql.Tx) (err error) {
		for i, d := range drafts {
			if ids[i], err = millrace.One[int64](ctx, tx, s.Dialect.create, author, d.Title, d.Body, len(d.Body)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Read returns an article.
func (s *Store) Read(ctx context.Context, id int64) (Article, error) {
	return millrace.One[Article](ctx, s.DB, s.Dialect.read, id)
}

// Update replaces an article's text.
func (s *Store) Update(ctx context.Context, id int64, d Draft) error {
	return found(millrace.One[int64](ctx, s.DB, s.Dialect.update, id, d.Title, d.Body, len(d.Body)))
}

// Delete removes an article.
func (s *Store) Delete(ctx context.Context, id int64) error {
	return found(millrace.One[int64](ctx, s.DB, s.Dialect.delete, id))
}

func found(changed int64, err error) error {
	if err == nil && changed == 0 {
		return sql.ErrNoRows
	}
	return err
}

// List returns a page of an author's articles: the first ones whose IDs are above after.
func (s *Store) List(ctx context.Context, author int32, after int64, size int) ([]Summary, error) {
	return millrace.All[Summary](ctx, s.DB, s.Dialect.list, author, after, size)
}

// Digest is [Store.Author] for several authors together. Its two queries share a round trip.
func (s *Store) Digest(ctx context.Context, authors []int32) (digest Author, err error) {
	var p millrace.Pipeline
	millrace.QueueOne(&p, &digest.Totals, s.Dialect.totals, millrace.In(authors))
	millrace.QueueAll(&p, &digest.Latest, s.Dialect.latest, millrace.In(authors))
	if err = p.Run(ctx, s.DB); digest.Latest == nil {
		digest.Latest = []Summary{}
	}
	return digest, err
}

// Author returns an author's totals and five latest articles.
func (s *Store) Author(ctx context.Context, author int32) (Author, error) {
	results, err := millrace.Open(ctx, s.DB, s.Dialect.author, author)
	if err != nil {
		return Author{}, err
	}
	defer results.Close()
	a := Author{Latest: []Summary{}}
	for totals, err := range millrace.NextSet[Totals](results) {
		if err != nil {
			return Author{}, err
		}
		a.Totals = totals
	}
	for summary, err := range millrace.NextSet[Summary](results) {
		if err != nil {
			return Author{}, err
		}
		a.Latest = append(a.Latest, summary)
	}
	return a, results.Close()
}
