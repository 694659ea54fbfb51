package postgres

import (
	"container/list"
	"encoding/binary"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// A statement is one that the server has described, and if it has a name, keeps prepared.
type statement struct {
	query, name string
	parameters  []uint32
	shape       *shape // nil if it has no result
	formats     []byte // the end of its Bind message

	changes        uint64 // the counts of changes when it was described
	isStale        bool
	spellsInterval bool // the server does, in a style that the program chose
}

// A statementCache keeps the statements that were used last.
type statementCache struct {
	prefix  string // of their names; empty if they are to have none
	byQuery map[string]*list.Element
	byUse   list.List
	named   uint64
	changes uint64 // as the pool's, for changes that only this session sees
	closing []string
}

// mostCachedText keeps long statements, which are mostly made for one use, from filling memory at both ends.
const mostCachedText = 64 << 10

// statementFor returns a query's statement, and whether it has just been described.
func (c *conn) statementFor(query string, spellsInterval bool) (s *statement, isFresh bool, err error) {
	cache, changes := &c.cache, c.pool.changes.Load()+c.cache.changes
	if known := cache.byQuery[query]; known != nil {
		if s = known.Value.(*statement); s.changes == changes && !s.isStale && s.spellsInterval == spellsInterval {
			cache.byUse.MoveToFront(known)
			return s, false, nil
		}
		cache.remove(known)
	}
	s = &statement{query: query, changes: changes, spellsInterval: spellsInterval}
	isKept := c.cfg.StatementCacheCapacity > 0 && len(query) <= mostCachedText
	if isKept && cache.byUse.Len() >= c.cfg.StatementCacheCapacity {
		cache.remove(cache.byUse.Back())
	}
	if isKept && cache.prefix != "" {
		cache.named++
		s.name = cache.prefix + strconv.FormatUint(cache.named, 10)
	}
	if err := c.describe(s); err != nil {
		return nil, false, err
	}
	if isKept {
		if cache.byQuery == nil {
			cache.byQuery = map[string]*list.Element{}
		}
		cache.byQuery[query] = cache.byUse.PushFront(s)
	}
	return s, true, nil
}

func (cache *statementCache) remove(element *list.Element) {
	s := cache.byUse.Remove(element).(*statement)
	if delete(cache.byQuery, s.query); s.name != "" {
		cache.closing = append(cache.closing, s.name)
	}
}

// describe prepares a statement, in the round trip that closes those which have left the cache.
func (c *conn) describe(s *statement) error {
	if err := checkText(s.query); err != nil {
		return err
	}
	for _, name := range c.cache.closing {
		_ = c.add(&pgproto3.Close{ObjectType: 'S', Name: name})
	}
	if err := c.add(&pgproto3.Parse{Name: s.name, Query: s.query}); err != nil {
		return err
	}
	_ = c.add(&pgproto3.Describe{ObjectType: 'S', Name: s.name})
	c.out = append(c.out, syncMessage...)
	if err := c.send(reply{}); err != nil {
		return err
	}
	c.cache.closing = c.cache.closing[:0]
	if err := c.drain(); err != nil {
		return err
	}
	s.parameters, s.formats = c.reply.parameters, []byte{0, 0}
	if c.reply.shape == nil {
		return nil
	}
	columns := c.reply.shape.columns
	s.formats = binary.BigEndian.AppendUint16(nil, uint16(len(columns)))
	for i := range columns {
		format := uint16(pgtype.TextFormatCode)
		if columns[i].IsBinary = columns[i].WantsBinary() && (columns[i].OID != pgtype.IntervalOID || !s.spellsInterval); columns[i].IsBinary {
			format = pgtype.BinaryFormatCode
		}
		s.formats = binary.BigEndian.AppendUint16(s.formats, format)
	}
	s.shape = newShape(nil, columns, c.cfg.Location)
	return nil
}
