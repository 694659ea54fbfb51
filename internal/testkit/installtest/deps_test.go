package installtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module, root = "github.com/millrace/millrace", "../../.."

func TestOneDriverNeedsNeitherArrowNorTheOther(t *testing.T) {
	for _, c := range []struct {
		driver  string
		without string // the other driver's packages, and those that no driver needs
		modules []string
	}{
		{"mysql", "mssql|internal/mssql", []string{"filippo.io/edwards25519", "github.com/klauspost/compress", "golang.org/x/sys"}},
		{"mssql", "mysql|internal/mysql", []string{
			"github.com/Azure/go-ntlmssp", "github.com/alexbrainman/sspi", "github.com/golang-sql/civil", "github.com/golang-sql/sqlexp",
			"golang.org/x/sys", "golang.org/x/text",
		}},
	} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}} {{$.ImportPath}}{{end}}", ".", "./"+c.driver)
		list.Dir, list.Stderr = root, os.Stderr
		output, err := list.Output()
		if err != nil || !strings.Contains(string(output), module+"/"+c.driver+"\n") {
			t.Fatalf("go list: %v\n%s", err, output)
		}
		unwanted := regexp.MustCompile("^/(format|server|" + c.without + ")")
		for line := range strings.Lines(string(output)) {
			from, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			folder, isOurs := strings.CutPrefix(name, module)
			if isOurs && unwanted.MatchString(folder) || !isOurs && !slices.Contains(c.modules, from) {
				t.Errorf("a program that imports the root package and %s needs %s", c.driver, name)
			}
			// The test cache sees what this process reads, not what the go command does.
			if isOurs {
				if _, err := os.ReadDir(filepath.Join(root, folder)); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}
