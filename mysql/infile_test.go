package mysql_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

type closingReader struct {
	io.Reader
	closed *int
}

func (r closingReader) Close() error { *r.closed++; return nil }

func TestLoadDataSendsOnlyWhatIsAllowed(t *testing.T) {
	eachDB(t, "multiStatements=true", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (v INT)")
		path := filepath.Join(t.TempDir(), "it's.tsv")
		testkit.Check(t, os.WriteFile(path, []byte("1\n2\n"), 0o600))
		loadFile := "load data local infile /* this */ '" + strings.NewReplacer("'", "''", `\`, `\\`).Replace(path) + "' INTO TABLE t"
		testkit.WantText(t, testkit.ErrorOf(db.Exec(loadFile)), "not registered", "RegisterLocalFile")
		mysql.RegisterLocalFile(path)
		expect(t, db, "3", loadFile+"; SELECT SUM(v) FROM t")
		mysql.DeregisterLocalFile(path)
		testkit.WantText(t, testkit.ErrorOf(db.Exec(loadFile)), "not registered")

		anyFile := s.Open(t, "allowAllFiles=true", "compress=true")
		exec(t, anyFile, "CREATE TABLE t (v INT)")
		testkit.Equal(t, testkit.Must(exec(t, anyFile, loadFile).RowsAffected()), 2, "rows")

		loadReader := `LOAD DATA LOCAL INFILE "Reader::` + s.Addr + `" INTO TABLE t`
		testkit.WantText(t, testkit.ErrorOf(db.Exec(loadReader)), "RegisterReaderHandler")
		closed, lines := 0, strings.Repeat("        1\n", 20000)
		mysql.RegisterReaderHandler(s.Addr, func() io.Reader { return closingReader{strings.NewReader(lines), &closed} })
		defer mysql.DeregisterReaderHandler(s.Addr)
		testkit.Equal(t, testkit.Must(exec(t, db, loadReader).RowsAffected()), 20000, "rows")
		testkit.Equal(t, testkit.Must(exec(t, anyFile, loadReader).RowsAffected()), 20000, "rows under compression")
		testkit.Equal(t, closed, 2, "times closed")

		broken := errors.New("the disk broke")
		mysql.RegisterReaderHandler(s.Addr, func() io.Reader { return io.MultiReader(strings.NewReader(lines), iotest.ErrReader(broken)) })
		testkit.WantIs(t, testkit.ErrorOf(db.Exec(loadReader)), broken)
		half := io.MultiReader(strings.NewReader(lines), iotest.ErrReader(driver.ErrBadConn))
		calls := 0
		mysql.RegisterReaderHandler(s.Addr, func() io.Reader { calls++; return half })
		testkit.WantIs(t, testkit.ErrorOf(db.Exec(loadReader)), mysql.ErrInvalidConn)
		testkit.Equal(t, calls, 1, "attempts")
		expect(t, db, "20002", "SELECT COUNT(*) FROM t FOR UPDATE")
	})
}
