// Package testenv finds what tests need from the machine. A test that lacks
// something is skipped, saying why, unless MILLRACE_REQUIRE_ALL is set, as it
// is in CI: then it fails. [Allocs] and [FreeAddr] keep the rest of the machine
// from disturbing a test.
//
// MariaDB and PgBouncer are found on $PATH or in /usr/sbin, and PostgreSQL there or where
// Debian puts it. These variables give the rest:
//
//	MILLRACE_MYSQLD        MySQL's mysqld programs, separated like $PATH
//	MILLRACE_POSTGRES      more postgres programs, likewise; root runs them as nobody
//	MILLRACE_MSSQL_DSN     a SQL Server; without it those tests skip even in CI
//	MILLRACE_TDS_CAPTURES  the folder of real servers' captures, which are not in this repository
//	MILLRACE_PYTHON        a Python that has the packages that .ci/run lists
//	MILLRACE_SPARK_PYTHON  a Python that has pyspark 3.5; without it that test always skips
//	MILLRACE_JARS          a folder with the JDBC drivers that .ci/run lists; java must be on $PATH
//
// conda-forge has mysql=5.7 and mysql-server=8.0 beside the versions that CI installs.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

// Missing ends a test that cannot run on this machine.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("MILLRACE_REQUIRE_ALL") != "" {
		t.Fatalf("MILLRACE_REQUIRE_ALL is set, but "+format, args...)
	}
	t.Skipf(format, args...)
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, filepath.Join("/usr/sbin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, "%s is not installed", name)
	return ""
}

// Variable returns the value of an environment variable that a test depends on.
func Variable(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, "%s is not set", name)
	}
	return value
}

// WriteFile puts data in a file that lasts as long as the test, and returns its path.
func WriteFile(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testkit.Check(t, os.WriteFile(path, data, 0o600))
	return path
}

// RunPython runs a script with the interpreter that has the tests' libraries, and returns what it printed.
func RunPython(t testing.TB, script string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), Variable(t, "MILLRACE_PYTHON"), append([]string{script}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}
