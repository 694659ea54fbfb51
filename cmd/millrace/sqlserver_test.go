package main_test

import (
	"context"
	"errors"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/server"
)

// A standIn is as much of SQL Server as a copy uses, with one table. It has no catalogue.
type standIn struct {
	url string

	mu        sync.Mutex
	created   string // the statement
	rows      *frame.Frame
	committed int
	refused   string // part of the statements that meet a lock
}

func startStandIn(t *testing.T) *standIn {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &standIn{url: "sqlserver://app:secret@" + l.Addr().String()}
	srv := &server.Server{Handler: s, Describe: s.describe, Password: func(string) (string, bool) { return "secret", true }}
	go func() { _ = srv.ServeTDS(l) }()
	t.Cleanup(func() { _ = srv.Close() })
	return s
}

var errNoTable = &server.Error{Number: 208, Message: "Invalid object name."}

func (s *standIn) describe(context.Context, *server.Request) ([]frame.Field, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows == nil {
		return nil, errNoTable
	}
	return s.rows.Fields(), nil
}

func (s *standIn) Serve(_ context.Context, req *server.Request, w *server.Reply) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case req.Kind == server.Begin:
	case s.refused != "" && strings.Contains(req.Text, s.refused):
		return &server.Error{Number: 1222, Message: "Lock request time out period exceeded."}
	case strings.HasPrefix(req.Text, "CREATE TABLE"):
		return s.create(req.Text)
	case s.rows == nil:
		return errNoTable
	case req.Kind == server.Commit:
		s.committed = s.rows.Len()
	case req.Kind == server.Rollback:
		s.rows.Truncate(s.committed)
	case req.Kind == server.Load:
		for f, err := range req.Rows {
			if err != nil {
				return err
			}
			s.rows.AppendRange(f, 0, f.Len())
		}
	case strings.HasPrefix(req.Text, "DROP TABLE"):
		s.rows, s.committed = nil, 0
	case strings.HasPrefix(req.Text, "SELECT * FROM ["):
		return w.Frame(s.rows)
	default:
		return errors.New("the stand-in does not know this statement")
	}
	return nil
}

var declaration = regexp.MustCompile(`(?m)^  \[(\w+)\] (\S+(?: \d+\))?)( NOT)? NULL`)

func (s *standIn) create(statement string) error {
	var fields []frame.Field
	for _, match := range declaration.FindAllStringSubmatch(statement, -1) {
		info, err := tdstype.ParseType(match[2], tdstype.Latin1)
		if err != nil {
			return err
		}
		fields = append(fields, frame.Field{Name: match[1], Type: info.FrameType(), NotNull: match[3] != ""})
	}
	s.created, s.rows = statement, frame.New(fields...)
	return nil
}

func (s *standIn) statement() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.created
}

func TestCatalogueThatCannotBeListedIsAFailure(t *testing.T) {
	t.Parallel()
	s, db := startStandIn(t), mariaDB(t)
	refuse := func(view string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.rows, s.refused = frame.New(frame.Field{Name: "id", Type: frame.Type{Kind: frame.Int32}}), view
	}
	refuse("sys.columns")
	fail(t, 1, "listing the columns of [t]...Lock request", "export", s.url, "--table", "t", "--out", "-")
	refuse("sys.indexes")
	fail(t, 1, "listing the indexes of [t]...Lock request", "copy", s.url, db.url, "--table", "t", "--create")
	db.expect("SHOW TABLES", "")
}
