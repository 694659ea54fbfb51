// Package s3test gives tests a bucket in moto, which runs on loopback.
package s3test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/daemon"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// Secret is the key that tests sign with.
const Secret = "s3test-secret"

var installed = sync.OnceValue(func() error {
	return exec.Command(os.Getenv("MILLRACE_PYTHON"), "-c", "import importlib.util as u; assert u.find_spec('moto') and u.find_spec('flask')").Run()
})

var moto = sync.OnceValues(func() (*url.URL, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address, _ := l.Addr().(*net.TCPAddr)
	_ = l.Close()
	p, err := daemon.New("moto")
	if err != nil {
		return nil, err
	}
	p.Command = []string{os.Getenv("MILLRACE_PYTHON"), "-m", "moto.server", "-H", "127.0.0.1", "-p", strconv.Itoa(address.Port)}
	return &url.URL{Scheme: "http", Host: address.String()}, p.Start(func() bool {
		conn, err := net.Dial("tcp", address.String())
		return err == nil && conn.Close() == nil
	})
})

// A Bucket is a fresh one.
type Bucket struct {
	Path string // s3://name
	t    *testing.T
	url  string

	mu        sync.Mutex
	intercept func(http.ResponseWriter, *http.Request) bool
}

// New makes a bucket, and points AWS's variables at it and away from everything else.
func New(t *testing.T) *Bucket {
	t.Helper()
	if testenv.Variable(t, "MILLRACE_PYTHON"); installed() != nil {
		testenv.Missing(t, "moto[server] is not installed")
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "s3test", "AWS_SECRET_ACCESS_KEY": Secret, "AWS_REGION": "us-east-1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
	} {
		t.Setenv(name, value)
	}
	server, err := moto()
	testkit.Check(t, err)
	name := "test-" + strings.ToLower(rand.Text())
	b := &Bucket{Path: "s3://" + name, t: t, url: fmt.Sprintf("%s/%s", server, name)}
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		answered := b.intercept != nil && b.intercept(w, r)
		if b.mu.Unlock(); !answered {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	t.Setenv("AWS_ENDPOINT_URL", front.URL)
	b.ask(http.MethodPut, "")
	return b
}

// Intercept shows f one request at a time, before moto has it. F reports whether it has answered.
func (b *Bucket) Intercept(f func(http.ResponseWriter, *http.Request) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.intercept = f
}

// Uploads counts the multipart uploads that were neither completed nor aborted.
func (b *Bucket) Uploads() int { return strings.Count(b.ask(http.MethodGet, "?uploads"), "<UploadId>") }

func (b *Bucket) ask(method, query string) string {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.url+query, nil)
	testkit.Check(b.t, err)
	reply, err := http.DefaultClient.Do(request)
	testkit.Check(b.t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		b.t.Fatalf("moto: %s, %v: %s", reply.Status, err, text)
	}
	return string(text)
}
