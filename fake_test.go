package millrace_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

// A fake is a driver that answers every query with the same result sets.
type fake struct {
	sets     [][]*frame.Frame // each has at least one frame
	trailing error            // after the last set
	foreign  bool             // behave as a driver that knows nothing of millrace

	parseTime   bool
	unknownZone error

	args      []driver.NamedValue
	finished  bool // the reply was read to its end
	abandoned bool
}

func (d *fake) open(t *testing.T) *sql.DB {
	db := sql.OpenDB(d)
	t.Cleanup(func() {
		if inUse := db.Stats().InUse; inUse != 0 {
			t.Errorf("%d connections were not given back", inUse)
		}
		db.Close()
	})
	return db
}

func serving(t *testing.T, frames ...*frame.Frame) *sql.DB {
	return (&fake{sets: [][]*frame.Frame{frames}}).open(t)
}

// onBothPaths runs a test with frames attached, and through rows.Scan.
func onBothPaths(t *testing.T, test func(t *testing.T, foreign bool)) {
	t.Run("frames", func(t *testing.T) { test(t, false) })
	t.Run("foreign", func(t *testing.T) { test(t, true) })
}

func (d *fake) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d *fake) Driver() driver.Driver                        { return nil }
func (d *fake) Prepare(string) (driver.Stmt, error)          { return nil, errors.New("syntax error") }
func (d *fake) Close() error                                 { return nil }
func (d *fake) Begin() (driver.Tx, error)                    { return d, nil }
func (d *fake) Commit() error                                { return nil }
func (d *fake) Rollback() error                              { return nil }

func (d *fake) QueryContext(ctx context.Context, _ string, args []driver.NamedValue) (driver.Rows, error) {
	if d.foreign {
		ctx = context.Background()
	}
	d.args = args
	r := &fakeRows{driver: d}
	r.Open(ctx, r, convert.Style{TextAsBytes: true, DatesAsText: !d.parseTime, UnknownZone: d.unknownZone})
	return r, nil
}

type fakeRows struct {
	driverkit.Rows
	driver    *fake
	set, next int
}

func (r *fakeRows) Fields(bool) []frame.Field { return r.driver.sets[r.set][0].Fields() }

func (r *fakeRows) Columns() (names []string) {
	for _, field := range r.Fields(false) {
		names = append(names, field.Name)
	}
	return names
}

func (r *fakeRows) Fill(f *frame.Frame) error {
	set := r.driver.sets[r.set]
	f.AppendRange(set[r.next], 0, set[r.next].Len())
	if r.next++; r.next == len(set) {
		return io.EOF
	}
	return nil
}

func (r *fakeRows) HasNextResultSet() bool { return true }

func (r *fakeRows) NextResultSet() error {
	if err := r.Restart(); err != nil {
		return err
	}
	if r.set+1 < len(r.driver.sets) {
		r.set, r.next = r.set+1, 0
		return nil
	}
	if r.driver.finished = true; r.driver.trailing != nil {
		return r.driver.trailing
	}
	return io.EOF
}

func (r *fakeRows) Close() (err error) {
	r.driver.abandoned, err = r.Release()
	return err
}

const null = "\x00null"

// column makes a frame of one column from the text of its values.
func column(t testing.TB, typ frame.Type, values ...string) *frame.Frame {
	rows := make([][]string, len(values))
	for i := range values {
		rows[i] = values[i : i+1]
	}
	return table(t, []frame.Field{{Name: "v", Type: typ}}, rows...)
}

func table(t testing.TB, fields []frame.Field, rows ...[]string) *frame.Frame {
	t.Helper()
	f := frame.New(fields...)
	for _, row := range rows {
		for i, value := range row {
			if value == null {
				f.Column(i).AppendNull()
			} else if err := convert.AppendParsed(f.Column(i), []byte(value)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return f
}

func kind(k frame.Kind) frame.Type { return frame.Type{Kind: k} }

func integers(names ...string) (fields []frame.Field) {
	for _, name := range names {
		fields = append(fields, frame.Field{Name: name, Type: kind(frame.Int64)})
	}
	return fields
}
