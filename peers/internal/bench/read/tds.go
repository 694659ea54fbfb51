package read

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/replay"
)

var theirMSSQL = databases.GoMSSQLDB

func ourMSSQL() databases.Driver {
	if *packetSize == 0 {
		return databases.OurMSSQL
	}
	return databases.OurMSSQL.With(fmt.Sprint("packet+size=", *packetSize))
}

func tdsShapes() []shape {
	shapes := []shape{
		{
			name: "tds/hits", rows: 500_000, query: "SELECT " + hitColumns + " FROM hits", frames: signed(hitIDs),
			clients: append(tdsClients(queryHits, scanHitsUint32),
				scanning("go-mssqldb, any", theirMSSQL, false, scanHitsAny),
				typed("millrace Batches", ourMSSQL(), inBatches(sumHits)),
				typed("millrace Frames", ourMSSQL(), frameHits[int32]),
				freeTDS(hitTerms)),
		},
		{
			name: "tds/hits-nullable", rows: 500_000, query: "SELECT " + hitColumns + " FROM nullable_hits",
			frames: withNulls(signed(hitIDs)), clients: tdsClients(queryNullableHits, scanHitsNull),
		},
		{
			name: "tds/lineitem", rows: 100_000, query: "SELECT * FROM lineitem", frames: workload.Lineitem,
			clients: append(tdsClients(queryLineitem, scanLineitem),
				typed("millrace Batches", ourMSSQL(), inBatches(sumLineitems)), freeTDS(lineitemTerms)),
		},
		{
			name: "tds/lineitem-nullable", rows: 100_000, query: "SELECT * FROM nullable_lineitem",
			frames: withNulls(workload.Lineitem), clients: tdsClients(queryNullableLineitem, scanNullableLineitem),
		},
		{
			name: "tds/ascii", rows: 100_000, query: "SELECT * FROM posts", frames: posts(english),
			clients: append(tdsClients(queryPosts, scanPosts), freeTDS(postTerms)),
		},
		{
			name: "tds/intl", rows: 100_000, query: "SELECT * FROM posts", frames: posts(russian, japanese),
			clients: tdsClients(queryPosts, scanPosts),
		},
	}
	serve := func(l net.Listener, _ string, rows frame.Stream) error { return replay.ServeTDS(l, "", rows) }
	base := shape{name: "tds/"}
	// FreeTDS 1.3 cannot read these: it gives up on an nvarchar(max) that has only one byte in some packet.
	orders := orderShapes(base, func(form orderForm) []client {
		return append(tdsClients(form.query, form.usual), scanning("go-mssqldb, RawBytes", theirMSSQL, false, form.lent))
	}, scanning("go-mssqldb, any", theirMSSQL, false, scanAny(orderTerms)))
	random := randomShapes(base, func(s schema) []client { return tdsClients(s.query, s.scan) })
	return protocol{serve, databases.TDSAt}.of(slices.Concat(orders, shapes, random, typeShapes()))
}

func freeTDS(t terms) client { return inC("FreeTDS", "freetds.c", "-lsybdb", t) }

// tdsClients sets Query beside one Scan loop, unchanged, on both drivers.
func tdsClients(query typedRead, loop func(*sql.Rows) (tally, error)) []client {
	return []client{
		typed("millrace Query", ourMSSQL(), query),
		scanning("millrace Scan", ourMSSQL(), false, loop),
		scanning("go-mssqldb", theirMSSQL, false, loop),
	}
}

// signed turns columns of uint32 into int, as SQL Server has no unsigned one.
func signed(source func(int) frame.Stream) func(int) frame.Stream {
	return func(rows int) frame.Stream {
		return func(yield func(*frame.Frame, error) bool) {
			for f, err := range source(rows) {
				if err != nil {
					yield(nil, err)
					return
				}
				fields := f.Fields()
				for i := range fields {
					fields[i].Type = frame.Type{Kind: frame.Int32}
				}
				ints := frame.New(fields...)
				for i := range fields {
					for _, v := range frame.Values[uint32](f.Column(i)) {
						frame.Append(ints.Column(i), int32(v))
					}
				}
				if !yield(ints, nil) {
					return
				}
			}
		}
	}
}

var (
	english  = strings.Fields("the of and to in is that for it as was with be by on not this are or from which river water mill wheel stone grain flour morning")
	russian  = strings.Fields("и в не на что он с как это по но они мы река вода мельница колесо камень зерно мука утро сегодня хорошо работает 🙂")
	japanese = strings.Fields("これは 川の水が 水車を 回して います。 今日も 朝から 小麦を 石臼で ひいて、 パンを 焼きました。 とても おいしい ですね。 🎉")
)

// prose returns words that come to exactly n characters.
func prose(random *rand.Rand, words []string, n int) string {
	var text []rune
	for len(text) < n {
		text = append(append(text, []rune(words[random.IntN(len(words))])...), ' ')
	}
	return string(text[:n])
}

// posts are an int and three nvarchar of about 12, 80 and 3 characters, each row
// in one of the languages.
func posts(languages ...[]string) func(int) frame.Stream {
	return func(rows int) frame.Stream {
		text := func(name string, length int) frame.Field {
			return frame.Field{Name: name, Type: frame.Type{Kind: frame.String, SQLType: "NVARCHAR", Length: length}}
		}
		f := frame.New(frame.Field{Name: "id", Type: frame.Type{Kind: frame.Int32}, NotNull: true},
			text("author", 50), text("body", 400), text("tag", 10))
		random := rand.New(rand.NewPCG(1, 2))
		for row := range rows {
			words := languages[random.IntN(len(languages))]
			frame.Append(f.Column(0), int32(row))
			f.Column(1).AppendString(prose(random, words, 8+random.IntN(9)))
			f.Column(2).AppendString(prose(random, words, 60+random.IntN(41)))
			f.Column(3).AppendString(prose(random, words, 2+random.IntN(3)))
		}
		return only(f)
	}
}

func only(f *frame.Frame) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) { yield(f, nil) }
}

type post struct {
	ID                int32
	Author, Body, Tag string
}

const postTerms terms = "isss"

func (p *post) sum() uint64 {
	return uint64(p.ID) + sumText(p.Author) + sumText(p.Body) + sumText(p.Tag)
}

func queryPosts(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for p, err := range millrace.Query[post](ctx, db, query) {
		if err != nil {
			return t, err
		}
		t.rows, t.sum = t.rows+1, t.sum+p.sum()
	}
	return t, nil
}

var scanPosts = scanFields((*post).sum)
