//go:build !unix

package main

import (
	"math"
	"os"
)

// peakMiB is not known here.
func peakMiB(*os.ProcessState) float64 { return math.NaN() }
