package mssql_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
)

func TestALimitAdmitsItsSizeAndNamesItsKeyBeyond(t *testing.T) {
	value := strings.Repeat("x", 100)
	result := tdsmock.Columns("a varchar(200)", "b varchar(max)").Result(value, value)
	for options, key := range map[string]string{
		"&max+value+size=100&max+row+size=200&max+columns=2": "",

		"&max+value+size=99": "max value size",
		"&max+row+size=199":  "max row size",
		"&max+columns=1":     "max columns",
	} {
		db := openMock(t, options, func(s *session, _ message) { s.Reply(result, done) })
		_, readErr := tryReadAll(db, "a b")
		_, skipErr := db.Exec("a b")
		for _, err := range []error{readErr, skipErr} {
			if key == "" {
				testkit.Check(t, err)
			} else {
				testkit.WantText(t, err, `raise "`+key+`"`)
			}
		}
	}
}
