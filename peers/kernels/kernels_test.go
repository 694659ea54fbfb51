package main

import "testing"

func TestContendersAgree(t *testing.T) {
	for _, table := range tables() {
		for _, j := range table.jobs {
			if err := j.check(); err != nil {
				t.Errorf("%s: %v", table.name, err)
			}
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	for _, table := range tables() {
		for _, j := range table.jobs {
			for _, c := range j.contenders {
				b.Run(table.name+"/"+j.name+"/"+c.name, func(b *testing.B) {
					b.ReportAllocs()
					c.run(b.N)
					b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(j.values), "ns/value")
				})
			}
		}
	}
}
