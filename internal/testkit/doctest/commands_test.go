package doctest

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

var goCommand = regexp.MustCompile("\\bgo (?:run|install|test) [^`#\n]*?(?:\\./|" + regexp.QuoteMeta(module) + `/)(\w[\w/]*)`)

func TestGoCommandsNamePackagesThatExist(t *testing.T) {
	commands := 0
	for _, p := range readPages(t) {
		text, err := os.ReadFile(filepath.Join(root, p.name))
		testkit.Check(t, err)
		for _, match := range goCommand.FindAllStringSubmatch(string(text), -1) {
			commands++
			_, inRoot := os.Stat(filepath.Join(root, match[1]))
			_, inPeers := os.Stat(filepath.Join(root, "peers", match[1]))
			if inRoot != nil && inPeers != nil {
				t.Errorf("%s: %s: there is no such package, here or in peers", p.name, match[0])
			}
		}
	}
	if commands == 0 {
		t.Error("found no commands")
	}
}
