package postgres

import (
	"container/list"
	"encoding/binary"
	"fmt"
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
	isKept         bool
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

func (s *statement) countError(given int) error {
	return fmt.Errorf("postgres: the statement takes %d arguments, as $1, $2 and so on, and %d were given", len(s.parameters), given)
}

// statementFor returns a query's statement, and whether it has just been described.
func (c *conn) statementFor(query string, spellsInterval bool) (s *statement, isFresh bool, err error) {
	if s = c.cachedStatement(query, spellsInterval); s != nil {
		return s, false, nil
	}
	s = c.newStatement(query, spellsInterval)
	if err := c.describe(s); err != nil {
		return nil, false, err
	}
	return s, true, nil
}

func (c *conn) changes() uint64 { return c.pool.changes.Load() + c.cache.changes }

func (c *conn) cachedStatement(query string, spellsInterval bool) *statement {
	known := c.cache.byQuery[query]
	if known == nil {
		return nil
	}
	if s := known.Value.(*statement); s.changes == c.changes() && !s.isStale && s.spellsInterval == spellsInterval {
		c.cache.byUse.MoveToFront(known)
		return s
	}
	c.cache.remove(known)
	return nil
}

// newStatement returns one that is yet to be described, and makes room for it.
func (c *conn) newStatement(query string, spellsInterval bool) *statement {
	cache, s := &c.cache, &statement{query: query, changes: c.changes(), spellsInterval: spellsInterval}
	if s.isKept = c.cfg.StatementCacheCapacity > 0 && len(query) <= mostCachedText; s.isKept {
		c.makeRoom()
	}
	if s.isKept && cache.prefix != "" {
		cache.named++
		s.name = cache.prefix + strconv.FormatUint(cache.named, 10)
	}
	return s
}

func (c *conn) makeRoom() {
	if c.cache.byUse.Len() >= c.cfg.StatementCacheCapacity {
		c.cache.remove(c.cache.byUse.Back())
	}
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
	c.addClosing(len(c.cache.closing))
	if err := c.addDescribe(s); err != nil {
		return err
	}
	c.out = append(c.out, syncMessage...)
	if err := c.send(reply{}); err != nil {
		return err
	}
	c.cache.closing = c.cache.closing[:0]
	if err := c.drain(); err != nil {
		return err
	}
	c.keepDescribed(s)
	return nil
}

// addClosing closes the first of the statements that wait for it.
func (c *conn) addClosing(count int) {
	for _, name := range c.cache.closing[:count] {
		_ = c.add(&pgproto3.Close{ObjectType: 'S', Name: name})
	}
}

func (c *conn) addDescribe(s *statement) error {
	if err := c.add(&pgproto3.Parse{Name: s.name, Query: s.query}); err != nil {
		return err
	}
	return c.add(&pgproto3.Describe{ObjectType: 'S', Name: s.name})
}

// keepDescribed completes a statement from the description that has just been read.
func (c *conn) keepDescribed(s *statement) {
	if cache := &c.cache; s.isKept {
		if c.makeRoom(); cache.byQuery == nil {
			cache.byQuery = map[string]*list.Element{}
		}
		cache.byQuery[s.query] = cache.byUse.PushFront(s)
	}
	s.parameters, s.formats = c.reply.parameters, []byte{0, 0}
	if c.reply.shape == nil {
		return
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
}
