package read

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
)

type wide struct {
	U0, U1, U2, U3, U4, U5, U6, U7, U8 uint64
	F0, F1, F2, F3, F4, F5, F6, F7, F8 float64
	B0, B1, B2, B3, B4, B5, B6, B7, B8 []byte
	S0, S1, S2, S3, S4, S5, S6, S7, S8 string
}

const wideGroup = 9

var wideGroups = []struct {
	prefix, sqlType string
	kind            frame.Kind
}{
	{"u", "BIGINT UNSIGNED", frame.Uint64}, {"f", "DOUBLE", frame.Float64}, {"b", "VARBINARY(32)", frame.Bytes}, {"s", "VARCHAR(32)", frame.String},
}

func wideTable() (fields []frame.Field, create string) {
	var columns []string
	for _, g := range wideGroups {
		for i := range wideGroup {
			name := fmt.Sprint(g.prefix, i)
			fields = append(fields, frame.Field{Name: name, Type: frame.Type{Kind: g.kind}, NotNull: true})
			columns = append(columns, name+" "+g.sqlType+" NOT NULL")
		}
	}
	return fields, "CREATE TABLE wide (" + strings.Join(columns, ", ") + ") CHARACTER SET utf8mb4"
}

// wideRows yields random numbers, and text of 4 to 27 bytes.
func wideRows(rows int) frame.Stream {
	const letters = "the quick brown fox jumps over the lazy dog and runs far away"
	fields, _ := wideTable()
	return workload.Generate(fields, rows, func(f *frame.Frame, seq int) {
		for i := range f.Width() {
			c := f.Column(i)
			switch r := workload.Hash(c.Name, seq); c.Kind {
			case frame.Uint64:
				frame.Append(c, uint64(r)*1000)
			case frame.Float64:
				frame.Append(c, float64(r)/1000)
			default:
				c.AppendString(letters[r>>8%32:][:4+r%24])
			}
		}
	})
}

func (w *wide) sum() uint64 {
	return w.U0 + w.U1 + w.U2 + w.U3 + w.U4 + w.U5 + w.U6 + w.U7 + w.U8 +
		math.Float64bits(w.F0+w.F1+w.F2+w.F3+w.F4+w.F5+w.F6+w.F7+w.F8) +
		sumText(w.B0) + sumText(w.B1) + sumText(w.B2) + sumText(w.B3) + sumText(w.B4) + sumText(w.B5) + sumText(w.B6) + sumText(w.B7) + sumText(w.B8) +
		sumText(w.S0) + sumText(w.S1) + sumText(w.S2) + sumText(w.S3) + sumText(w.S4) + sumText(w.S5) + sumText(w.S6) + sumText(w.S7) + sumText(w.S8)
}

func queryWide(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for w, err := range millrace.Query[wide](ctx, db, query) {
		if err != nil {
			return t, err
		}
		t.rows, t.sum = t.rows+1, t.sum+w.sum()
	}
	return t, nil
}

func sumWide(batch []wide) (sum uint64) {
	for i := range batch {
		sum += batch[i].sum()
	}
	return sum
}

var scanWide = scanFields((*wide).sum)
