//go:build !simdutf

package utf16

func simdutf(dst, src []byte) []converter { return nil }
