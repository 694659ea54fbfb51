package read

import (
	"embed"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

//go:embed c
var cSources embed.FS

// inC is a peer that a small C program plays, in a process of its own. It is left
// out where there is no compiler or library (Debian's libmariadb-dev and freetds-dev).
func inC(name, source, library string, kinds terms) client {
	return client{name, harness.Peer, func(t target) (reader, error) {
		host, port, err := net.SplitHostPort(t.address)
		if err != nil {
			return nil, fmt.Errorf("%w of a live run", harness.ErrUnavailable)
		}
		dir, err := t.run.TempDir()
		if err != nil {
			return nil, err
		}
		if err := os.CopyFS(dir, cSources); err != nil {
			return nil, err
		}
		program := filepath.Join(dir, "peer")
		if output, err := exec.Command("cc", "-O2", "-o", program, filepath.Join(dir, "c", source), library).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w, as it does not compile: %w: %.200s", harness.ErrUnavailable, err, output)
		}
		requests, answers, err := t.run.Converse(exec.Command(program, host, port, databases.User, databases.Password, t.query, string(kinds)))
		return func() (t tally, err error) {
			if _, err = fmt.Fprintln(requests); err == nil {
				_, err = fmt.Fscanln(answers, &t.rows, &t.sum, &t.elsewhere)
			}
			return t, err
		}, err
	}}
}
