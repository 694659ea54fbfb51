package xlsx_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func TestOtherLibrariesExchangeWorkbooks(t *testing.T) {
	f := frame.New(field("text", frame.String, 0), field("id", frame.Int64, 0), frame.Field{Name: "price", Type: frame.Decimal(9, 2)},
		field("day", frame.Date, 0), field("at", frame.DateTime, 3), field("clock", frame.Time, 0), field("flag", frame.Bool, 0))
	var parser exact.Parser
	for i, value := range []string{"=1+1", "9007199254740993", "12.50", "2024-02-29", "2024-02-29 12:30:45.125", "23:59:59", "1"} {
		testkit.Check(t, parser.Append(f.Column(i), []byte(value)))
	}
	folder := filepath.Dir(testenv.WriteFile(t, "ours.xlsx", write(t, f, format.WriteOptions{Sheet: "Orders"})))
	testenv.RunPython(t, "testdata/exchange.py", folder)
	for _, name := range []string{"openpyxl.xlsx", "xlsxwriter.xlsx"} {
		trial{want: "text|id|price|day|at|clock|flag;007|42|0.1|2024-02-29|2024-02-29 12:30:45.125|23:59:59|1"}.check(t, testkit.Must(os.ReadFile(filepath.Join(folder, name))))
	}
}
