package doctest

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

const module = "github.com/millrace/millrace"

// The packages that a snippet may use without importing them.
var (
	ownPackages   = []string{".", "format", "format/files", "frame", "mssql", "mysql", "partition", "server", "transfer"}
	otherPackages = []string{"context", "database/sql", "errors", "fmt", "time"}
)

// predeclared holds the names that a snippet may use without declaring them.
const predeclared = `package snippets

import (
	"context"
	"database/sql"
	"net"
	"os"
	"time"

	"` + module + `/frame"
)

var (
	ctx    context.Context
	db     *sql.DB
	dsn    string
	since  time.Time
	counts map[uint32]int
	file   *os.File

	// Stand-ins for the reader's own code and data.
	fetchToken                 func(context.Context) (string, error)
	scanHits                   func(context.Context) frame.Stream
	secret                     string
	mysqlListener, tdsListener net.Listener
)
`

var leadingImports = regexp.MustCompile(`^(\s*import (\([^)]*\)|.*)\n)*`)

func TestSnippetsCompile(t *testing.T) {
	sources := []string{predeclared}
	for _, p := range readPages(t) {
		if p.name == "docs/migrating.md" {
			t.Logf("skipping %s: its snippets import peers, and peers/orm tests them", p.name)
			continue
		}
		for _, s := range p.snippets {
			source, err := wrap(p.name, s)
			if err != nil {
				t.Error(err)
				continue
			}
			sources = append(sources, source)
		}
	}
	if len(sources) == 1 {
		t.Fatal("found no snippets")
	}
	// The test cache sees what this process reads, not what the compiler does.
	for _, dir := range ownPackages {
		if _, err := os.ReadDir(filepath.Join(root, dir)); err != nil {
			t.Fatal(err)
		}
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-e", "-overlay", overlay(t, sources), "./snippets")
	if output, err := build.CombinedOutput(); err != nil {
		t.Errorf("go build: %v\n%s", err, output)
	}
}

// wrap makes a Go file of a snippet. Errors in it give the page's own lines.
func wrap(pageName string, s snippet) (string, error) {
	imports := leadingImports.FindString(s.code)
	code := fmt.Sprintf("//line %s:%d\n%s//line %[1]s:%[4]d\nfunc _() error { %[5]s",
		pageName, s.line, imports, s.line+strings.Count(imports, "\n"), s.code[len(imports):])
	file, err := parser.ParseFile(token.NewFileSet(), "", "package snippets\n"+code+"}", parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	body := file.Decls[len(file.Decls)-1].(*ast.FuncDecl).Body
	return "package snippets\n" + impliedImports(file) + code + useResults(body) + "return nil\n}\n", nil
}

// impliedImports imports the known packages that a file names but does not import.
func impliedImports(file *ast.File) string {
	missing := map[string]string{}
	for _, importPath := range otherPackages {
		missing[path.Base(importPath)] = importPath
	}
	for _, dir := range ownPackages {
		importPath := path.Join(module, dir)
		missing[path.Base(importPath)] = importPath
	}
	for _, spec := range file.Imports {
		if spec.Name == nil {
			delete(missing, path.Base(strings.Trim(spec.Path.Value, `"`)))
		}
	}
	var imports strings.Builder
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if name, ok := selector.X.(*ast.Ident); ok && missing[name.Name] != "" {
				fmt.Fprintf(&imports, "import %q\n", missing[name.Name])
				delete(missing, name.Name)
			}
		}
	}
	return imports.String()
}

// useResults uses the variables of a snippet's outermost :=, which it may leave to the reader.
func useResults(body *ast.BlockStmt) string {
	var uses strings.Builder
	for _, statement := range body.List {
		if assign, ok := statement.(*ast.AssignStmt); ok && assign.Tok == token.DEFINE {
			for _, left := range assign.Lhs {
				if name, ok := left.(*ast.Ident); ok && name.Name != "_" {
					fmt.Fprintf(&uses, "_ = %s\n", name.Name)
				}
			}
		}
	}
	return uses.String()
}

// overlay returns a file that shows the go tool the sources as package ./snippets.
func overlay(t *testing.T, sources []string) string {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		name = filepath.Join(dir, name)
		testkit.Check(t, os.WriteFile(name, data, 0o600))
		return name
	}
	replace := map[string]string{}
	for i, source := range sources {
		name := fmt.Sprintf("snippet%d.go", i)
		replace[filepath.Join("snippets", name)] = write(name, []byte(source))
	}
	data, err := json.Marshal(map[string]any{"Replace": replace})
	testkit.Check(t, err)
	return write("overlay.json", data)
}
