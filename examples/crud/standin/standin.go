// Package standin takes the place of SQL Server for package blog: its procedures
// and queries, written in Go over memory, behind the real protocol. It starts
// at once, so tests of the service need no database.
package standin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/server"
)

const user, password = "blog", "blog"

// New returns a server that has no articles. Call its ServeTDS.
func New() *server.Server {
	return &server.Server{
		Handler:  &database{byID: map[int64]*article{}, byAuthor: map[int32][]*article{}},
		Password: func(name string) (string, bool) { return password, name == user },
	}
}

// DSN returns the connection string of a stand-in that listens on the address.
func DSN(address string) string {
	return fmt.Sprintf("sqlserver://%s:%s@%s?encrypt=disable", user, password, address)
}

type article struct {
	id                    int64
	author, size, version int32
	title, body           string
	published, edited     int64 // microseconds since 1970; edited is 0 for NULL
}

type database struct {
	mu       sync.RWMutex
	lastID   int64
	byID     map[int64]*article
	byAuthor map[int32][]*article // in order of ID
}

var procedures = map[string]func(*database, *server.Request, *results) error{
	"article_create": (*database).create,
	"article_read":   (*database).read,
	"article_update": (*database).update,
	"article_delete": (*database).delete,
	"article_list":   (*database).list,
	"author_read":    (*database).author,
}

// Serve fills frames under the lock and sends them after, so a slow client holds up no other.
func (d *database) Serve(_ context.Context, req *server.Request, w *server.Reply) error {
	procedure := procedures[req.Text]
	switch {
	case req.Kind == server.Begin || req.Kind == server.Commit || req.Kind == server.Rollback:
		d.turn(req)
		return nil
	case strings.HasPrefix(req.Text, "SELECT COUNT_BIG(*) AS articles"):
		procedure = (*database).totals
	case strings.HasPrefix(req.Text, "SELECT TOP (5) id"):
		procedure = (*database).latest
	case procedure == nil || req.Kind != server.Call:
		return &server.Error{Number: 2812, Message: fmt.Sprintf("the stand-in has no procedure %.100q, and runs no other SQL than the blog's", req.Text)}
	}
	r := resultsPool.Get().(*results)
	defer resultsPool.Put(r)
	r.count = 0
	if err := procedure(d, req, r); err != nil {
		return err
	}
	for i := range r.count {
		if err := w.Frame(&r.sets[i]); err != nil {
			return err
		}
	}
	return nil
}

// turn begins or ends a transaction. A session's data is the articles that its transaction has created.
func (d *database) turn(req *server.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if created, _ := req.Session.Data.([]*article); req.Kind == server.Rollback {
		for _, a := range created {
			d.remove(d.byID[a.id])
		}
	}
	req.Session.Data = nil
}

func (d *database) create(req *server.Request, r *results) error {
	a := &article{version: 1, published: time.Now().UnixMicro()}
	if err := req.Scan(&a.author, &a.title, &a.body, &a.size); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastID++
	a.id = d.lastID
	d.byID[a.id], d.byAuthor[a.author] = a, append(d.byAuthor[a.author], a)
	if created, _ := req.Session.Data.([]*article); req.Session.InTransaction() {
		req.Session.Data = append(created, a)
	}
	frame.Append(r.next(articleFields[:1]).Column(0), a.id)
	return nil
}

func (d *database) read(req *server.Request, r *results) error {
	var id int64
	if err := req.Scan(&id); err != nil {
		return err
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	if f, a := r.next(articleFields), d.byID[id]; a != nil {
		appendSummary(f, a)
		frame.Append(f.Column(6), a.author)
		f.Column(7).AppendString(a.body)
	}
	return nil
}

func (d *database) update(req *server.Request, r *results) error {
	var draft article
	if err := req.Scan(&draft.id, &draft.title, &draft.body, &draft.size); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.byID[draft.id]
	if r.changed(a != nil); a != nil {
		a.title, a.body, a.size = draft.title, draft.body, draft.size
		a.version, a.edited = a.version+1, time.Now().UnixMicro()
	}
	return nil
}

func (d *database) delete(req *server.Request, r *results) error {
	var id int64
	if err := req.Scan(&id); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	r.changed(d.byID[id] != nil)
	d.remove(d.byID[id])
	return nil
}

func (d *database) remove(a *article) {
	if a != nil {
		delete(d.byID, a.id)
		end := d.firstAfter(a.author, a.id)
		d.byAuthor[a.author] = slices.Delete(d.byAuthor[a.author], end-1, end)
	}
}

func (d *database) list(req *server.Request, r *results) error {
	var author int32
	var after int64
	var size uint32
	if err := req.Scan(&author, &after, &size); err != nil {
		return err
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	f, rest := r.next(summaryFields), d.byAuthor[author][d.firstAfter(author, after):]
	for _, a := range rest[:min(uint32(len(rest)), size)] {
		appendSummary(f, a)
	}
	return nil
}

func (d *database) author(req *server.Request, r *results) error {
	return d.ofAuthors(req, r.totals, r.latest)
}

func (d *database) totals(req *server.Request, r *results) error { return d.ofAuthors(req, r.totals) }
func (d *database) latest(req *server.Request, r *results) error { return d.ofAuthors(req, r.latest) }

// ofAuthors shows the articles of the authors that are the arguments, in order of ID.
func (d *database) ofAuthors(req *server.Request, show ...func([]*article)) error {
	authors, targets := make([]int32, req.Params.Width()), make([]any, req.Params.Width())
	for i := range authors {
		targets[i] = &authors[i]
	}
	if err := req.Scan(targets...); err != nil {
		return err
	}
	slices.Sort(authors)
	d.mu.RLock()
	defer d.mu.RUnlock()
	var all []*article
	for _, author := range slices.Compact(authors) {
		all = append(all, d.byAuthor[author]...)
	}
	slices.SortFunc(all, func(a, b *article) int { return cmp.Compare(a.id, b.id) })
	for _, show := range show {
		show(all)
	}
	return nil
}

func (d *database) firstAfter(author int32, id int64) int {
	at, found := slices.BinarySearchFunc(d.byAuthor[author], id, func(a *article, id int64) int { return cmp.Compare(a.id, id) })
	if found {
		at++
	}
	return at
}
