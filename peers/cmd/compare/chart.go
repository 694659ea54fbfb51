package main

import (
	"bytes"
	"fmt"
	"html"
	"os"
	"strings"

	"github.com/millrace/millrace/peers/internal/measure"
)

type bar struct {
	peer string
	cpu  float64
}

// charted returns a shape's first peer, and the cheapest form of each other client
// that reads the values.
func charted(results []figures) []bar {
	var bars []bar
	position := map[string]int{}
	for i, f := range results {
		client, _, _ := strings.Cut(strings.ReplaceAll(f.peer, ",", ""), " ")
		if i > 0 && client == "millrace" || client == "bare" || strings.Contains(f.peer, "Next alone") {
			continue
		}
		cpu, _ := measure.Median(f.cpu)
		if at, seen := position[client]; !seen {
			position[client], bars = len(bars), append(bars, bar{f.peer, cpu})
		} else if cpu < bars[at].cpu {
			bars[at] = bar{f.peer, cpu}
		}
	}
	return bars
}

// writeChart draws the main shapes, each to its own scale.
func writeChart(shapes [][]figures) error {
	if *chartFile == "" {
		return nil
	}
	const left, longest, line = 230, 360, 20
	var body bytes.Buffer
	y := line
	for _, results := range shapes {
		name := results[0].shape
		if strings.Contains(name, "nullable") || strings.Contains(name, "/type/") {
			continue
		}
		bars, most := charted(results), 0.0
		for _, b := range bars {
			most = max(most, b.cpu)
		}
		y += line + line/2
		fmt.Fprintf(&body, "<text x=\"10\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y, name)
		for i, b := range bars {
			colour, label, width := "#1f6feb", fmt.Sprintf("%.0f ns", b.cpu), longest*b.cpu/most
			if i > 0 {
				colour, label = "#afb8c1", fmt.Sprintf("%s, %.1fx", label, b.cpu/bars[0].cpu)
			}
			y += line
			fmt.Fprintf(&body, `<text x="20" y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="14" fill="%s"/><text x="%.0f" y="%d">%s</text>`+"\n",
				y, html.EscapeString(b.peer), left, y-12, width, colour, left+width+6, y, label)
		}
	}
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="%d">Client CPU per row; less is better. Each peer is at its best settings.</text>
%s</svg>
`, y+line, line+4, &body)
	return os.WriteFile(*chartFile, []byte(svg), 0o666)
}
