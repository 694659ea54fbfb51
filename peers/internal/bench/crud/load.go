package crud

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/examples/crud/blog"
	"github.com/millrace/millrace/peers/internal/harness"
)

const (
	authors    = 20
	draftCount = 100
)

// drafts has bodies from a note to a long read. One in four is not ASCII.
var drafts = sync.OnceValue(func() (all [][]byte) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range draftCount {
		sentence, size := "The wheel turns as long as the race runs. ", 100+r.IntN(900)
		if i%4 == 0 {
			sentence = "Вода течёт, 水車が回る. "
		}
		switch {
		case i < 3:
			size = 20_000 + r.IntN(40_000)
		case i < 25:
			size = 2000 + r.IntN(4000)
		}
		draft, _ := json.Marshal(blog.Draft{Title: fmt.Sprint(sentence, i), Body: strings.Repeat(sentence, size/len(sentence))})
		all = append(all, draft)
	}
	r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
})

func draft(i int) []byte { return drafts()[i%draftCount] }

// skewed returns a number below n, and most often a small one.
func skewed(r *rand.Rand, n int) int { return int(float64(n) * r.Float64() * r.Float64()) }

// A user has one connection. It does without http.Client, whose goroutines would take much of the machine.
type user struct {
	conn      net.Conn
	in        *bufio.Reader
	request   []byte
	reply     bytes.Buffer
	latencies []time.Duration
	err       error // the first
}

func connect(address string) (*user, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return &user{conn: conn, in: bufio.NewReaderSize(conn, 64<<10)}, conn.SetDeadline(time.Now().Add(*length + 2*time.Minute))
}

func (u *user) do(body []byte, format string, args ...any) []byte {
	if u.err != nil {
		return nil
	}
	start := time.Now()
	u.request = fmt.Appendf(u.request[:0], format, args...)
	line := len(u.request)
	u.request = append(fmt.Appendf(u.request, " HTTP/1.1\r\nHost: blog\r\nContent-Length: %d\r\n\r\n", len(body)), body...)
	if err := u.exchange(); err != nil {
		u.err = fmt.Errorf("%s: %w", u.request[:line], err)
	}
	u.latencies = append(u.latencies, time.Since(start))
	return u.reply.Bytes()
}

func (u *user) exchange() error {
	if _, err := u.conn.Write(u.request); err != nil {
		return err
	}
	response, err := http.ReadResponse(u.in, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	u.reply.Reset()
	if _, err = u.reply.ReadFrom(response.Body); err == nil && response.StatusCode/100 != 2 {
		err = errors.New(response.Status)
	}
	return err
}

func (u *user) decode(reply []byte, into any) {
	if u.err == nil {
		u.err = json.Unmarshal(reply, into)
	}
}

// act makes one visit. The table keeps its size, so that all turns are alike.
func (u *user) act(r *rand.Rand) {
	switch id, author, n := 1+skewed(r, *articles), skewed(r, authors), r.IntN(100); {
	case n < 55:
		u.do(nil, "GET /articles/%d", id)
	case n < 72:
		u.do(nil, "GET /authors/%d/articles?after=%d", author, r.IntN(1+*articles/2))
	case n < 75:
		u.do(nil, "GET /authors/%d/articles?size=1000", author)
	case n < 83:
		u.do(nil, "GET /authors/%d", author)
	case n < 93:
		u.do(draft(id-1), "PUT /articles/%d", id)
	default:
		var created blog.Summary
		u.decode(u.do(draft(r.IntN(draftCount)), "POST /authors/%d/articles", author), &created)
		u.do(nil, "DELETE /articles/%d", created.ID)
	}
}

func seed(address string) error {
	u, err := connect(address)
	if err != nil {
		return err
	}
	defer u.conn.Close()
	r := rand.New(rand.NewPCG(3, 4))
	for i := range *articles {
		u.do(draft(i), "POST /authors/%d/articles", skewed(r, authors))
	}
	u.do(draft(0), "PUT /articles/1")
	return u.err
}

func checkSameReplies(addresses []string) error {
	var want []byte
	for _, address := range addresses {
		u, err := connect(address)
		if err != nil {
			return err
		}
		defer u.conn.Close()
		var got []byte
		for id := range min(draftCount, *articles) {
			got = append(got, u.do(nil, "GET /articles/%d", 1+id)...)
		}
		for author := range authors {
			got = append(got, u.do(nil, "GET /authors/%d", author)...)
			got = append(got, u.do(nil, "GET /authors/%d/articles?size=1000", author)...)
		}
		if want == nil {
			want = got
		}
		if u.err != nil || !bytes.Equal(got, want) {
			return errors.Join(u.err, errors.New("the services' replies differ"))
		}
	}
	return nil
}

// turn loads a service for the length of a turn. In one round, all services get the same requests.
func turn(address string, round int) (s harness.Sample, err error) {
	crowd := make([]*user, 1+*users)
	for i := range crowd {
		if crowd[i], err = connect(address); err != nil {
			return s, err
		}
		defer crowd[i].conn.Close()
	}
	var before, after harness.Sample
	meter, crowd := crowd[0], crowd[1:]
	meter.decode(meter.do(nil, "GET /usage"), &before)
	start := time.Now()
	var busy sync.WaitGroup
	for i, u := range crowd {
		busy.Go(func() {
			for r := rand.New(rand.NewPCG(uint64(round), uint64(i))); u.err == nil; {
				if u.act(r); time.Since(start) >= *length {
					return
				}
			}
		})
	}
	busy.Wait()
	elapsed := time.Since(start)
	meter.decode(meter.do(nil, "GET /usage"), &after)
	var latencies []time.Duration
	err = meter.err
	for _, u := range crowd {
		latencies, err = append(latencies, u.latencies...), errors.Join(err, u.err)
	}
	if err != nil {
		return s, err
	}
	s = after.Since(before)
	s.Units, s.Wall, s.P99, s.Outside = len(latencies), elapsed, harness.P99Of(latencies), true
	return s, nil
}
