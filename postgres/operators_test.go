package postgres_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
)

func spelled(frames frame.Stream) (string, error) {
	var texts []string
	for f, err := range frames {
		if err != nil {
			return "", err
		}
		for row := range f.Len() {
			for i := range f.Width() {
				texts = append(texts, string(f.Column(i).AppendText(nil, row)))
			}
		}
	}
	return strings.Join(texts, "|"), nil
}

func TestOperatorsOrderInfinitiesAndNaNAsTheServerDoes(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	constants := map[string]string{"date": "2000-01-01", "timestamp": "2000-01-01 00:00:00", "timestamptz": "2000-01-01 00:00:00+00:00", "time": "13:00:00",
		"numeric(15,2)": "1", "numeric(38,9)": "1", "numeric(76,3)": "1"}
	query := func(text string) frame.Stream { return millrace.Frames(t.Context(), db, text) }
	for i, s := range pgtest.Samples {
		if constants[s.Type] == "" {
			continue
		}
		table := fmt.Sprint("t", i)
		pgtest.CreateSamples(t, db, table, []pgtest.Sample{s})
		pgtest.FillSamples(t, db, table, []pgtest.Sample{s})
		all := "SELECT c0 FROM " + table
		for where, predicate := range map[string]func(string, any) frame.Predicate{"<": frame.Less, ">=": frame.GreaterOrEqual, "=": frame.Equal} {
			want := testkit.Must(spelled(query(all + " WHERE c0 " + where + " '" + constants[s.Type] + "'")))
			testkit.Equal(t, testkit.Must(spelled(frame.Filter(query(all), predicate("c0", constants[s.Type])))), want, s.Type+where)
		}
		for _, some := range []string{"", " WHERE c0::text !~ 'infinity|NaN'"} {
			want := testkit.Must(spelled(query(fmt.Sprintf("SELECT min(c0)::%s, max(c0)::%[1]s FROM %s%s", s.Type, table, some))))
			testkit.Equal(t, testkit.Must(spelled(frame.Group(query(all+some), nil, frame.Min("c0"), frame.Max("c0")))), want, s.Type+some)
		}
		if _, err := spelled(frame.Group(query(all), nil, frame.Sum("c0"))); slices.Contains(s.Values, "NaN") && !testkit.Says(err, "NaN") {
			t.Errorf("the sum of %s: %v", s.Type, err)
		}
	}
	if _, err := spelled(frame.Group(query("VALUES (9::numeric), (10)"), nil, frame.Max("column1"))); !testkit.Says(err, "numeric(p,s)") {
		t.Errorf("the maximum of a numeric that is text: %v", err)
	}
}
