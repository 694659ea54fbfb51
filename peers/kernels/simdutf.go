//go:build simdutf

package main

/*
#cgo pkg-config: simdutf
#include <simdutf_c.h>

// The loops are in C so that the cost of a cgo call is not held against simdutf.

static size_t to_utf8(void *dst, void *src, size_t size, size_t n) {
	size_t written = 0;
	while (n--) written = simdutf_convert_utf16le_to_utf8(src, size / 2, dst);
	return written;
}

static size_t to_utf16(void *dst, void *src, size_t size, size_t n) {
	size_t written = 0;
	while (n--) written = 2 * simdutf_convert_utf8_to_utf16le(src, size, dst);
	return written;
}
*/
import "C"

import "unsafe"

// These are simdutf's conversions that check their input, as millrace's do.

func simdutfToUTF8(dst, src []byte) []contender {
	return []contender{{"simdutf", func(n int) any {
		return dst[:C.to_utf8(pointer(dst), pointer(src), C.size_t(len(src)), C.size_t(n))]
	}}}
}

func simdutfToUTF16(dst, src []byte) []contender {
	return []contender{{"simdutf", func(n int) any {
		return dst[:C.to_utf16(pointer(dst), pointer(src), C.size_t(len(src)), C.size_t(n))]
	}}}
}

func pointer(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }
