package differential

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

func TestAliasesHaveEveryNameThatBothDriversHave(t *testing.T) {
	imports := compiled(t, token.NewFileSet())
	for _, p := range packages {
		theirs, ours := testkit.Must(imports.Import(p.path)), testkit.Must(imports.Import(migrate(p.path)))
		_, folder, _ := strings.Cut(ours.Path(), "millrace/")
		source := testkit.Must(os.ReadFile(path.Join("../../alias", folder, ours.Name()+".go")))
		aliased := map[string]bool{}
		ast.Inspect(testkit.Must(parser.ParseFile(token.NewFileSet(), "", source, 0)), func(n ast.Node) bool {
			if selector, ok := n.(*ast.SelectorExpr); ok {
				aliased[selector.Sel.Name] = true
			}
			return true
		})
		for _, name := range theirs.Scope().Names() {
			if token.IsExported(name) && ours.Scope().Lookup(name) != nil && !aliased[name] {
				t.Errorf("alias/%s lacks %s", folder, name)
			}
		}
	}
}
