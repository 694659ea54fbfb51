// Package standin takes the place of SQL Server for package blog: the procedures
// of its schema, written in Go over memory, behind the real protocol. It starts
// at once, so tests of the service need no database.
package standin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	if procedure == nil || req.Kind != server.Call {
		return &server.Error{Number: 2812, Message: fmt.Sprintf("the stand-in has no procedure %.100q, and runs no SQL", req.Text)}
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
	a := d.byID[id]
	if r.changed(a != nil); a != nil {
		delete(d.byID, id)
		end := d.firstAfter(a.author, id)
		d.byAuthor[a.author] = slices.Delete(d.byAuthor[a.author], end-1, end)
	}
	return nil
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
	var author int32
	if err := req.Scan(&author); err != nil {
		return err
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	all, size := d.byAuthor[author], int64(0)
	for _, a := range all {
		size += int64(a.size)
	}
	totals, latest := r.next(totalsFields), r.next(summaryFields)
	frame.Append(totals.Column(0), int64(len(all)))
	frame.Append(totals.Column(1), size)
	for _, a := range slices.Backward(all[max(len(all)-5, 0):]) {
		appendSummary(latest, a)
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
