//go:build !purego

package utf16le

import "golang.org/x/sys/cpu"

//go:generate go run -C gen . -out ../vector_amd64.s -pkg utf16le

var useVector = cpu.X86.HasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// vectorToUTF8 converts src, which is even and not empty, to dst, which has
// roomForUTF8. It returns the size of the result.
//
//go:noescape
func vectorToUTF8(dst, src []byte) int
