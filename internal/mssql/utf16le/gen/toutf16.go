package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// stringToUTF16 takes 32 bytes at a time wherever characters begin. It works
// out at every byte the unit that would end there, from the three bytes before,
// and keeps those that do. No step waits for the length of the one before it.
func stringToUTF16() {
	TEXT("vectorToUTF16", NOSPLIT, "func(dst []byte, src string) int")
	c := stringCursor()
	text, before, faults := YMM(), YMM(), YMM()
	open := GP32() // 1 if the block before may have ended inside a character
	VPXOR(before, before, before)
	VPXOR(faults, faults, faults)
	XORL(open, open)
	CMPQ(c.index, I8(-32))
	JGT(LabelRef("tail"))

	Label("load")
	VMOVDQU(c.in(0), text)
	Label("block")
	notASCII := topBits(text)
	ORL(notASCII.As32(), open)
	JNZ(LabelRef("mixed"))
	widenASCII(c, text)
	Label("nextBlock")
	ADDQ(U8(32), c.index)
	CMPQ(c.index, I8(-32))
	JLE(LabelRef("load"))
	TESTQ(c.index, c.index)
	JGE(LabelRef("end"))
	Label("tail")
	c.loadTail("tail", text)
	JMP(LabelRef("block"))

	Label("mixed")
	MOVL(notASCII.As32(), open)
	SHRL(U8(31), open)
	mixedToUTF16(c, text, before, faults)

	Label("end")
	Comment("A block of zeros shows up a last character that is cut short.")
	VPXOR(text, text, text)
	TESTL(open, open)
	JNZ(LabelRef("block"))
	VPTEST(faults, faults)
	JNZ(LabelRef("invalid"))
	SUBQ(c.index, c.dst)
	SUBQ(c.index, c.dst)
	c.returnSize()

	Label("invalid")
	MOVQ(I32(-1), param(ReturnIndex(0)))
	VZEROUPPER()
	RET()
}

func widenASCII(c cursor, text VecVirtual) {
	a, b := YMM(), YMM()
	VEXTRACTI128(U8(1), text, b.AsX())
	VPMOVZXBW(text.AsX(), a)
	VPMOVZXBW(b.AsX(), b)
	VMOVDQU(a, c.out(0))
	VMOVDQU(b, c.out(32))
	ADDQ(U8(64), c.dst)
}

// atLeast sets the top bit of the bytes that are b or more, where b >= 0x80.
func atLeast(v VecVirtual, b byte) VecVirtual { return apply(VPSUBUSB, v, bytes(b-0x80)) }

// mixedToUTF16 converts any block, and sets bits in faults if it is not UTF-8.
func mixedToUTF16(c cursor, text, before, faults VecVirtual) {
	joined := lanes(before, text, 0x21)
	back1, back2, back3 := align(joined, text, 15), align(joined, text, 14), align(joined, text, 13)
	VMOVDQA(text, before)
	fault := func(v VecVirtual) { VPOR(v, faults, faults) }

	Comment("No unit ends at a lead byte, or at the second byte of three or four.")
	p := packing{table("packUnits"), topBits(or(atLeast(text, 0xC0), atLeast(back1, 0xE0)))}
	NOTL(p.mask.As32())

	Comment("Overlong forms and surrogates.")
	fault(apply(VPCMPEQB, and(text, bytes(0xFE)), bytes(0xC0)))
	fault(apply(VPCMPEQB, back1, choose(shiftLeft(text, 2), bytes(0xED), load(bytes(0xE0)))))

	continues := apply(VPCMPGTB, load(bytes(0xC0)), text)
	mustContinue := or(atLeast(back1, 0xC0), atLeast(back2, 0xE0))
	low := choose(text, or(and(text, bytes(0x3F)), and(shiftLeft(back1, 6), bytes(0xC0))), text)
	high := and(and(shiftRight(back1, 2), bytes(0x0F)), continues)
	finish := func(a, b VecVirtual) {
		p.shuffle(a, 0, 2)
		p.shuffle(b, 1, 3)
		p.store(c, a, b, 0, 2)
		JMP(LabelRef("nextBlock"))
	}
	fours := topBits(atLeast(apply(VPMAXUB, text, back3), 0xF0))
	TESTL(fours.As32(), fours.As32())
	JNZ(LabelRef("pairs"))
	fault(and(xor(mustContinue, continues), bytes(0x80)))
	top := or(high, shiftLeft(apply(VPSUBUSB, back2, bytes(0xE0)), 4))
	finish(apply(VPUNPCKLBW, low, top), apply(VPUNPCKHBW, low, top))

	Label("pairs")
	Comment("Of four bytes, the third gives the high surrogate and the fourth the low.")
	third, fourth := atLeast(back2, 0xF0), atLeast(back3, 0xF0)
	fault(and(xor(or(mustContinue, fourth), continues), bytes(0x80)))
	fault(apply(VPSUBUSB, text, bytes(0xF4)))
	fault(apply(VPCMPEQB, back1, choose(apply(VPCMPGTB, text, bytes(0x8F)), bytes(0xF4), load(bytes(0xF0)))))
	top = or(high, shiftLeft(and(apply(VPSUBUSB, back2, bytes(0xE0)), bytes(0x0F)), 4))
	top = choose(fourth, or(top, bytes(0xDC)), top)
	half := func(unpack func(...Op)) VecVirtual {
		units := apply(unpack, low, top)
		return choose(apply(unpack, third, third), apply(VPADDW, shiftRight(units, 4), words(0xD7C0)), units)
	}
	finish(half(VPUNPCKLBW), half(VPUNPCKHBW))
}
