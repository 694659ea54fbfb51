package blog

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"unicode/utf16"
)

const (
	maxRequest = 1 << 20
	maxTitle   = 200 // UTF-16 code units, beyond which SQL Server would cut it without a word
	maxPage    = 1000
)

// Handler serves the store as JSON.
func Handler(s *Store) http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, status int, largestID int64, serve func(r *http.Request, id int64) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxRequest)
			var reply any
			id, err := number("the ID", r.PathValue("id"), largestID)
			if err == nil {
				reply, err = serve(r, id)
			}
			respond(w, status, reply, err)
		})
	}
	route("POST /authors/{id}/articles", http.StatusCreated, math.MaxInt32, s.post)
	route("POST /authors/{id}/series", http.StatusCreated, math.MaxInt32, s.postSeries)
	route("GET /authors/{id}/articles", http.StatusOK, math.MaxInt32, s.page)
	route("GET /authors/{id}", http.StatusOK, math.MaxInt32, func(r *http.Request, id int64) (any, error) {
		return s.Author(r.Context(), int32(id))
	})
	route("GET /articles/{id}", http.StatusOK, math.MaxInt64, func(r *http.Request, id int64) (any, error) {
		return s.Read(r.Context(), id)
	})
	route("PUT /articles/{id}", http.StatusNoContent, math.MaxInt64, s.put)
	route("DELETE /articles/{id}", http.StatusNoContent, math.MaxInt64, func(r *http.Request, id int64) (any, error) {
		return nil, s.Delete(r.Context(), id)
	})
	mux.HandleFunc("GET /digest", func(w http.ResponseWriter, r *http.Request) {
		reply, err := s.digest(r)
		respond(w, http.StatusOK, reply, err)
	})
	return mux
}

func (s *Store) post(r *http.Request, author int64) (any, error) {
	d, err := readDraft(r)
	if err != nil {
		return nil, err
	}
	id, err := s.Create(r.Context(), int32(author), d)
	return struct {
		ID int64 `json:"id"`
	}{id}, err
}

func (s *Store) postSeries(r *http.Request, author int64) (any, error) {
	var drafts []Draft
	if err := json.NewDecoder(r.Body).Decode(&drafts); err != nil {
		return nil, badRequest("the request must be at most 1 MiB of JSON, a list of titles and bodies: " + err.Error())
	}
	for _, d := range drafts {
		if err := d.check(); err != nil {
			return nil, err
		}
	}
	return s.CreateSeries(r.Context(), int32(author), drafts)
}

func (s *Store) digest(r *http.Request) (any, error) {
	var authors []int32
	for _, text := range r.URL.Query()["author"] {
		author, err := number("an author", text, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		authors = append(authors, int32(author))
	}
	if len(authors) == 0 || len(authors) > maxPage {
		return nil, badRequest(fmt.Sprintf("name from 1 to %d authors", maxPage))
	}
	return s.Digest(r.Context(), authors)
}

func (s *Store) put(r *http.Request, id int64) (any, error) {
	d, err := readDraft(r)
	if err != nil {
		return nil, err
	}
	return nil, s.Update(r.Context(), id, d)
}

func (s *Store) page(r *http.Request, author int64) (any, error) {
	query := r.URL.Query()
	after, afterErr := number("after", cmp.Or(query.Get("after"), "0"), math.MaxInt64)
	size, sizeErr := number("size", cmp.Or(query.Get("size"), "20"), maxPage)
	if err := cmp.Or(afterErr, sizeErr); err != nil {
		return nil, err
	}
	page, err := s.List(r.Context(), int32(author), after, int(size))
	if page == nil {
		page = []Summary{}
	}
	return page, err
}

// A badRequest is the client's mistake, which it may be told.
type badRequest string

func (e badRequest) Error() string { return string(e) }

func number(name, text string, largest int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > largest {
		return 0, badRequest(fmt.Sprintf("%s must be a number from 0 to %d", name, largest))
	}
	return n, nil
}

func readDraft(r *http.Request) (d Draft, err error) {
	if err := json.NewDecoder(r.Body).Decode(&d); err != nil {
		return d, badRequest("the request must be at most 1 MiB of JSON, with a title and a body: " + err.Error())
	}
	return d, d.check()
}

func (d Draft) check() error {
	if d.Title == "" || len(utf16.Encode([]rune(d.Title))) > maxTitle {
		return badRequest(fmt.Sprintf("the title must have from 1 to %d characters", maxTitle))
	}
	return nil
}

func respond(w http.ResponseWriter, status int, reply any, err error) {
	if bad, ok := errors.AsType[badRequest](err); ok {
		http.Error(w, bad.Error(), http.StatusBadRequest)
		return
	}
	switch {
	case errors.Is(err, sql.ErrNoRows):
		http.Error(w, "there is no such article", http.StatusNotFound)
	case err != nil:
		slog.Error("a request failed", "error", err)
		http.Error(w, "the database failed", http.StatusInternalServerError)
	case reply == nil:
		w.WriteHeader(status)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(reply) // it fails only if the client has gone
	}
}
