package main_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/millrace/millrace/internal/testkit/s3test"
)

func TestInterruptedExportsToS3(t *testing.T) {
	b, db := s3test.New(t), gated(t, stall)
	object := b.Path + "/t.csv"
	succeed(t, "export", db.url, "--query", "SELECT 1 AS id", "--out", object)
	interrupt(t, syscall.SIGINT, nil, func() bool { return b.Uploads() > 0 }, "export", db.url, "--query", "SELECT seq FROM seq_1_to_10000000000", "--out", object)
	if b.Uploads() > 0 {
		t.Error("the upload was not aborted")
	}
	succeed(t, "load", db.url, object, "--table", "older", "--create")
	db.expect("SELECT id FROM older", "1")

	folder, id := b.Path+"/v.csv", ""
	interrupt(t, syscall.SIGTERM, nil, func() bool { id = db.text(stalled); return id != "" }, exportGated(db, folder)...)
	_, _ = db.Exec("KILL " + id) // unless the server has noticed already
	db.exec("UPDATE gate SET closed = 0")
	fail(t, 4, "under way or has failed", "load", db.url, folder, "--table", "back", "--create")
	if o := succeed(t, exportGated(db, folder, "--resume")...); !mentions(o.stderr, "Resuming after 3 of 4 parts") {
		t.Error(o.stderr)
	}
	succeed(t, "load", db.url, folder, "--table", "back", "--create")

	if o := fail(t, 2, "s3://bucket/key", "export", db.url, "--table", "back", "--out", "s3://id:"+s3test.Secret+"@b/t.csv"); strings.Contains(o.stderr, s3test.Secret) {
		t.Error(o.stderr)
	}
}
