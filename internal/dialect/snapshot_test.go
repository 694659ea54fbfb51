package dialect

import (
	"strings"
	"testing"
)

func TestTablesOfAQuery(t *testing.T) {
	for _, c := range []struct {
		dialect     Dialect
		query, want string
	}{
		{mysql{}, "SELECT a, b FROM t", "`t`"},
		{mysql{}, "SELECT STRAIGHT_JOIN x.from FROM d.t x STRAIGHT_JOIN `u v` AS `w` ON f(a, b), z WHERE a IN (1, 2) GROUP BY a, b", "`d`.`t` x, `u v` w, `z`"},
		{mysql{}, "SELECT (SELECT 1 FROM DUAL), SUBSTRING(a FROM b), 'FROM s' FROM ((t, u) LEFT JOIN (SELECT * FROM v) AS x USING (a, b)) -- FROM c", "`t`, `u`, `v`"},
		{mysql{}, "SELECT * FROM t USE INDEX FOR ORDER BY (i, j), u, JSON_TABLE(u.j, '$' COLUMNS (n INT PATH '$')) j, LATERAL (TABLE v) l", "`t`, `u`, `v`"},
		{mysql{}, "SELECT * FROM (WITH RECURSIVE c (n, m) AS (SELECT * FROM t), d AS (SELECT 1) SELECT * FROM c, D, e.c) w", "`t`, `e`.`c`"},
		{mysql{}, "SELECT a FROM t GROUP BY a WITH ROLLUP UNION ALL SELECT a FROM u", "`t`, `u`"},
		{sqlServer{}, "SELECT * FROM db..[t]]] a WITH (INDEX(i)) CROSS APPLY f(a.x) JOIN #u ON b IS DISTINCT FROM c", "[db]..[t]]] a, [#u]"},
		{mysql{}, ") FROM . SELECT FROM", ""},
		{mysql{}, "SELECT * FROM t .", "`t`."},
	} {
		var found []string
		for _, m := range mentions(c.dialect, tokensOf(c.dialect.syntax(), c.query)) {
			if !m.isWith {
				found = append(found, strings.TrimSpace(m.String()+" "+m.alias))
			}
		}
		if got := strings.Join(found, ", "); got != c.want {
			t.Errorf("%s: %s; want %s", c.query, got, c.want)
		}
	}
}
