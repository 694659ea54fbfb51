package replay

import (
	"context"
	"errors"
	"net"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/server"
)

// WarmUps is how often a client must read before its reply is replayed. A first
// request may differ from later ones, and the second is recorded.
const WarmUps = 2

// ServeMySQL answers a query with some rows. Once a client is warm it fails
// rather than encode them again, so that the server never sets the pace unseen.
func ServeMySQL(l net.Listener, query string, rows frame.Stream) error {
	table, err := frame.Collect(rows)
	if err != nil {
		return err
	}
	srv := &server.Server{
		Password: databases.Account,
		Handler: server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			if req.Text != query {
				return nil
			}
			served, _ := req.Session.Data.(int)
			if req.Session.Data = served + 1; served >= WarmUps {
				return errors.New("the request was not replayed, as it differs from the earlier ones or its reply is short")
			}
			return w.Frames(table.Scan())
		}),
	}
	return proxy(l, srv.ServeMySQL)
}
