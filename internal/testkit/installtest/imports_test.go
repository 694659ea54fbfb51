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

// list runs go list, and returns the words of each line.
func list(t *testing.T, args ...string) (lines [][]string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = root, os.Stderr
	output, err := cmd.Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list: %v\n%s", err, output)
	}
	for line := range strings.Lines(string(output)) {
		words := strings.Fields(line)
		lines = append(lines, words)
		// The test cache sees what this process reads, not what the go command does.
		if folder, isOurs := folderOf(words[0]); isOurs {
			if _, err := os.ReadDir(filepath.Join(root, folder)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return lines
}

// folderOf returns the folder of one of our packages, with a slash at each end.
func folderOf(name string) (folder string, isOurs bool) {
	return strings.CutPrefix(name+"/", module)
}

// A layer's packages may import each other, and those of the layers that it names.
type layer struct{ name, folders, imports string }

var layers = []layer{
	{"values", `/(frame|internal/(calendar|text|lines|peek|slots|convert|sqltext))/`, ""},
	{"netio", `/internal/netio/`, ""},
	{"ctxio", `/internal/ctxio/`, ""},
	{"store", `/internal/(store|atomicfile)/`, "ctxio"},
	{"driverkit", `/internal/driverkit/`, "values"},
	{"mysql codec", `/internal/mysql/.*`, "values, netio"},
	{"mssql codec", `/internal/mssql/.*`, "values, netio"},
	{"postgres codec", `/internal/postgres/.*`, "values"},
	{"postgres", `/postgres/.*`, "postgres codec, driverkit, values, netio"},
	{"mysql", `/mysql/.*`, "mysql codec, driverkit, values, netio"},
	{"mssql", `/mssql/.*`, "mssql codec, driverkit, values, netio"},
	{"server", `/server/.*`, "mysql codec, mssql codec, values, netio"},
	{"root", `/`, "driverkit, values"},
	{"dialect", `/internal/dialect/`, "root, driverkit, ctxio, values"},
	{"format", `/(format/.*|internal/columns/)`, "values"},
	{"partition", `/partition/`, "dialect, root, values"},
	{"transfer", `/transfer/.*`, "partition, format, dialect, root, driverkit, store, ctxio, values"},
	{"examples", `/examples/.*`, "transfer, partition, format, root, server, mysql, mssql, values"},
	{"command", `/cmd/.*`, "examples, transfer, partition, format, dialect, root, server, mysql, mssql, postgres, store, ctxio, values"},
	{"testkit", `/internal/testkit/.*`, "examples, root, server, mysql, mssql, postgres, mysql codec, mssql codec, values"},
}

func layerOf(t *testing.T, folder string) layer {
	t.Helper()
	for _, l := range layers {
		if regexp.MustCompile("^" + l.folders + "$").MatchString(folder) {
			return l
		}
	}
	t.Fatalf("%s belongs to no layer", folder)
	return layer{}
}

func TestImportsRunOneWay(t *testing.T) {
	for _, line := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		folder, _ := folderOf(line[0])
		from := layerOf(t, folder)
		for _, name := range line[1:] {
			imported, isOurs := folderOf(name)
			if !isOurs {
				continue
			}
			if to := layerOf(t, imported); to != from && !slices.Contains(strings.Split(from.imports, ", "), to.name) {
				t.Errorf("%s imports %s, but the layer %q may not use %q", folder, imported, from.name, to.name)
			}
			if from.name == "examples" && strings.Contains(imported, "/internal/") {
				t.Errorf("%s imports %s, which a copy of it could not", folder, imported)
			}
		}
	}
}

func TestOneDriverNeedsNeitherArrowNorTheOther(t *testing.T) {
	for _, c := range []struct {
		driver, other string
		modules       []string
	}{
		{"postgres", "mysql|mssql", []string{"github.com/jackc/pgx/v5", "github.com/jackc/pgpassfile", "github.com/jackc/pgservicefile", "golang.org/x/sync", "golang.org/x/text"}},
		{"mysql", "mssql|postgres", []string{"filippo.io/edwards25519", "github.com/klauspost/compress", "golang.org/x/sync", "golang.org/x/sys"}},
		{"mssql", "mysql|postgres", []string{
			"github.com/Azure/go-ntlmssp", "github.com/alexbrainman/sspi", "github.com/golang-sql/civil", "github.com/golang-sql/sqlexp",
			"golang.org/x/sync", "golang.org/x/sys", "golang.org/x/text",
		}},
	} {
		unwanted := regexp.MustCompile("^/(format|server|(internal/)?(" + c.other + "))/")
		for _, line := range list(t, "-deps", "-f", "{{with .Module}}{{$.ImportPath}} {{.Path}}{{end}}", ".", "./partition", "./"+c.driver) {
			if folder, isOurs := folderOf(line[0]); isOurs && unwanted.MatchString(folder) || !isOurs && !slices.Contains(c.modules, line[1]) {
				t.Errorf("a program that imports the root package, partition and %s needs %s", c.driver, line[0])
			}
		}
	}
}
