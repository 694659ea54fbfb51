package faults

import (
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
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

func startPostgresSite(t *testing.T, s *pgtest.Server) *Site {
	site, err := NewPostgresSite(t.Context(), s.Name, s.DSN(t, "sslmode=disable"))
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
	t.Run("postgres", func(t *testing.T) {
		s := pgtest.Start(t).WithHostileDefaults()
		site := startPostgresSite(t, s)
		site.Restart = s.Restart
		soakBriefly(t, site)
	})
	t.Run("pgbouncer", func(t *testing.T) {
		s := pgtest.StartPooler(t)
		site := startPostgresSite(t, s)
		site.Restart, site.MayCrash = s.Restart, true // 1.18 does, under many cancel requests
		soakBriefly(t, site)
	})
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
