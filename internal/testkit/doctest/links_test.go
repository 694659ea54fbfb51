package doctest

import (
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	codeSpan    = regexp.MustCompile("``.+?``|`[^`]+`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	heading     = regexp.MustCompile(`^#{1,6} +(.+)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksResolve(t *testing.T) {
	links := 0
	for _, p := range readPages(t) {
		for i, line := range p.prose {
			for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				links++
				if err := follow(t, p, match[1]); err != nil {
					t.Errorf("%s:%d: link to %s: %v", p.name, i+1, match[1], err)
				}
			}
		}
	}
	if links == 0 {
		t.Error("found no links")
	}
}

// follow checks a relative link, and passes over any other.
func follow(t *testing.T, from page, target string) error {
	u, err := url.Parse(target)
	if err != nil || u.IsAbs() {
		return err
	}
	name := from.name
	if u.Path != "" {
		name = path.Join(path.Dir(from.name), u.Path)
	}
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%s is outside the repository", name)
	}
	if _, err := os.Stat(filepath.Join(root, name)); err != nil {
		return err
	}
	if u.Fragment != "" && !anchors(readPage(t, name))[u.Fragment] {
		return fmt.Errorf("%s has no such heading", name)
	}
	return nil
}

// anchors names a page's headings as GitHub does.
func anchors(p page) map[string]bool {
	names := map[string]bool{}
	for _, line := range p.prose {
		match := heading.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		base := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		name := base
		for n := 1; names[name]; n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		names[name] = true
	}
	return names
}
