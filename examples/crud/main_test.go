package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/examples/crud/blog"
	"github.com/millrace/millrace/examples/crud/standin"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func mustOpen(t *testing.T, dsn string) *blog.Store {
	store, err := open(dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.DB.Close() })
	return store
}

func onStandIn(t *testing.T) *blog.Store {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	srv := standin.New()
	go func() { _ = srv.ServeTDS(l) }() // it ends when it is closed
	t.Cleanup(func() { srv.Close() })
	return mustOpen(t, standin.DSN(l.Addr().String()))
}

func withSchema(t *testing.T, dsn string) *blog.Store {
	store := mustOpen(t, dsn)
	if err := store.CreateSchema(t.Context()); err != nil {
		t.Fatal(err)
	}
	return store
}

func TestOnTheStandIn(t *testing.T) { exercise(t, onStandIn(t)) }

func TestOnMariaDB(t *testing.T) { exercise(t, withSchema(t, mysqltest.MariaDB(t).DSN(t))) }

func TestOnSQLServer(t *testing.T) {
	dsn := os.Getenv("MILLRACE_MSSQL_DSN")
	if dsn == "" {
		t.Skip("MILLRACE_MSSQL_DSN names no SQL Server") // in CI too, where none can be installed
	}
	address, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	admin, name := mustOpen(t, dsn).DB, "crud_"+strings.ToLower(rand.Text()[:10])
	if _, err := admin.Exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		var err error
		for range 50 { // until the server has seen the service's connections close
			if _, err = admin.Exec("DROP DATABASE " + name); err == nil {
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
		t.Error(err)
	})
	query := address.Query()
	query.Set("database", name)
	address.RawQuery = query.Encode()
	exercise(t, withSchema(t, address.String()))
}

type client struct {
	t *testing.T
	http.Handler
}

// do sends JSON, unless the body is a string, and decodes the reply if asked to.
func (c client) do(request string, body any, status int, reply any) {
	c.t.Helper()
	text, ok := body.(string)
	if !ok {
		encoded, _ := json.Marshal(body)
		text = string(encoded)
	}
	method, path, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	c.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(text)))
	if w.Code != status {
		c.t.Errorf("%s: got %d %.200s, want %d", request, w.Code, w.Body, status)
	} else if reply != nil {
		if err := json.Unmarshal(w.Body.Bytes(), reply); err != nil {
			c.t.Errorf("%s: %v", request, err)
		}
	}
}

func exercise(t *testing.T, store *blog.Store) {
	c := client{t, blog.Handler(store)}
	var users sync.WaitGroup
	for author, body := range []string{"", "'; DROP TABLE articles; --\\", strings.Repeat("水車 🌊 ", 9000)} {
		users.Go(func() { c.lifeOfAnArticle(author, blog.Draft{Title: strings.Repeat("é", 200), Body: body}) })
	}
	users.Wait()
	c.pages()
	c.seriesAndDigest()
}

func (c client) seriesAndDigest() {
	var ids []int64
	c.do("POST /authors/8/series", []blog.Draft{{Title: "x", Body: "1"}, {}}, http.StatusBadRequest, nil)
	c.do("POST /authors/8/series", []blog.Draft{{Title: "y", Body: "1"}, {Title: "z", Body: "22"}}, http.StatusCreated, &ids)
	var digest blog.Author
	c.do("GET /digest?author=9&author=5&author=8", nil, http.StatusOK, &digest)
	if digest.Totals != (blog.Totals{Articles: 9, Size: 73}) || titles(digest.Latest) != "zygfe" || len(ids) != 2 || ids[1] != digest.Latest[0].ID {
		c.t.Errorf("got the IDs %v and the digest %v", ids, digest)
	}
}

func (c client) lifeOfAnArticle(author int, d blog.Draft) {
	var a blog.Article
	c.do(fmt.Sprintf("POST /authors/%d/articles", author), d, http.StatusCreated, &a)
	path := fmt.Sprint(" /articles/", a.ID)
	c.do("GET"+path, nil, http.StatusOK, &a)
	if a.Title != d.Title || a.Body != d.Body || int(a.Size) != len(d.Body) || int(a.Author) != author ||
		a.Version != 1 || a.Edited != nil || time.Since(a.Published).Abs() > 10*time.Minute {
		c.t.Errorf("published %.300v", fmt.Sprint(a))
	}
	c.do("PUT"+path, blog.Draft{Title: "second", Body: d.Body + "!"}, http.StatusNoContent, nil)
	c.do("GET"+path, nil, http.StatusOK, &a)
	if a.Title != "second" || a.Body != d.Body+"!" || a.Version != 2 || a.Edited == nil {
		c.t.Errorf("edited %.300v", fmt.Sprint(a))
	}
	c.do("DELETE"+path, nil, http.StatusNoContent, nil)
	for _, method := range []string{"GET", "PUT", "DELETE"} {
		c.do(method+path, d, http.StatusNotFound, nil)
	}
}

func titles(summaries []blog.Summary) (all string) {
	for _, s := range summaries {
		all += s.Title
	}
	return all
}

func (c client) pages() {
	for _, title := range "abcdefg" {
		c.do("POST /authors/9/articles", blog.Draft{Title: string(title), Body: "ten bytes."}, http.StatusCreated, nil)
	}
	var pages []string
	for after := int64(0); len(pages) < 9; {
		var page []blog.Summary
		if c.do(fmt.Sprint("GET /authors/9/articles?size=3&after=", after), nil, http.StatusOK, &page); len(page) == 0 {
			break
		}
		pages, after = append(pages, titles(page)), page[len(page)-1].ID
	}
	if !slices.Equal(pages, []string{"abc", "def", "g"}) {
		c.t.Errorf("got pages %q", pages)
	}
	var author, nobody blog.Author
	c.do("GET /authors/9", nil, http.StatusOK, &author)
	c.do("GET /authors/1", nil, http.StatusOK, &nobody)
	if author.Totals != (blog.Totals{Articles: 7, Size: 70}) || titles(author.Latest) != "gfedc" || nobody.Articles != 0 || len(nobody.Latest) != 0 {
		c.t.Errorf("got authors %v and %v", author, nobody)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	c := client{t, blog.Handler(onStandIn(t))}
	for _, request := range []string{"GET /digest", "GET /articles/x", "GET /authors/2147483648", "GET /authors/1/articles?size=1001", "GET /authors/1/articles?after=-1"} {
		c.do(request, nil, http.StatusBadRequest, nil)
	}
	for _, body := range []any{"{", blog.Draft{}, blog.Draft{Title: strings.Repeat("🌊", 101)}, blog.Draft{Title: "t", Body: strings.Repeat("x", 1<<20)}} {
		c.do("POST /authors/1/articles", body, http.StatusBadRequest, nil)
	}
}
