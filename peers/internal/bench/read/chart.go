package read

import (
	"bytes"
	"fmt"
	"html"
	"os"
	"strings"

	"github.com/millrace/millrace/peers/internal/harness"
)

type bar struct {
	name string
	cpu  float64
}

// barsOf returns a shape's first contender, and the cheapest form of each peer.
func barsOf(results []harness.Result) []bar {
	var bars []bar
	position := map[string]int{}
	for i, r := range results {
		if i > 0 && r.Side != harness.Peer {
			continue
		}
		product, _, _ := strings.Cut(strings.ReplaceAll(r.Name, ",", ""), " ")
		cpu, _ := r.Median(harness.CPU)
		if at, seen := position[product]; !seen {
			position[product], bars = len(bars), append(bars, bar{r.Name, cpu})
		} else if cpu < bars[at].cpu {
			bars[at] = bar{r.Name, cpu}
		}
	}
	return bars
}

// A chart draws the main shapes, without their variants, each to its own scale.
type chart struct {
	body bytes.Buffer
	y    int // of its last line, below the title's
}

const line = 20

func (c *chart) add(shape string, results []harness.Result) {
	if len(results) == 0 || strings.Contains(shape, "-") || strings.Count(shape, "/") > 1 {
		return
	}
	const left, longest = 230, 360
	bars, most := barsOf(results), 0.0
	for _, b := range bars {
		most = max(most, b.cpu)
	}
	c.y += line + line/2
	fmt.Fprintf(&c.body, "<text x=\"10\" y=\"%d\" font-weight=\"bold\">%s</text>\n", line+c.y, shape)
	for i, b := range bars {
		colour, label, width := "#1f6feb", fmt.Sprintf("%.0f ns", b.cpu), longest*b.cpu/most
		if i > 0 {
			colour, label = "#afb8c1", fmt.Sprintf("%s, %.1fx", label, b.cpu/bars[0].cpu)
		}
		c.y += line
		y := line + c.y
		fmt.Fprintf(&c.body, `<text x="20" y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="14" fill="%s"/><text x="%.0f" y="%d">%s</text>`+"\n",
			y, html.EscapeString(b.name), left, y-12, width, colour, left+width+6, y, label)
	}
}

func (c *chart) write(path string) error {
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="%d">Client CPU per row; less is better. Each peer is at its best settings.</text>
%s</svg>
`, c.y+2*line, line+4, &c.body)
	return os.WriteFile(path, []byte(svg), 0o666)
}
