package exact

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/millrace/millrace/format"
)

// A Budget is the bytes that reading a file may take.
type Budget int64

// BudgetOf returns the options' budget.
func BudgetOf(options format.ReadOptions) (Budget, error) {
	if options.MemoryBudget < 0 {
		return 0, &format.Error{Err: errors.New("the memory budget is negative"), Remedies: BudgetRemedy}
	}
	return Budget(cmp.Or(options.MemoryBudget, format.DefaultMemoryBudget)), nil
}

// BudgetRemedy is for what a larger budget would allow.
var BudgetRemedy = []string{"memory-budget with a larger size"}

// Exceeded returns the error for something that does not fit.
func (b Budget) Exceeded(what string) error {
	return &format.Error{Err: fmt.Errorf("%s would take more memory than the budget of %.6g MiB allows", what, float64(b)/(1<<20)), Remedies: BudgetRemedy}
}

// Row returns the most bytes of one row, which is copied on its way, and must fit a frame's offsets.
func (b Budget) Row() int { return int(min(b/4, math.MaxInt32/2)) }
