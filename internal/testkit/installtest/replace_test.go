package installtest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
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
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": settings, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "file",
		"GOPROXY": "file://" + cache + "/cache/download", "GONOPROXY": module, "GOSUMDB": "off", "GOMODCACHE": t.TempDir(),
		"GOFLAGS": "-modcacherw", "GOWORK": "off", "GOTOOLCHAIN": "local", "PATH": toolchain + ":" + os.Getenv("PATH"),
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
	_ "github.com/go-sql-driver/mysql"
	_ "github.com/OWNER/go-mssqldb"
	_ "github.com/OWNER/go-mssqldb/batch"
	_ "github.com/OWNER/go-mssqldb/msdsn"
)
`

// What the packages then do is tested in peers/orm, which spares compiling them anew here.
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
		write(t, app+"/main.go", "package main\nimport _ \"library\"\nfunc main() {}\n")
		run(t, app, "go", "mod", "edit", "-replace", "github.com/go-sql-driver/mysql="+module+"/alias/mysql@latest", "-replace", mssqldb+"="+module+"/alias/mssql@latest")
		// Unlike go mod tidy, this fetches nothing for other systems or for others' tests.
		linked := strings.Fields(run(t, app, "go", "list", "-mod=mod", "-deps", "-f", "{{.ImportPath}}", "."))
		for _, want := range []string{"mysql/dropin", "mssql/dropin", "mssql/batch"} {
			if !slices.Contains(linked, module+"/"+want) {
				t.Errorf("with %s, the program lacks %s: %v", mssqldb, want, linked)
			}
		}
	}
}
