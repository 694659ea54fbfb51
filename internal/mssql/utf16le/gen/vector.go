package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// tailMask is a window of ones and then a window of zeros.
var tailMask Mem

func declareTailMask() {
	tailMask = GLOBL("tailMask", RODATA|NOPTR)
	for offset := 0; offset < window; offset += 8 {
		DATA(offset, U64(1<<64-1))
	}
	for offset := window; offset < 2*window; offset += 8 {
		DATA(offset, U64(0))
	}
}

func address(m Mem) Register {
	r := GP64()
	LEAQ(m, r)
	return r
}

var constants = map[uint16]Mem{}

// words returns a vector with w in every word. Constants stay in memory, so
// that a short string does not pay for loading those it never needs.
func words(w uint16) Mem {
	if _, ok := constants[w]; !ok {
		constants[w] = GLOBL(fmt.Sprintf("x%04X", w), RODATA|NOPTR)
		for offset := 0; offset < 32; offset += 8 {
			DATA(offset, U64(uint64(w)*0x0001_0001_0001_0001))
		}
	}
	return constants[w]
}

// bytes returns a vector with b in every byte.
func bytes(b byte) Mem { return words(uint16(b) * 0x0101) }

// apply returns "a op b" in a new register, which lets formulas nest.
func apply(op func(...Op), a, b Op) VecVirtual {
	v := YMM()
	op(b, a, v)
	return v
}

// binary gives instructions without AVX-512 forms the signature of the rest.
func binary(op func(b, a, result Op)) func(...Op) {
	return func(ops ...Op) { op(ops[0], ops[1], ops[2]) }
}

func load(m Mem) VecVirtual {
	v := YMM()
	VMOVDQU(m, v)
	return v
}

func and(a, b Op) VecVirtual { return apply(binary(VPAND), a, b) }
func or(a, b Op) VecVirtual  { return apply(binary(VPOR), a, b) }
func xor(a, b Op) VecVirtual { return apply(binary(VPXOR), a, b) }

func shiftLeft(a Op, bits uint8) VecVirtual  { return apply(VPSLLW, a, U8(bits)) }
func shiftRight(a Op, bits uint8) VecVirtual { return apply(VPSRLW, a, U8(bits)) }

// choose returns the bytes of yes where those of mask have their top bit set,
// and those of no elsewhere.
func choose(mask, yes, no Op) VecVirtual {
	v := YMM()
	VPBLENDVB(mask, yes, no, v)
	return v
}

func topBits(v Op) GPVirtual {
	r := GP64()
	VPMOVMSKB(v, r.As32())
	return r
}

// lanes returns two of the four lanes of a and b, as VPERM2I128 chooses them.
func lanes(a, b Op, choice uint8) VecVirtual {
	v := YMM()
	VPERM2I128(U8(choice), b, a, v)
	return v
}

// align returns, in each lane, the 16 bytes at offset in low followed by high.
func align(low, high Op, offset uint8) VecVirtual {
	v := YMM()
	VPALIGNR(U8(offset), low, high, v)
	return v
}
