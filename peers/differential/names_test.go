package differential

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

const (
	theirMySQL, ourMySQL = "github.com/go-sql-driver/mysql", "github.com/millrace/millrace/mysql"
	theirMSSQL, ourMSSQL = "github.com/microsoft/go-mssqldb", "github.com/millrace/millrace/mssql"
)

// migrate is the whole of the change that a program makes.
var migrate = strings.NewReplacer(theirMySQL, ourMySQL, theirMSSQL, ourMSSQL).Replace

// packages says, for each of the incumbents' packages, which names we lack or declare
// otherwise, and by which words which page says so.
var packages = []struct {
	path, page string
	absent     map[string]string
}{
	{theirMySQL, "migrating-mysql.md", nil},
	{theirMSSQL, "migrating-mssql.md", map[string]string{
		`\w+KeyProvider|ColumnEncryption\w+|KeyEncryptionAlgorithm|Connector.RegisterCekProvider`: "Always Encrypted",
		`Rowsq?`:                 "`Rows` and `Rowsq`",
		`Conn.(Commit|Rollback)`: "`Conn.Commit` and `Conn.Rollback`",
		`Mssql(Bulk|BulkOptions|Conn|Driver|Result|Rows|Stmt)`: "`Mssql…` aliases",
		`MssqlProtocolDialer`: "`MssqlProtocolDialer`",
		`DataValue|IsSkipField|ErrorWrongTyping|RWCBuffer|FedAuthLibrary\w+`: "`DataValue`, `IsSkipField`, `ErrorWrongTyping`, `RWCBuffer`, `FedAuthLibrary…`",
	}},
	{theirMSSQL + "/msdsn", "migrating-mssql.md", map[string]string{`Protocol(Dialer|Parser)s?|BrowserData`: "`msdsn.ProtocolDialer`, `ProtocolParser`"}},
	{theirMSSQL + "/batch", "migrating-mssql.md", nil},
}

// compiled imports both sides' packages as the compiler has built them.
func compiled(t *testing.T, files *token.FileSet) types.Importer {
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}")
	for _, p := range packages {
		list.Args = append(list.Args, p.path, migrate(p.path))
	}
	list.Stderr = os.Stderr
	out, err := list.Output()
	testkit.Check(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	return importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
}

func TestAProgramCompilesAfterItsImportsChange(t *testing.T) {
	files := token.NewFileSet()
	config := types.Config{Importer: compiled(t, files), Error: func(err error) { t.Error(err) }}
	for _, name := range []string{"testdata/mysql.go", "testdata/mssql.go"} {
		text, err := os.ReadFile(name)
		testkit.Check(t, err)
		for when, text := range map[string]string{"before": string(text), "after": migrate(string(text))} {
			file, err := parser.ParseFile(files, when+" "+name, text, 0)
			testkit.Check(t, err)
			_, _ = config.Check("program", files, []*ast.File{file}, nil) // Error hears of each
		}
	}
}

// spellType leaves out what a caller cannot depend on: the names of parameters.
func spellType(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return strings.ReplaceAll(migrate(types.TypeString(t, nil)), "interface{}", "any")
	}
	var lists [2][]string
	for i, tuple := range []*types.Tuple{signature.Params(), signature.Results()} {
		for v := range tuple.Variables() {
			lists[i] = append(lists[i], spellType(v.Type()))
		}
	}
	return fmt.Sprint("func", lists, signature.Variadic())
}

// surface spells each exported name, field and method of a package.
func surface(p *types.Package) map[string]string {
	names := map[string]string{}
	for _, name := range p.Scope().Names() {
		switch object := p.Scope().Lookup(name).(type) {
		case *types.Const:
			names[name] = spellType(object.Type()) + " = " + object.Val().String()
		case *types.TypeName:
			addType(names, name, object.Type())
		default:
			names[name] = spellType(object.Type())
		}
	}
	for name := range names {
		if owner, member, ok := strings.Cut(name, "."); !token.IsExported(owner) || ok && !token.IsExported(member) {
			delete(names, name)
		}
	}
	return names
}

func addType(names map[string]string, name string, t types.Type) {
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		names[name] = "struct"
		for field := range underlying.Fields() {
			names[name+"."+field.Name()] = spellType(field.Type())
		}
	case *types.Interface:
		names[name] = fmt.Sprint("interface of ", underlying.NumMethods())
	default:
		names[name] = spellType(underlying)
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		names[name+"."+method.Obj().Name()] = spellType(method.Type())
	}
	for method := range types.NewMethodSet(t).Methods() {
		names[name+"."+method.Obj().Name()] = "on values " + spellType(method.Type())
	}
}

func TestEveryExportedNameIsThereOrDocumented(t *testing.T) {
	imports := compiled(t, token.NewFileSet())
	for _, p := range packages {
		theirs, err := imports.Import(p.path)
		testkit.Check(t, err)
		ours, err := imports.Import(migrate(p.path))
		testkit.Check(t, err)
		have, differing := surface(ours), map[string]string{}
		for name, want := range surface(theirs) {
			if got := have[name]; got != want && got != "on values "+want {
				differing[name] = fmt.Sprintf("%s.%s is %q there and %q here", theirs.Name(), name, want, got)
			}
		}
		for pattern, words := range p.absent {
			before, matches := len(differing), regexp.MustCompile(`^(`+pattern+`)(\.|$)`).MatchString
			maps.DeleteFunc(differing, func(name, _ string) bool { return matches(name) })
			if len(differing) == before {
				t.Errorf("%s: %s no longer differs", p.path, pattern)
			}
			wantOnPage(t, p.page, words)
		}
		for _, name := range slices.Sorted(maps.Keys(differing)) {
			t.Error(differing[name])
		}
	}
}
