//go:build !simdutf

package main

func simdutfToUTF8(dst, src []byte) []contender  { return nil }
func simdutfToUTF16(dst, src []byte) []contender { return nil }
