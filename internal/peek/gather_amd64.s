//go:build !purego

#include "textflag.h"

// func gatherPresent(dst, base unsafe.Pointer, cursors *int32, nulls *byte, n, width, nullBit, skip, limit int)
// n is a positive multiple of 8, and width is 4 or 8.
TEXT ·gatherPresent(SB), NOSPLIT, $0-72
	MOVQ dst+0(FP), DI
	MOVQ base+8(FP), SI
	MOVQ cursors+16(FP), R8
	MOVQ nulls+24(FP), R9
	MOVQ n+32(FP), CX
	MOVQ width+40(FP), DX
	VMOVQ DX, X8
	VMOVQ nullBit+48(FP), X9
	VMOVQ skip+56(FP), X10
	VMOVQ limit+64(FP), X11
	VPBROADCASTD X8, Y8
	VPBROADCASTD X9, Y9
	VPBROADCASTD X10, Y10
	VPBROADCASTD X11, Y11
	VPXOR Y12, Y12, Y12

eightRows:
	VPMOVZXBD (R9), Y0
	VPAND Y9, Y0, Y0
	VPCMPEQD Y12, Y0, Y0 // all ones where a value is present
	VMOVDQU (R8), Y1
	VPADDD Y10, Y1, Y2
	VPMINSD Y11, Y2, Y2  // the positions
	VPAND Y8, Y0, Y3
	VPADDD Y3, Y1, Y1
	VMOVDQU Y1, (R8)
	VPXOR Y4, Y4, Y4
	CMPQ DX, $8
	JEQ wide
	VPGATHERDD Y0, (SI)(Y2*1), Y4
	VMOVDQU Y4, (DI)
	JMP next

wide:
	VPXOR Y5, Y5, Y5
	VEXTRACTI128 $1, Y0, X1
	VEXTRACTI128 $1, Y2, X3
	VPMOVSXDQ X0, Y0
	VPMOVSXDQ X1, Y1
	VPGATHERDQ Y0, (SI)(X2*1), Y4
	VPGATHERDQ Y1, (SI)(X3*1), Y5
	VMOVDQU Y4, (DI)
	VMOVDQU Y5, 32(DI)

next:
	LEAQ (DI)(DX*8), DI
	ADDQ $32, R8
	ADDQ $8, R9
	SUBQ $8, CX
	JNZ eightRows
	VZEROUPPER
	RET
