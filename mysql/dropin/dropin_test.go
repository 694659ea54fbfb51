package dropin_test

import (
	"database/sql"
	"testing"

	"github.com/millrace/millrace/mysql"
	_ "github.com/millrace/millrace/mysql/dropin"
)

func TestTakesTheUsualName(t *testing.T) {
	db, err := sql.Open("mysql", "/")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, ours := db.Driver().(*mysql.MySQLDriver); !ours {
		t.Errorf("the driver is %T", db.Driver())
	}
}
