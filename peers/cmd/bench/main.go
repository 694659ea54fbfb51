// Bench runs millrace's benchmarks, each beside its peers. From the folder peers:
//
//	go run ./cmd/bench              lists them
//	go run ./cmd/bench read -help   lists one's flags
//	go run ./cmd/bench read -only 'mysql/hits$' -contenders Query -profile .
//
// docs/performance.md has the method, and the command for each figure.
package main

import (
	"github.com/millrace/millrace/peers/internal/bench/adstats"
	"github.com/millrace/millrace/peers/internal/bench/call"
	"github.com/millrace/millrace/peers/internal/bench/crud"
	"github.com/millrace/millrace/peers/internal/bench/insert"
	"github.com/millrace/millrace/peers/internal/bench/move"
	"github.com/millrace/millrace/peers/internal/bench/point"
	"github.com/millrace/millrace/peers/internal/bench/read"
	"github.com/millrace/millrace/peers/internal/bench/serve"
	"github.com/millrace/millrace/peers/internal/bench/techniques"
	"github.com/millrace/millrace/peers/internal/bench/utf16"
	"github.com/millrace/millrace/peers/internal/harness"
)

var benchmarks = []harness.Benchmark{
	read.Benchmark, adstats.Benchmark, point.Benchmark, call.Benchmark, move.Benchmark, move.Sync, insert.Benchmark,
	serve.Benchmark, crud.Benchmark, utf16.Benchmark, techniques.Benchmark,
}

func main() { harness.Main(benchmarks...) }
