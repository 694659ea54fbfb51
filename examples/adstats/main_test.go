package main

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func TestEveryMethodAgreesWithTheServer(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		o := options{dsn: s.DSN(t), method: "structs", create: 20000}
		if err := run(t.Context(), o, nil); err != nil {
			t.Fatal(err)
		}
		if _, err := mysqltest.Open(t, o.dsn).Exec("UPDATE hits SET siteID = 4294967295 WHERE id > 19990"); err != nil {
			t.Fatal(err)
		}
		o.create, o.verify, o.day = 0, true, time.Unix(workload.HitsDay, 0).Add(12*time.Hour)
		for o.method = range methods {
			var out strings.Builder
			if err := run(t.Context(), o, &out); err != nil || !strings.HasPrefix(out.String(), "10000 hits") || !strings.Contains(out.String(), "4294967295, with 10") {
				t.Errorf("%s: error %v after\n%s", o.method, err, &out)
			}
		}
	})
}
