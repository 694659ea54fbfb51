package installtest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func run(t *testing.T, dir string, words ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", words, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func write(t *testing.T, path, content string) {
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Check(t, os.WriteFile(path, []byte(content), 0o600))
}

// publish commits the drivers and their aliases, as they stand, to a repository, and has the go
// command find the module there. Other modules come from this machine's cache, and nothing from a network.
func publish(t *testing.T) {
	repository, tree := t.TempDir(), os.DirFS(root)
	for _, top := range []string{"go.mod", "alias", "frame", "internal", "mssql", "mysql"} {
		testkit.Check(t, fs.WalkDir(tree, top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && (entry.Name() == "testdata" || entry.Name() == "testkit") {
				return fs.SkipDir
			} else if err == nil && !entry.IsDir() && !strings.HasSuffix(path, "_test.go") {
				write(t, filepath.Join(repository, path), string(testkit.Must(fs.ReadFile(tree, path))))
			}
			return err
		}))
	}
	cache, toolchain := run(t, root, "go", "env", "GOMODCACHE"), filepath.Join(run(t, root, "go", "env", "GOROOT"), "bin")
	settings := filepath.Join(t.TempDir(), "gitconfig")
	write(t, settings, "[user]\nname = test\nemail = test@example.com\n[url \"file://"+repository+"\"]\ninsteadOf = https://"+module+"\n")
	const when = "2026-01-01T00:00:00Z" // the same sources give the same version, and so are compiled once
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": settings, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "file", "GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when,
		"GOPROXY": "file://" + cache + "/cache/download", "GONOPROXY": module, "GOSUMDB": "off", "GOMODCACHE": t.TempDir(),
		"GOFLAGS": "-modcacherw -trimpath", "GOWORK": "off", "GOTOOLCHAIN": "local", "PATH": toolchain + ":" + os.Getenv("PATH"),
	} {
		t.Setenv(name, value)
	}
	run(t, repository, "git", "init", "-q")
	run(t, repository, "git", "add", ".")
	run(t, repository, "git", "commit", "-qm", "Publish")
}

// library is a dependency that knows nothing of millrace.
const library = `package library

import (
	"database/sql"
	"fmt"

	"github.com/go-sql-driver/mysql"
	mssql "github.com/OWNER/go-mssqldb"
	"github.com/OWNER/go-mssqldb/batch"
	"github.com/OWNER/go-mssqldb/msdsn"
)

func Describe() string {
	config, _ := msdsn.Parse("sqlserver://db")
	return fmt.Sprintf("%v %T %T %v %v", sql.Drivers(), mysql.MySQLError{}, mssql.Error{}, config.Host, len(batch.Split("a\nGO\nb", "GO")))
}
`

func TestReplaceMovesADependencyOver(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil || runtime.GOOS == "windows" {
		testenv.Missing(t, "this test needs git, and a Unix")
	}
	run(t, root, "go", "list", "-deps", "./mysql", "./mssql") // which puts their modules in the cache
	publish(t)
	for _, owner := range []string{"microsoft", "denisenkom"} {
		app, mssqldb := t.TempDir(), "github.com/"+owner+"/go-mssqldb"
		write(t, app+"/library/go.mod", "module library\ngo 1.21\nrequire github.com/go-sql-driver/mysql v1.8.1\nrequire "+mssqldb+" v0.12.3\n")
		write(t, app+"/library/library.go", strings.ReplaceAll(library, "OWNER", owner))
		write(t, app+"/go.mod", "module app\ngo 1.26.0\nrequire library v0.0.0\nreplace library => ./library\n")
		write(t, app+"/main.go", "package main\nimport (\"fmt\"; \"library\")\nfunc main() { fmt.Print(library.Describe()) }\n")
		run(t, app, "go", "mod", "edit", "-replace", "github.com/go-sql-driver/mysql="+module+"/alias/mysql@latest", "-replace", mssqldb+"="+module+"/alias/mssql@latest")
		// Unlike go mod tidy, this fetches nothing for other systems or for others' tests.
		got := run(t, app, "go", "run", "-mod=mod", ".")
		testkit.Equal(t, got, "[millrace-mssql millrace-mysql mssql mysql sqlserver] mysql.MySQLError mssql.Error db 2", owner)
	}
}
