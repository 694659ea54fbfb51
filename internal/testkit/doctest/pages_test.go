package doctest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

const root = "../../.."

// A page is a Markdown file, with its code blocks set apart.
type page struct {
	name     string   // from the root, with slashes
	prose    []string // by line; empty within a code block
	snippets []snippet
}

// A snippet is a block of Go.
type snippet struct {
	line int // of its first line of code
	code string
}

func readPages(t *testing.T) []page {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(root, "docs"))
	testkit.Check(t, err)
	pages := []page{readPage(t, "README.md"), readPage(t, "SECURITY.md"), readPage(t, "CHANGELOG.md")}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".md" {
			pages = append(pages, readPage(t, "docs/"+entry.Name()))
		}
	}
	return pages
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	testkit.Check(t, err)
	p := page{name: name, prose: strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")}
	var fenced, isGo bool
	for i, line := range p.prose {
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence:
			if fenced = !fenced; fenced && strings.HasPrefix(strings.ToLower(language), "go") && language != "go" {
				t.Errorf("%s:%d: mark a block of Go as go, or it is not compiled", name, i+1)
			}
			if isGo = fenced && language == "go"; isGo {
				p.snippets = append(p.snippets, snippet{line: i + 2})
			}
		case isGo:
			p.snippets[len(p.snippets)-1].code += line + "\n"
		case !fenced:
			continue
		}
		p.prose[i] = ""
	}
	if fenced {
		t.Errorf("%s: a code block is not closed", name)
	}
	return p
}
