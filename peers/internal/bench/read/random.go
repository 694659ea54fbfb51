package read

import (
	"cmp"
	"database/sql"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/harness"
)

//go:generate go run ./draw -seed 1

const randomInfix = "/random/"

// A schema is a table that nobody chose, so that no code can be tuned to it.
type schema struct {
	columns []randomColumn
	query   typedRead
	scan    func(*sql.Rows) (tally, error)
}

// A randomColumn is what the tag of a drawn field says.
type randomColumn struct {
	kind        string
	size        int // the most characters of text, and a measure of a decimal's digits
	nullPercent int
}

func schemaOf[T any](query typedRead, sum func(*T) uint64) schema {
	s := schema{query: query, scan: scanFields(sum)}
	for field := range reflect.TypeFor[T]().Fields() {
		var c randomColumn
		if _, err := fmt.Sscan(field.Tag.Get("column"), &c.kind, &c.size, &c.nullPercent); err != nil {
			panic(err)
		}
		s.columns = append(s.columns, c)
	}
	return s
}

// describe returns the column's type, and PostgreSQL's name for that.
func (c randomColumn) describe() (frame.Type, string) {
	switch c.kind {
	case "english", "russian":
		return frame.Type{Kind: frame.String, Length: c.size}, fmt.Sprintf("varchar(%d)", c.size)
	case "binary":
		return frame.Type{Kind: frame.Bytes, Length: c.size}, "bytea"
	case "decimal":
		digits, places := min(8+c.size/2, 24), min(c.size/2, 6)
		return frame.Decimal(digits, places), fmt.Sprintf("numeric(%d,%d)", digits, places)
	case "datetime":
		return frame.Type{Kind: frame.DateTime, Scale: 6}, "timestamp"
	case "double":
		return frame.Type{Kind: frame.Float64}, "float8"
	}
	kinds := map[string]frame.Kind{"bigint": frame.Int64, "int": frame.Int32, "smallint": frame.Int16, "bool": frame.Bool, "date": frame.Date}
	return frame.Type{Kind: kinds[c.kind]}, c.kind
}

func (c randomColumn) appendValue(dst *frame.Column, random *rand.Rand) {
	if random.IntN(100) < c.nullPercent {
		dst.AppendNull()
		return
	}
	switch number := random.Int64N(1e10) >> random.IntN(24); dst.Kind {
	case frame.Bool:
		frame.Append(dst, number%2 == 0)
	case frame.Int16:
		frame.Append(dst, int16(number%1000))
	case frame.Int32:
		frame.Append(dst, int32(number%1e9))
	case frame.Int64, frame.Decimal64:
		frame.Append(dst, number)
	case frame.Decimal128:
		frame.Append(dst, frame.Int128{uint64(number)})
	case frame.Float64:
		frame.Append(dst, float64(number)/1000)
	case frame.Date:
		frame.Append(dst, random.Int32N(20000))
	case frame.DateTime:
		frame.Append(dst, 1.6e15+random.Int64N(1e14))
	default:
		words := english
		if c.kind == "russian" {
			words = russian
		}
		dst.AppendString(prose(random, words, 1+random.IntN(c.size)))
	}
}

// randomShapes returns a shape for each schema, with a reply of some megabytes.
func randomShapes(base shape, clientsOf func(schema) []client) (shapes []shape) {
	for number, drawn := range schemas {
		var fields []frame.Field
		var declared []string
		rowSize := 0
		for i, c := range drawn.columns {
			t, name := c.describe()
			fields = append(fields, frame.Field{Name: fmt.Sprint("c", i), Type: t, NotNull: c.nullPercent == 0})
			declared = append(declared, fields[i].Name+" "+name)
			rowSize += 1 + max(t.Length/2, 4)*(100-c.nullPercent)/100
		}
		s := base
		s.name, s.rows, s.clients = fmt.Sprintf("%srandom/%02d", base.name, number+1), 6<<20/rowSize, clientsOf(drawn)
		s.table = fmt.Sprintf("random_%x", crc32.ChecksumIEEE(fmt.Append(nil, drawn.columns))) // another seed's tables may be there
		s.query, s.create = "SELECT * FROM "+s.table, "CREATE TABLE "+s.table+" ("+strings.Join(declared, ", ")+")"
		s.frames = func(rows int) frame.Stream {
			return workload.Generate(fields, rows, func(f *frame.Frame, seq int) {
				random := rand.New(rand.NewPCG(uint64(number), uint64(seq)))
				for i, c := range drawn.columns {
					c.appendValue(f.Column(i), random)
				}
			})
		}
		shapes = append(shapes, s)
	}
	return shapes
}

// standings are the incumbent's costs over ours, on each random schema.
type standings struct {
	lines  []string
	ratios map[string][]standing
}

type standing struct {
	schema string
	ratio  float64
}

// add sets Query against the incumbent's cheapest form, and Scan against the same form, where that is worst for us.
func (s *standings) add(shape string, results []harness.Result) {
	protocol, schema, isRandom := strings.Cut(shape, randomInfix)
	var query, scans, peers []float64
	for _, r := range results {
		switch cpu, _ := r.Median(harness.CPU); {
		case r.Side == harness.Peer:
			peers = append(peers, cpu)
		case r.Name == "millrace Query":
			query = append(query, cpu)
		default:
			scans = append(scans, cpu)
		}
	}
	if !isRandom || peers == nil {
		return
	}
	if query != nil {
		s.note(protocol+", Query", standing{schema, slices.Min(peers) / query[0]})
	}
	if len(scans) == len(peers) {
		worst := math.Inf(1)
		for i := range scans {
			worst = min(worst, peers[i]/scans[i])
		}
		s.note(protocol+", Scan", standing{schema, worst})
	}
}

func (s *standings) note(line string, one standing) {
	if s.ratios == nil {
		s.ratios = map[string][]standing{}
	}
	if s.ratios[line] == nil {
		s.lines = append(s.lines, line)
	}
	s.ratios[line] = append(s.ratios[line], one)
}

func (s *standings) report(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, line := range s.lines {
		if i == 0 {
			fmt.Fprintln(w, "\nrandom schemas: the incumbent's CPU over ours\tmedian\tworst\tbest")
		}
		all := slices.SortedFunc(slices.Values(s.ratios[line]), func(a, b standing) int { return cmp.Compare(a.ratio, b.ratio) })
		n := len(all)
		fmt.Fprintf(w, "  %s\t%.2f\t%.2f (%s)\t%.2f (%s)\n", line, (all[(n-1)/2].ratio+all[n/2].ratio)/2, all[0].ratio, all[0].schema, all[n-1].ratio, all[n-1].schema)
	}
	return w.Flush()
}
