package faults

import (
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func startTDSSite(t *testing.T) *Site {
	site, stop, err := NewTDSSite()
	testkit.Check(t, err)
	t.Cleanup(func() { _ = stop() })
	return site
}

func startMySQLSite(t *testing.T, name, dsn string) *Site {
	site, err := NewMySQLSite(t.Context(), name, dsn)
	testkit.Check(t, err)
	return site
}

func soakBriefly(t *testing.T, site *Site) {
	report, err := Soak(t.Context(), site, 3*time.Second)
	if err != nil || report.Acknowledged == 0 || report.Failures == 0 || report.Killed == 0 {
		t.Fatalf("%+v, %v", report, err)
	}
}

func TestShortSoak(t *testing.T) {
	t.Run("tds", func(t *testing.T) { soakBriefly(t, startTDSSite(t)) })
	for name, flags := range map[string][]string{"mariadb": nil, "mariadb-hostile": mysqltest.HostileFlags} {
		t.Run(name, func(t *testing.T) {
			s := mysqltest.StartMariaDB(t, flags...)
			site := startMySQLSite(t, name, s.PlainDSN(t))
			site.Restart = func() error {
				s.Kill()
				return s.Restart()
			}
			soakBriefly(t, site)
		})
	}
}
