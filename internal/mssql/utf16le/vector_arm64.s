//go:build !purego

#include "textflag.h"

// These kernels use the methods of the AVX2 ones, which the program in gen
// explains. The last block of a string is padded with zeros, which are ASCII,
// and their known size is taken off afterwards.

DATA tailMask<>+0(SB)/8, $-1
DATA tailMask<>+8(SB)/8, $-1
DATA tailMask<>+16(SB)/8, $0
DATA tailMask<>+24(SB)/8, $0
GLOBL tailMask<>(SB), RODATA|NOPTR, $32

// Three vectors: each byte's index, and its weight in a mask that has one bit
// for each byte, and in a mask that has two.
DATA weights<>+0(SB)/8, $0x0706050403020100
DATA weights<>+8(SB)/8, $0x0F0E0D0C0B0A0908
DATA weights<>+16(SB)/8, $0x8040201008040201
DATA weights<>+24(SB)/8, $0x8040201008040201
DATA weights<>+32(SB)/8, $0x4010040140100401
DATA weights<>+40(SB)/8, $0x4010040140100401
GLOBL weights<>(SB), RODATA|NOPTR, $48

#define DST  R1
#define SRC  R2
#define LEFT R3 // bytes of source; less than zero after a padded block

// R10 to R13 and V15 are scratch.
#define ZERO    V16.B16
#define INDEX   V17.B16
#define ONEBIT  V18.B16
#define TWOBITS V19.B16
#define X3F     V20.B16
#define X80     V21.B16
#define XC0     V22.B16
#define XE0     V23.B16
#define XF0     V24.B16

#define CONSTANTS \
	MOVD  $weights<>(SB), R10             \
	VLD1  (R10), [INDEX, ONEBIT, TWOBITS] \
	VMOVI $0x00, ZERO                     \
	VMOVI $0x3F, X3F                      \
	VMOVI $0x80, X80                      \
	VMOVI $0xC0, XC0                      \
	VMOVI $0xE0, XE0                      \
	VMOVI $0xF0, XF0

// ANY leaves R10 zero only if all of v is zero.
#define ANY(v) \
	VMOV v.D[0], R10 \
	VMOV v.D[1], R11 \
	ORR  R11, R10

// ATLEAST sets the bytes of out where v is k or more.
#define ATLEAST(k, v, out) \
	VUMAX k, v, out \
	VCMEQ v, out, out

// GATHER makes two masks in R12 from the 16 flags in v, and counts them in R13.
#define GATHER(v) \
	VAND  ONEBIT, v.B16, v.B16 \
	VADDP v.B16, v.B16, v.B16  \
	COUNT(v)

// COUNT sums each four bytes of v to make masks in R12, and counts them in R13.
#define COUNT(v) \
	VADDP v.B16, v.B16, v.B16 \
	VADDP v.B16, v.B16, v.B16 \
	VMOV  v.S[0], R12         \
	VCNT  v.B8, v.B8          \
	VMOV  v.S[0], R13

// PACK shuffles v as mask number n chooses from table, and writes it. The size
// is base, plus the mask's count shifted left by scale.
#define PACK(table, n, v, base, scale) \
	UBFX  $(8*n), R12, $8, R10      \
	UBFX  $(8*n), R13, $8, R11      \
	ADD   R10<<4, table, R10        \
	VLD1  (R10), [V15.B16]          \
	VTBL  V15.B16, [v.B16], V15.B16 \
	VST1  [V15.B16], (DST)          \
	ADD   $base, R11                \
	ADD   R11<<scale, DST

// PAGEEND sets the Z flag if the string ends within size bytes of the end of a
// page, and points R10 at its last size bytes.
#define PAGEEND(size) \
	ADD SRC, LEFT, R10      \
	ADD $(size-1), R10, R11 \
	SUB $size, R10          \
	TST $(4096-size), R11

// KEEP makes V15 a mask of the first n bytes.
#define KEEP(n) \
	MOVD $tailMask<>+16(SB), R10 \
	SUB  n, R10                  \
	VLD1 (R10), [V15.B16]

// SLIDE makes V15 a shuffle that moves the last n bytes to the front.
#define SLIDE(n) \
	MOVD $16, R10      \
	SUB  n, R10        \
	VDUP R10, V15.B16  \
	VADD INDEX, V15.B16, V15.B16

// SIXES takes units as low bytes in V0 and high bytes in V1. It makes their last
// two bytes of UTF-8 in V4 and V5, both marked as continuation bytes.
#define SIXES \
	VUSHR $6, V0.B16, V4.B16  \
	VSLI  $2, V1.B16, V4.B16  \
	VAND  X3F, V4.B16, V4.B16 \
	VORR  X80, V4.B16, V4.B16 \
	VAND  X3F, V0.B16, V5.B16 \
	VORR  X80, V5.B16, V5.B16

// func vectorColumn(data []byte, ends []int32, src []byte, spans []Span) (size, done int)
TEXT ·vectorColumn(SB), NOSPLIT, $0-112
	MOVD  data_base+0(FP), R0
	MOVD  data_len+8(FP), DST
	MOVD  data_cap+16(FP), R4
	MOVD  ends_base+24(FP), R5
	MOVD  src_base+48(FP), R6
	MOVD  src_len+56(FP), R7
	MOVD  spans_base+72(FP), R8
	MOVD  spans_len+80(FP), R9
	MOVD  $·packNarrow(SB), R14
	MOVD  $·packWide(SB), R15
	ADD   R0, DST
	ADD   R0, R4
	SUB   $64, R4
	CONSTANTS
	VMOVI $0xF8, V25.B16
	VMOVI $0xD8, V26.B16

span:
	// Stop at a span that is outside src, is odd or may not fit.
	LDPW.P 8(R8), (SRC, LEFT)
	ADD    SRC, LEFT, R10
	CMP    R7, R10
	BHI    stop
	TBNZ   $0, LEFT, stop
	ADD    LEFT>>1, LEFT, R10
	ADD    DST, R10
	CMP    R4, R10
	BGT    stop
	ADD    R6, SRC
	CBZ    LEFT, finish

load:
	CMP  $32, LEFT
	BLT  tail
	VLD2 (SRC), [V0.B16, V1.B16]

block:
	// V0 holds the low bytes of 16 units, and V1 the high.
	VUSHR  $7, V0.B16, V2.B16
	VORR   V1.B16, V2.B16, V2.B16
	ANY(V2)
	CBNZ   R10, mixed
	VST1.P [V0.B16], 16(DST)

next:
	ADD  $32, SRC
	SUBS $32, LEFT
	BGT  load
	ADD  LEFT->1, DST

finish:
	SUB    R0, DST, R10
	MOVW.P R10, 4(R5)
	SUB    $1, R9
	CBNZ   R9, span

stop:
	SUB  R0, DST
	MOVD DST, size+96(FP)
	MOVD spans_len+80(FP), R10
	SUB  R9, R10
	MOVD R10, done+104(FP)
	RET

tail:
	LSR  $1, LEFT, R12
	PAGEEND(32)
	BEQ  pageEnd
	VLD2 (SRC), [V0.B16, V1.B16]
	KEEP(R12)
	VAND V15.B16, V0.B16, V0.B16
	VAND V15.B16, V1.B16, V1.B16
	B    block

pageEnd:
	VLD2 (R10), [V0.B16, V1.B16]
	SLIDE(R12)
	VTBL V15.B16, [V0.B16], V0.B16
	VTBL V15.B16, [V1.B16], V1.B16
	B    block

mixed:
	// V2 flags the units of two bytes or more, and V3 those of three.
	VCMTST V2.B16, V2.B16, V2.B16
	VCMTST V25.B16, V1.B16, V3.B16
	SIXES
	ANY(V3)
	CBNZ   R10, wide
	VORR   XC0, V4.B16, V4.B16
	VBIF   V2.B16, V0.B16, V4.B16
	VZIP1  V5.B16, V4.B16, V6.B16
	VZIP2  V5.B16, V4.B16, V7.B16
	GATHER(V2)
	PACK(R14, 0, V6, 8, 0)
	PACK(R14, 1, V7, 8, 0)
	B      next

wide:
	VORR  XC0, V4.B16, V6.B16
	VBIF  V3.B16, V6.B16, V4.B16
	VBIF  V2.B16, V0.B16, V4.B16
	VAND  V25.B16, V1.B16, V6.B16
	VCMEQ V26.B16, V6.B16, V6.B16
	MOVD  ZR, R19
	ANY(V6)
	CBNZ  R10, surrogates

spread:
	// Lay each unit out as V4, V5 and its lead byte.
	VUSHR $4, V1.B16, V6.B16
	VORR  XE0, V6.B16, V6.B16
	VZIP1 V5.B16, V4.B16, V7.B16
	VZIP2 V5.B16, V4.B16, V8.B16
	VZIP1 V6.B16, V6.B16, V9.B16
	VZIP2 V6.B16, V6.B16, V10.B16
	VZIP1 V9.H8, V7.H8, V4.H8
	VZIP2 V9.H8, V7.H8, V5.H8
	VZIP1 V10.H8, V8.H8, V6.H8
	VZIP2 V10.H8, V8.H8, V7.H8
	VAND  TWOBITS, V2.B16, V2.B16
	VAND  TWOBITS, V3.B16, V3.B16
	VADD  V3.B16, V3.B16, V3.B16
	VORR  V3.B16, V2.B16, V2.B16
	COUNT(V2)
	PACK(R15, 0, V4, 4, 0)
	PACK(R15, 1, V5, 4, 0)
	PACK(R15, 2, V6, 4, 0)
	PACK(R15, 3, V7, 4, 0)
	CBZ   R19, next

	// The block ends in a high half: take back its U+FFFD and start the next with it.
	SUB $3, DST
	SUB $2, SRC
	ADD $2, LEFT
	B   next

surrogates:
	// V7 flags high halves and V8 low ones; V9 and V10 flag those that are paired.
	VMOVI  $0x04, V15.B16
	VCMTST V15.B16, V1.B16, V8.B16
	VAND   V6.B16, V8.B16, V8.B16
	VEOR   V6.B16, V8.B16, V7.B16
	VMOV   V7.B[15], R19
	VEXT   $1, ZERO, V8.B16, V9.B16
	VAND   V7.B16, V9.B16, V9.B16
	VEXT   $15, V9.B16, ZERO, V10.B16

	// A high half gives the first two bytes. Bits 2 to 9 of it, plus 16, are
	// the top nine bits of the character.
	VUSHR $2, V0.B16, V11.B16
	VSLI  $6, V1.B16, V11.B16
	VUSHR $4, V11.B16, V12.B16
	VMOVI $0x01, V15.B16
	VADD  V15.B16, V12.B16, V12.B16
	VSLI  $4, V12.B16, V11.B16
	VAND  X3F, V11.B16, V11.B16
	VORR  X80, V11.B16, V11.B16
	VUSHR $2, V12.B16, V12.B16
	VORR  XF0, V12.B16, V12.B16
	VBIT  V9.B16, V12.B16, V4.B16
	VBIT  V9.B16, V11.B16, V5.B16

	// A low half gives the last two, with two bits from the high half.
	VEXT  $15, V0.B16, ZERO, V11.B16
	VSHL  $4, V11.B16, V11.B16
	VMOVI $0x30, V15.B16
	VAND  V10.B16, V15.B16, V15.B16
	VBIT  V15.B16, V11.B16, V4.B16

	// A lone half is U+FFFD, which is EF BF BD.
	VORR  V9.B16, V10.B16, V9.B16
	VEOR  V9.B16, V3.B16, V3.B16
	VEOR  V9.B16, V6.B16, V6.B16
	VORR  V6.B16, V1.B16, V1.B16
	VMOVI $0xBF, V15.B16
	VBIT  V6.B16, V15.B16, V4.B16
	VMOVI $0xBD, V15.B16
	VBIT  V6.B16, V15.B16, V5.B16
	B     spread

#define BEFORE V30.B16
#define FAULTS V31.B16

// SECOND notes a fault where a second byte is out of range for its lead: below
// limit after the lead small, or not below it after the lead large.
#define SECOND(limit, small, large) \
	VMOVI $limit, V15.B16           \
	ATLEAST(V15.B16, V0.B16, V13.B16) \
	VMOVI $large, V15.B16           \
	VBSL  small, V15.B16, V13.B16   \
	VCMEQ V1.B16, V13.B16, V13.B16  \
	VORR  V13.B16, FAULTS, FAULTS

// func vectorToUTF16(dst []byte, src string) int
TEXT ·vectorToUTF16(SB), NOSPLIT, $0-48
	MOVD  dst_base+0(FP), R0
	MOVD  src_base+24(FP), SRC
	MOVD  src_len+32(FP), LEFT
	MOVD  R0, DST
	MOVD  ZR, R4                // not zero if the block before may have ended inside a character
	MOVD  $·packUnits(SB), R14
	CONSTANTS
	VMOVI $0, BEFORE
	VMOVI $0, FAULTS

load:
	CMP  $16, LEFT
	BLT  tail
	VLD1 (SRC), [V0.B16]

block:
	ANY(V0)
	ORR    R4, R10
	TST    $0x8080808080808080, R10
	BNE    mixed
	VZIP1  ZERO, V0.B16, V1.B16
	VZIP2  ZERO, V0.B16, V2.B16
	VST1.P [V1.B16, V2.B16], 32(DST)

next:
	ADD  $16, SRC
	SUBS $16, LEFT
	BGT  load

	// A block of zeros shows up a last character that is cut short.
	VMOVI $0, V0.B16
	CBNZ  R4, block
	ADD   LEFT<<1, DST
	SUB   R0, DST
	ANY(V31)
	CMP   $0, R10
	CSINV EQ, DST, ZR, DST
	MOVD  DST, ret+40(FP)
	RET

tail:
	PAGEEND(16)
	BEQ  pageEnd
	VLD1 (SRC), [V0.B16]
	KEEP(LEFT)
	VAND V15.B16, V0.B16, V0.B16
	B    block

pageEnd:
	VLD1 (R10), [V0.B16]
	SLIDE(LEFT)
	VTBL V15.B16, [V0.B16], V0.B16
	B    block

mixed:
	// V1, V2 and V3 hold the bytes one, two and three places back.
	AND  $(1<<63), R11, R4
	VEXT $15, V0.B16, BEFORE, V1.B16
	VEXT $14, V0.B16, BEFORE, V2.B16
	VEXT $13, V0.B16, BEFORE, V3.B16
	VMOV V0.B16, BEFORE

	// V4 flags continuation bytes, and V5 the places where one must be.
	VAND  XC0, V0.B16, V4.B16
	VCMEQ X80, V4.B16, V4.B16
	ATLEAST(XC0, V1.B16, V5.B16)
	ATLEAST(XE0, V2.B16, V6.B16)
	ATLEAST(XF0, V3.B16, V7.B16)
	VORR  V6.B16, V5.B16, V5.B16
	VORR  V7.B16, V5.B16, V5.B16
	VEOR  V4.B16, V5.B16, V5.B16
	VORR  V5.B16, FAULTS, FAULTS

	// Overlong forms and surrogates.
	VMOVI $0xFE, V15.B16
	VAND  V15.B16, V0.B16, V5.B16
	VCMEQ XC0, V5.B16, V5.B16
	VORR  V5.B16, FAULTS, FAULTS
	SECOND(0xA0, XE0, 0xED)

	// V8 and V9 are the low and high bytes of the unit that would end at each byte.
	VMOV  V0.B16, V8.B16
	VSLI  $6, V1.B16, V8.B16
	VBIF  V4.B16, V0.B16, V8.B16
	VUSHR $2, V1.B16, V9.B16
	VAND  V6.B16, V2.B16, V6.B16
	VSLI  $4, V6.B16, V9.B16
	VAND  V4.B16, V9.B16, V9.B16
	VUMAX V0.B16, V3.B16, V3.B16
	ATLEAST(XF0, V3.B16, V5.B16)
	ANY(V5)
	CBNZ  R10, pairs
	VZIP1 V9.B16, V8.B16, V10.B16
	VZIP2 V9.B16, V8.B16, V11.B16

keep:
	// No unit ends at a lead byte, or at the second byte of three or four.
	ATLEAST(XC0, V0.B16, V5.B16)
	ATLEAST(XE0, V1.B16, V6.B16)
	VORR  V6.B16, V5.B16, V5.B16
	VCMEQ ZERO, V5.B16, V5.B16
	GATHER(V5)
	PACK(R14, 0, V10, 0, 1)
	PACK(R14, 1, V11, 0, 1)
	B     next

pairs:
	VMOVI $0xF5, V15.B16
	ATLEAST(V15.B16, V0.B16, V5.B16)
	VORR  V5.B16, FAULTS, FAULTS
	SECOND(0x90, XF0, 0xF4)

	// Of four bytes, the third gives the high surrogate and the fourth the low.
	VMOVI $0xDC, V15.B16
	VAND  V7.B16, V15.B16, V15.B16
	VORR  V15.B16, V9.B16, V9.B16
	VZIP1 V9.B16, V8.B16, V10.B16
	VZIP2 V9.B16, V8.B16, V11.B16
	ATLEAST(XF0, V2.B16, V5.B16)
	VZIP1 V5.B16, V5.B16, V6.B16
	VZIP2 V5.B16, V5.B16, V7.B16
	MOVD  $0xD7C0, R10
	VDUP  R10, V15.H8
	VUSHR $4, V10.H8, V8.H8
	VUSHR $4, V11.H8, V9.H8
	VADD  V15.H8, V8.H8, V8.H8
	VADD  V15.H8, V9.H8, V9.H8
	VBIT  V6.B16, V8.B16, V10.B16
	VBIT  V7.B16, V9.B16, V11.B16
	B     keep
