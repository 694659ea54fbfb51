package millrace_test

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
)

// A Note lends its Scan and Value to any struct that embeds it.
type Note struct{ Text string }

func (n *Note) Scan(src any) error {
	n.Text = fmt.Sprintf("%s", src)
	return nil
}

func (n Note) Value() (driver.Value, error) { return n.Text, nil }

// hasColumns checks the columns that a row becomes, and that they are read back as the row.
func hasColumns[T any](t *testing.T, row T, want string) {
	t.Helper()
	got, frames := "", millrace.FramesOf(millrace.Slice([]T{row}))
	for f, err := range frames {
		for i := 0; err == nil && i < f.Width(); i++ {
			got += fmt.Sprintf("%s=%v ", f.Column(i).Name, f.Column(i).Value(0))
		}
	}
	back, err := collect(millrace.StructsOf[T](frames))
	if got != want || err != nil || !reflect.DeepEqual(back, []T{row}) {
		t.Errorf("%T has the columns %q, which read as %v, %v; want %q", row, got, back, err, want)
	}
}

func TestAnEmbeddedScannerIsOneColumnAmongTheRest(t *testing.T) {
	type Noted struct {
		ID int
		Note
	}
	type byPointer struct {
		ID int
		*Note
	}
	type nested struct{ Noted }
	type tagged struct {
		Note `db:"remark"`
	}
	type nullable struct {
		ID int
		sql.NullString
	}
	type wrapper struct {
		Note
		_ bool
	}
	hasColumns(t, Noted{7, Note{"a"}}, "ID=7 Note=a ")
	hasColumns(t, byPointer{7, &Note{"a"}}, "ID=7 Note=a ")
	hasColumns(t, byPointer{ID: 7}, "ID=7 Note=<nil> ")
	hasColumns(t, nested{Noted{7, Note{"a"}}}, "ID=7 Note=a ")
	hasColumns(t, tagged{Note{"a"}}, "remark=a ")
	hasColumns(t, nullable{7, sql.NullString{String: "a", Valid: true}}, "ID=7 NullString=a ")
	hasColumns(t, wrapper{Note: Note{"a"}}, "value=a ")
	hasColumns(t, Note{"a"}, "value=a ")

	onBothPaths(t, func(t *testing.T, foreign bool) {
		db := (&fake{sets: [][]*frame.Frame{{column(t, kind(frame.String), "a")}}, foreign: foreign}).open(t)
		testkit.WantText(t, errorOfOne[Noted](t, db), `column "v" matches no field`)
		testkit.WantText(t, errorOfOne[struct {
			V string
			recorder
		}](t, db), "give that field a name")
	})
}
