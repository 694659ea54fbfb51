//go:build simdutf

package utf16

/*
#cgo pkg-config: simdutf
#include <simdutf_c.h>

// The loop is in C so that the cost of a cgo call is not held against simdutf.

static size_t to_utf8(void *dst, void *src, size_t size, size_t n) {
	size_t written = 0;
	while (n--) written = simdutf_convert_utf16le_to_utf8(src, size / 2, dst);
	return written;
}
*/
import "C"

import (
	"unsafe"

	"github.com/millrace/millrace/peers/internal/harness"
)

// simdutf is the library's conversion that checks its input, as millrace's does.
func simdutf(dst, src []byte) []converter {
	return []converter{{"simdutf", harness.Peer, func(n int) string {
		return string(dst[:C.to_utf8(pointer(dst), pointer(src), C.size_t(len(src)), C.size_t(n))])
	}}}
}

func pointer(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }
