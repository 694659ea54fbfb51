package netio

import (
	"bytes"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

// A MySQL row of many packets is asked for like this.
func TestGrowingInStepsCopiesLinearly(t *testing.T) {
	const step, total = 128 << 10, 16 << 20
	var b Buffer
	b.Reset(bytes.NewReader(make([]byte, total)))
	allocated, last := 0, 0
	for n := step; n <= total; n += step {
		testkit.Check(t, b.Fill(n))
		if len(b.buf) != last {
			allocated, last = allocated+len(b.buf), len(b.buf)
		}
	}
	if allocated > 5*total {
		t.Errorf("%d bytes took buffers of %d in all", total, allocated)
	}
}
