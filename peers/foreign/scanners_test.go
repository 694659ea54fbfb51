package foreign

import (
	"database/sql"
	"reflect"
	"testing"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/testkit"
)

// scanOnly hides a Scanner's type, so that every value goes through its Scan.
type scanOnly[V any] struct{ value V }

func (s *scanOnly[V]) Scan(src any) error {
	if p, ok := any(&s.value).(**uuid.UUID); ok {
		if src == nil {
			return nil
		}
		*p = new(uuid.UUID)
		return (*p).Scan(src)
	}
	return any(&s.value).(sql.Scanner).Scan(src)
}

// checkAgainstScan reads each value alone, and then all together.
func checkAgainstScan[V any](t *testing.T, typ frame.Type, values ...string) {
	t.Helper()
	for i := range len(values) + 1 {
		chosen := values
		if i < len(values) {
			chosen = values[i : i+1]
		}
		f := frame.New(frame.Field{Name: "v", Type: typ})
		for _, value := range chosen {
			switch value {
			case "NULL":
				f.Column(0).AppendNull()
			case "NaN":
				convert.AppendNaN(f.Column(0))
			default:
				testkit.Check(t, convert.AppendParsed(f.Column(0), []byte(value)))
			}
		}
		twice := func(yield func(*frame.Frame, error) bool) {
			if yield(f, nil) {
				yield(f, nil)
			}
		}
		var got, want []any
		for row, err := range millrace.StructsOf[struct{ V V }](twice) {
			got = append(got, row.V, err == nil)
		}
		for row, err := range millrace.StructsOf[struct{ V scanOnly[V] }](twice) {
			want = append(want, row.V.value, err == nil)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s %q into %T: got %v, and by Scan %v", typ, chosen, *new(V), got, want)
		}
	}
}

func TestKnownScannersGetWhatTheirScanGives(t *testing.T) {
	for _, typ := range []frame.Type{frame.Decimal(18, 0), frame.Decimal(18, 2), frame.Decimal(38, 10), frame.Decimal(60, 0)} {
		typ.Extended = true
		values := []string{"0", "1", "-1", "255", "256", "-1200", "9999999999999999", "NULL", "NaN"}
		checkAgainstScan[decimal.Decimal](t, typ, values...)
		checkAgainstScan[sql.Null[decimal.Decimal]](t, typ, values...)
	}
	checkAgainstScan[decimal.Decimal](t, frame.Decimal(38, 2), "-92233720368547758.08", "92233720368547758.07", "92233720368547758.08", "-0.10")
	const id = "00112233-4455-6677-8899-AAbbccddeeff"
	checkAgainstScan[uuid.UUID](t, frame.Type{Kind: frame.UUID}, id, "NULL", id)
	for _, kind := range []frame.Kind{frame.String, frame.Bytes} {
		values := []string{id, "NULL", "", "urn:uuid:" + id, "00112233445566778899aabbccddeeff", id, "sixteen bytes...", "x" + id[1:]}
		checkAgainstScan[uuid.UUID](t, frame.Type{Kind: kind}, values...)
		checkAgainstScan[*uuid.UUID](t, frame.Type{Kind: kind}, values...)
		checkAgainstScan[sql.Null[uuid.UUID]](t, frame.Type{Kind: kind}, values...)
	}
}
