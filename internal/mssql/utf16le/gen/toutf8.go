package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func stringToUTF8() {
	TEXT("vectorToUTF8", NOSPLIT, "func(dst, src []byte) int")
	c := stringCursor()
	toUTF8(c, c.returnSize)
}

func columnToUTF8() {
	// avo wants only the size of a Span.
	TEXT("vectorColumn", NOSPLIT, "func(data []byte, ends []int32, src []byte, spans []uint64) (size, done int)")
	c := cursor{dst: Load(Param("data").Len(), GP64()), end: GP64(), index: GP64()}
	data := Load(Param("data").Base(), GP64())
	dstLimit := Load(Param("data").Cap(), GP64())
	srcLimit := Load(Param("src").Len(), GP64())
	spans := Load(Param("spans").Base(), GP64())
	done := GP64()
	ADDQ(data, c.dst)
	LEAQ(Mem{Base: data, Index: dstLimit, Scale: 1, Disp: -slack}, dstLimit)
	SUBQ(U8(window), srcLimit)
	XORL(done.As32(), done.As32())

	Label("span")
	MOVL(Mem{Base: spans, Index: done, Scale: 8}, c.end.(GPVirtual).As32())
	MOVL(Mem{Base: spans, Index: done, Scale: 8, Disp: 4}, c.index.(GPVirtual).As32())
	ADDQ(c.index, c.end)
	checkSpan(c, srcLimit, dstLimit)
	ADDQ(param(Param("src").Base()), c.end)
	NEGQ(c.index)

	toUTF8(c, func() {
		size := GP64()
		MOVQ(c.dst, size)
		SUBQ(data, size)
		MOVL(size.As32(), Mem{Base: Load(Param("ends").Base(), GP64()), Index: done, Scale: 4})
		INCQ(done)
		CMPQ(done, param(Param("spans").Len()))
		JLT(LabelRef("span"))
		JMP(LabelRef("stop"))
	})

	Label("stop")
	SUBQ(data, c.dst)
	Store(c.dst, Return("size"))
	Store(done, Return("done"))
	VZEROUPPER()
	RET()
}

// checkSpan takes the span's end offset in c.end and its length in c.index.
func checkSpan(c cursor, srcLimit, dstLimit Register) {
	Comment("Stop at a span that is near the end of src, is odd or may not fit.")
	CMPQ(c.end, srcLimit)
	JGT(LabelRef("stop"))
	worst := GP64()
	MOVQ(c.index, worst)
	SHRQ(U8(1), worst)
	JCS(LabelRef("stop"))
	ADDQ(c.index, worst)
	ADDQ(c.dst, worst)
	CMPQ(worst, dstLimit)
	JGT(LabelRef("stop"))
}

// toUTF8 converts one string and then runs finish, which must not fall through.
// ASCII goes 32 units at a time; other text goes in blocks of 16, each by the
// cheapest code that suits all its units.
func toUTF8(c cursor, finish func()) {
	units := YMM()
	asciiToUTF8(c, units, finish)

	Label("blockTail")
	TESTQ(c.index, c.index)
	JGE(LabelRef("unpad"))
	c.loadTail("block", units)
	JMP(LabelRef("block"))

	Label("nextBlock")
	ADDQ(U8(32), c.index)
	CMPQ(c.index, I8(-32))
	JGT(LabelRef("blockTail"))
	VMOVDQU(c.in(0), units)
	Label("block")
	VPTEST(words(0xF800), units)
	JNZ(LabelRef("wide"))
	narrowToUTF8(c, units)
	wideToUTF8(c, units)

	Label("asciiBlock")
	VMOVDQU(packASCII(units, units).AsX(), c.out(0))
	ADDQ(U8(16), c.dst)
	ADDQ(U8(32), c.index)
	JLT(LabelRef("ascii"))

	Label("unpad")
	SARQ(U8(1), c.index)
	SUBQ(c.index, c.dst)
	finish()
}

// asciiToUTF8 converts until the string ends, or jumps to block with its units.
func asciiToUTF8(c cursor, units VecVirtual, finish func()) {
	more := YMM()
	convert := func() {
		VPTEST(words(0xFF80), or(units, more))
		JNZ(LabelRef("block"))
		VMOVDQU(packASCII(units, more), c.out(0))
	}
	Label("ascii")
	CMPQ(c.index, I8(-window))
	JGE(LabelRef("asciiTail"))
	Label("asciiLoop")
	VMOVDQU(c.in(0), units)
	VMOVDQU(c.in(32), more)
	convert()
	ADDQ(U8(window/2), c.dst)
	ADDQ(U8(window), c.index)
	CMPQ(c.index, I8(-window))
	JLT(LabelRef("asciiLoop"))

	Label("asciiTail")
	c.loadTail("ascii", units, more)
	convert()
	SARQ(U8(1), c.index)
	SUBQ(c.index, c.dst)
	finish()
}

func packASCII(a, b VecVirtual) VecVirtual { return apply(VPERMQ, apply(VPACKUSWB, a, b), U8(0xD8)) }

// narrowToUTF8 converts a block with no unit above U+07FF.
func narrowToUTF8(c cursor, units VecVirtual) {
	Comment("One or two bytes a unit.")
	two := apply(VPCMPGTW, units, words(0x007F))
	p := packing{mask: topBits(apply(VPACKSSWB, two, two))}
	ANDL(U32(0x00FF00FF), p.mask.As32())
	JZ(LabelRef("asciiBlock"))
	p.table = table("packNarrow")
	last := and(shiftLeft(units, 8), words(0x3F00))
	text := choose(two, or(or(shiftRight(units, 6), words(0x80C0)), last), units)
	p.shuffle(text, 0, 2)
	VMOVDQU(text.AsX(), c.out(0))
	VEXTRACTI128(U8(1), text, Mem{Base: c.dst, Index: p.count(1), Scale: 1, Disp: 8})
	LEAQ(Mem{Base: c.dst, Index: p.count(4), Scale: 1, Disp: 16}, c.dst)
	JMP(LabelRef("nextBlock"))
}

// wideToUTF8 converts any block.
func wideToUTF8(c cursor, units VecVirtual) {
	Label("wide")
	Comment("One to three bytes a unit.")
	zero := YMM()
	VPXOR(zero, zero, zero)
	top := and(units, words(0xF800))
	ascii := apply(VPCMPEQW, and(units, words(0xFF80)), zero)
	narrow := apply(VPCMPEQW, top, zero)
	marks := and(narrow, words(0x0040))
	surrogate := apply(VPCMPEQW, top, words(0xD800))
	found := topBits(surrogate)
	TESTL(found.As32(), found.As32())
	JNZ(LabelRef("surrogates"))
	spreadAndPack(c, units, ascii, narrow, marks)
	JMP(LabelRef("nextBlock"))

	Label("surrogates")
	Comment("Each half of a pair gives two of its four bytes; a lone half is U+FFFD.")
	high := apply(VPCMPEQW, and(units, words(0xFC00)), words(0xD800))
	lastIsHigh := topBits(high)
	low := xor(surrogate, high)
	pairedHigh, pairedLow := and(high, nextWord(low)), and(low, previousWord(high))
	bits := and(units, words(0x03FF))
	highBits := shiftRight(apply(VPADDW, bits, words(0x0040)), 2)
	lowBits := or(shiftLeft(previousWord(units), 10), bits)
	mended := choose(pairedLow, lowBits, choose(pairedHigh, highBits, choose(surrogate, words(0xFFFD), units)))
	spreadAndPack(c, mended, ascii, or(narrow, or(pairedHigh, pairedLow)), or(marks, and(pairedHigh, words(0x0070))))
	TESTL(lastIsHigh.As32(), lastIsHigh.As32())
	JPL(LabelRef("nextBlock"))
	Comment("The block ends in a high half: take back its U+FFFD and start the next with it.")
	SUBQ(U8(3), c.dst)
	SUBQ(U8(2), c.index)
	JMP(LabelRef("nextBlock"))
}

// spreadAndPack lays each unit out as packWide expects and writes the bytes it
// needs. Narrow units take two bytes at most, the first with marks added.
func spreadAndPack(c cursor, units, ascii, narrow, marks VecVirtual) {
	p := packing{table("packWide"), topBits(or(shiftRight(ascii, 8), shiftLeft(narrow, 8)))}
	NOTL(p.mask.As32())
	sixes := or(and(shiftRight(units, 6), words(0x003F)), and(shiftLeft(units, 8), words(0x3F00)))
	rest := choose(ascii, units, or(sixes, or(marks, words(0x8080))))
	lead := or(shiftRight(units, 12), words(0x00E0))
	a, b := apply(VPUNPCKLWD, rest, lead), apply(VPUNPCKHWD, rest, lead)
	p.shuffle(a, 0, 2)
	p.shuffle(b, 1, 3)
	p.store(c, a, b, 4, 1)
}

// previousWord and nextWord give each word's neighbour, or zero at the edge.
func previousWord(v VecVirtual) VecVirtual { return align(lanes(v, v, 0x08), v, 14) }
func nextWord(v VecVirtual) VecVirtual     { return align(v, lanes(v, v, 0x81), 2) }
