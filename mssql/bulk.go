package mssql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/golang-sql/civil"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tsql"
	"github.com/millrace/millrace/internal/sqltext"
	"github.com/millrace/millrace/mssql/msdsn"
)

// BulkOptions are the options of T-SQL's INSERT BULK. Without them the server
// skips constraints and triggers, and stores a column's default for a NULL.
type BulkOptions struct {
	CheckConstraints  bool
	FireTriggers      bool
	KeepNulls         bool
	KilobytesPerBatch int
	RowsPerBatch      int
	// Order says how the rows are sorted, in entries such as "id" or "a, b DESC".
	Order   []string
	Tablock bool
}

func (o BulkOptions) clause() string {
	var words []string
	add := func(wanted bool, word string) {
		if wanted {
			words = append(words, word)
		}
	}
	order := make([]string, len(o.Order))
	for i, entry := range o.Order {
		order[i] = tsql.QuoteOrder(entry)
	}
	add(o.CheckConstraints, "CHECK_CONSTRAINTS")
	add(o.FireTriggers, "FIRE_TRIGGERS")
	add(o.KeepNulls, "KEEP_NULLS")
	add(o.KilobytesPerBatch > 0, "KILOBYTES_PER_BATCH = "+strconv.Itoa(o.KilobytesPerBatch))
	add(o.RowsPerBatch > 0, "ROWS_PER_BATCH = "+strconv.Itoa(o.RowsPerBatch))
	add(len(order) > 0, "ORDER("+strings.Join(order, ",")+")")
	add(o.Tablock, "TABLOCK")
	if len(words) == 0 {
		return ""
	}
	return " WITH (" + strings.Join(words, ",") + ")"
}

// A Bulk copies rows into a table. From its first row until Done, its
// connection can do nothing else.
type Bulk struct {
	// Options are read when the first row is added.
	Options BulkOptions
	// Debug logs each row, if the connection string asks for debug lines.
	Debug bool

	conn    *Conn
	ctx     context.Context
	table   string
	columns []string

	load   *load
	staged *frame.Frame   // rows not yet written
	held   []frame.Column // a value of each column, on its way there
	size   int            // of the text and bytes in staged
	err    error          // that ended the copy
}

// A Bulk writes its rows once it has this many, or this much text.
const (
	stagedRows  = 256
	stagedBytes = 256 << 10
)

// CreateBulk returns a bulk copy into the given columns of a table, whose name
// may have a schema and a database, and may be quoted.
func (c *Conn) CreateBulk(table string, columns []string) *Bulk {
	return c.CreateBulkContext(context.Background(), table, columns)
}

// CreateBulkContext is CreateBulk with a context for the whole copy.
func (c *Conn) CreateBulkContext(ctx context.Context, table string, columns []string) *Bulk {
	return &Bulk{conn: c, ctx: ctx, table: table, columns: columns}
}

// AddRow adds a row, with a value for each column.
//
// A value that cannot be converted to its column's type refuses that row alone.
// Rows are sent in batches, so a value that is too long or out of range is
// reported by a later call, with its row; that ends the copy, and nothing is stored.
func (b *Bulk) AddRow(row []any) error {
	return b.add(b.ctx, len(row), func(i int) any { return row[i] })
}

func (b *Bulk) add(ctx context.Context, width int, valueAt func(int) any) error {
	if err := b.begin(ctx); err != nil {
		return err
	}
	if width != len(b.columns) {
		return fmt.Errorf("mssql: the row has %d values, and the bulk copy %d columns", width, len(b.columns))
	}
	row := b.staged.Len()
	for i := range width {
		if b.Debug {
			b.conn.logf(ctx, msdsn.LogDebug, "row %d, column %s: %v", b.load.rows+int64(row)+1, b.columns[i], valueAt(i))
		}
		if err := b.stage(i, valueAt(i)); err != nil {
			b.staged.Truncate(row)
			return b.load.rowError(row, b.columns[i], err)
		}
	}
	if row+1 < stagedRows && b.size < stagedBytes {
		return nil
	}
	return b.flush(ctx)
}

// begin asks about the table, the first time.
func (b *Bulk) begin(ctx context.Context) error {
	if b.load != nil {
		if b.err == nil && b.load.open && b.conn.busy == nil {
			b.load.open, b.err = false, errors.New("mssql: the bulk copy ended with its transaction")
		}
		return b.err
	}
	table, err := tsql.SplitName(b.table)
	if err != nil {
		return fmt.Errorf("mssql: %w", err)
	}
	layout, err := b.lay(ctx, table)
	if err != nil {
		return err
	}
	l := &load{conn: b.conn, table: table}
	if err := l.start(ctx, layout); err != nil {
		return err
	}
	b.load, b.staged, b.held = l, frame.New(layout.fields()...), make([]frame.Column, len(b.columns))
	return nil
}

func (b *Bulk) lay(ctx context.Context, table []string) (*layout, error) {
	if len(b.columns) == 0 {
		return nil, fmt.Errorf("mssql: the bulk load into %s names no column", quoteTable(table))
	}
	described, err := b.conn.describe(ctx, table, b.columns)
	if err != nil {
		return nil, err
	}
	positions, err := sqltext.Match(b.columns, namesOf(described))
	if err != nil {
		return nil, fmt.Errorf("mssql: table %s: %w", quoteTable(table), err)
	}
	columns := make([]tds.Column, len(positions))
	for i, at := range positions {
		columns[i] = described[at]
	}
	return b.conn.newLayout(ctx, table, columns, b.Options)
}

// stage appends a value to column i.
func (b *Bulk) stage(i int, arg any) error {
	dst := b.staged.Column(i)
	if b.stageAsItIs(dst, arg) {
		return nil
	}
	arg, err := b.plain(dst.Kind, arg)
	if err != nil {
		return err
	}
	if t, ok := arg.(time.Time); ok {
		// A column without an offset gets the clock as it reads.
		if _, offset := t.Zone(); dst.Kind == frame.Date || dst.Kind == frame.Time || dst.Kind == frame.DateTime {
			t = t.Add(time.Duration(offset) * time.Second).UTC()
		}
		arg = t.Add(-time.Duration(t.Nanosecond() % tick))
	}
	held := &b.held[i]
	if err := convert.Hold(held, arg); err != nil {
		return err
	}
	if held.Kind == frame.String || held.Kind == frame.Bytes {
		b.size += len(held.Bytes(0))
	}
	_, err = convert.Cast(dst, held, convert.RoundTimes)
	return err
}

// stageAsItIs appends a value that needs no conversion, and reports whether it was one.
func (b *Bulk) stageAsItIs(dst *frame.Column, arg any) bool {
	switch v := arg.(type) {
	case nil:
		dst.AppendNull()
		return true
	case string:
		if dst.Kind == frame.String {
			dst.AppendString(v)
			b.size += len(v)
			return true
		}
	case float64:
		return appendIf(dst.Kind == frame.Float64, dst, v)
	case int:
		return appendInteger(dst, int64(v))
	case int64:
		return appendInteger(dst, v)
	}
	return false
}

func appendInteger(dst *frame.Column, v int64) bool {
	return appendIf(dst.Kind == frame.Int64, dst, v) || appendIf(dst.Kind == frame.Int32 && int64(int32(v)) == v, dst, int32(v))
}

func appendIf[T frame.Element](fits bool, dst *frame.Column, v T) bool {
	if fits {
		frame.Append(dst, v)
	}
	return fits
}

// plain replaces the values that mean something particular to this driver.
func (b *Bulk) plain(kind frame.Kind, arg any) (any, error) {
	switch v := arg.(type) {
	case DateTime1:
		return time.Time(v), nil
	case DateTimeOffset:
		return time.Time(v), nil
	case civil.Date, civil.DateTime, civil.Time, NullDate, NullDateTime, NullTime:
		var clock value
		err := clock.set(b.conn, arg)
		return valueOrNil(clock.time, clock.form != formNull), err
	case UniqueIdentifier:
		return [16]byte(v), nil
	case NullUniqueIdentifier:
		return valueOrNil([16]byte(v.UUID), v.Valid), nil
	case string:
		if t, ok := parseGoTime(kind, v); ok {
			return t, nil
		}
	case []byte:
		if kind == frame.UUID && len(v) == 16 && !b.conn.config.Encoding.GuidConversion {
			return [16]byte(UniqueIdentifier(v).swapped()), nil
		}
	case driver.Valuer:
		plain, err := convert.Unwrap(v)
		if err != nil {
			return nil, err
		}
		return b.plain(kind, plain)
	}
	return arg, nil
}

// parseGoTime reads text that is to be treated like a time.Time: rounded to its
// column, and with its clock kept as it reads.
func parseGoTime(kind frame.Kind, s string) (time.Time, bool) {
	switch kind {
	case frame.Time:
		s = "0001-01-01 " + s + "Z"
	case frame.DateTime, frame.DateTimeOffset:
	default:
		return time.Time{}, false
	}
	t, err := time.Parse("2006-01-02 15:04:05.999999999Z07:00", s)
	return t, err == nil
}

func (b *Bulk) flush(ctx context.Context) error {
	err := b.load.write(ctx, b.load.layout, b.staged)
	b.staged.Truncate(0)
	if b.size = 0; err != nil {
		b.load.abort(ctx)
		b.err = err
	}
	return b.err
}

// Done sends the last rows, and returns how many the server stored.
func (b *Bulk) Done() (int64, error) { return b.done(b.ctx) }

func (b *Bulk) done(ctx context.Context) (int64, error) {
	if b.load == nil {
		return 0, nil
	}
	if err := b.begin(ctx); err != nil {
		return 0, err
	}
	if err := b.flush(ctx); err != nil {
		return 0, err
	}
	b.err = errBulkDone
	return b.load.finish(ctx)
}

var errBulkDone = errors.New("mssql: the bulk copy has ended")
