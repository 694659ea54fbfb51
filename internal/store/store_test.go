package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/s3test"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func TestObjectIsWholeOrUntouched(t *testing.T) {
	b := s3test.New(t)
	path, data := Join(b.Path, "a b+%", "é=1"), make([]byte, 2*partSize(0)+1)
	rand.Read(data)
	for _, size := range []int{0, partSize(0), len(data)} {
		testkit.Check(t, WriteFile(t.Context(), path, data[:size]))
		for _, failure := range []error{errors.New("failed"), nil} {
			ctx, cancel := context.WithCancel(t.Context())
			err := Write(ctx, path, func(w io.Writer) error {
				_, err := w.Write(data[1 : partSize(0)+2])
				if testkit.Check(t, err); failure == nil {
					cancel()
				}
				return failure
			})
			if cancel(); err == nil || b.Uploads() > 0 {
				t.Errorf("got %v, and %d uploads stay", err, b.Uploads())
			}
		}
		if got, err := ReadFile(t.Context(), path); err != nil || !bytes.Equal(got, data[:size]) {
			t.Errorf("read %d of %d bytes: %v", len(got), size, err)
		}
	}

	file, err := Open(t.Context(), path, nil)
	testkit.Check(t, err)
	defer file.Close()
	for _, c := range [][2]int{{len(data) - 8, 8}, {5, 100}, {blockSize - 9, 3 * blockSize}, {len(data) - 3, 10}} {
		got, want := make([]byte, c[1]), data[c[0]:min(c[0]+c[1], len(data))]
		if n, err := file.ReadAt(got, int64(c[0])); !bytes.Equal(got[:n], want) || (err == nil) != (n == len(got)) {
			t.Errorf("%d bytes at %d: got %d, %v", c[1], c[0], n, err)
		}
	}

	// The first reply breaks off.
	seen, _ := file.(*download)
	b.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			return false
		}
		w.Header().Set("ETag", `"`+seen.seen.etag+`"`)
		w.Header().Set("Last-Modified", seen.seen.modified.Format(http.TimeFormat))
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(data[:1000])
		return true
	})
	if got, err := io.ReadAll(file); err != nil || !bytes.Equal(got, data) {
		t.Errorf("after a break, read %d bytes: %v", len(got), err)
	}

	testkit.Check(t, WriteFile(t.Context(), path, data[1:]))
	if _, err := file.ReadAt(make([]byte, 1), int64(partSize(0))); err == nil || !strings.Contains(err.Error(), "replaced") {
		t.Errorf("reading a changed object gave %v", err)
	}
}

func TestUploadCancelledAsItStartsIsAborted(t *testing.T) {
	b := s3test.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var aborts atomic.Int32
	b.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("uploads") {
			cancel()
		} else if r.Method == http.MethodDelete {
			aborts.Add(1)
		}
		return false
	})
	err := WriteFile(ctx, Join(b.Path, "t"), make([]byte, partSize(0)+1))
	if !errors.Is(err, context.Canceled) || aborts.Load() != 1 || b.Uploads() > 0 {
		t.Errorf("got %v after %d aborts, and %d uploads stay", err, aborts.Load(), b.Uploads())
	}
}

func TestPartsReachWhatIsPromised(t *testing.T) {
	var size int64
	for sent := range mostParts {
		size += int64(partSize(sent))
	}
	if size>>30 < 280 {
		t.Errorf("%d GiB", size>>30)
	}
}

func TestCredentialsAndTheirErrors(t *testing.T) {
	const noKeys = "AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY= "
	shared := " AWS_SHARED_CREDENTIALS_FILE=" + testenv.WriteFile(t, "credentials", []byte(
		"[work]\naws_access_key_id = worker\naws_secret_access_key = "+s3test.Secret+"\n[role]\nrole_arn = arn\n"))
	for variables, want := range map[string]string{
		"AWS_SESSION_TOKEN=token":                        "Credential=s3test/ token",
		"AWS_REGION= AWS_DEFAULT_REGION=eu-west-3":       "/eu-west-3/",
		noKeys + "AWS_PROFILE=work" + shared:             "Credential=worker/",
		noKeys + "AWS_PROFILE=role" + shared:             "export-credentials",
		noKeys + "AWS_PROFILE=other" + shared:            "no profile",
		noKeys:                                           "no AWS credentials",
		"AWS_ACCESS_KEY_ID=":                             "both",
		"AWS_ENDPOINT_URL_S3=//a:" + s3test.Secret + "@": "must look like",
		"AWS_CONFIG_FILE=" + testenv.WriteFile(t, "config", []byte(s3test.Secret+"\n")): "has a line",
	} {
		t.Run(want, func(t *testing.T) {
			b, got := s3test.New(t), ""
			for variable := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			b.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
				got = r.Header.Get("Authorization") + r.Header.Get("X-Amz-Security-Token")
				return false
			})
			_, err := ReadDir(t.Context(), b.Path)
			if b.Intercept(nil); err != nil {
				got = err.Error()
			}
			for word := range strings.FieldsSeq(want) {
				if !strings.Contains(got, word) || strings.Contains(got, s3test.Secret) {
					t.Errorf("got %q", got)
				}
			}
		})
	}
}
