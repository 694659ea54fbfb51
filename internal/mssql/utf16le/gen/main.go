// Gen writes the AVX2 kernels of package utf16le. It is a module of its own so
// that avo stays out of the go.mod of programs that only want a driver.
//
// Run it with go generate in the parent folder.
package main

import (
	"log"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	pageSize = 4096 // the smallest that any system uses
	window   = 64   // the most that a kernel loads at once
	slack    = 64   // as in package utf16le
)

func main() {
	ConstraintExpr("!purego")
	declareTailMask()
	stringToUTF8()
	columnToUTF8()
	stringToUTF16()
	Generate()
}

// param returns where a parameter or result lies on the stack.
func param(c gotypes.Component) Mem {
	b, err := c.Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return b.Addr
}

// A cursor walks a string. The index counts up to zero, so that one register
// is the position, the loop's test and the choice of tail mask.
type cursor struct {
	dst, end, index Register

	// spill is where the tail is moved when it lies too near the end of a page.
	// It is nil when the caller has checked that a window past end can be read.
	spill *Mem
}

// stringCursor starts on the parameters dst and src.
func stringCursor() cursor {
	spill := AllocLocal(2 * window)
	c := cursor{
		dst:   Load(Param("dst").Base(), GP64()),
		end:   Load(Param("src").Base(), GP64()),
		index: Load(Param("src").Len(), GP64()),
		spill: &spill,
	}
	ADDQ(c.index, c.end)
	NEGQ(c.index)
	return c
}

func (c cursor) in(offset int) Mem { return Mem{Base: c.end, Index: c.index, Scale: 1, Disp: offset} }

func (c cursor) out(offset int) Mem { return Mem{Base: c.dst, Disp: offset} }

// loadTail loads the last 1 to 64 bytes, padded with zeros. Zeros are ASCII, so
// the usual code converts them, and their known size is taken off afterwards.
func (c cursor) loadTail(name string, into ...VecVirtual) {
	if c.spill != nil {
		c.leavePageEnd(name + "Readable")
	}
	mask := address(tailMask)
	for i, v := range into {
		VMOVDQU(c.in(32*i), v)
		VPAND(Mem{Base: mask, Index: c.index, Scale: 1, Disp: window + 32*i}, v, v)
	}
}

// leavePageEnd makes it safe to read a window past the end of the string.
func (c cursor) leavePageEnd(readable string) {
	Comment("Near the end of a page, go on in a copy of the last 64 bytes.")
	t, v := GP64(), YMM()
	LEAQ(Mem{Base: c.end, Disp: window - 1}, t)
	TESTL(U32(pageSize-window), t.As32())
	JNZ(LabelRef(readable))
	for offset := 0; offset < window; offset += 32 {
		VMOVDQU(Mem{Base: c.end, Disp: offset - window}, v)
		VMOVDQU(v, c.spill.Offset(offset))
	}
	LEAQ(c.spill.Offset(window), c.end)
	Label(readable)
}

// returnSize returns how many bytes were written to the parameter dst.
func (c cursor) returnSize() {
	SUBQ(Load(Param("dst").Base(), GP64()), c.dst)
	Store(c.dst, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// A packing is a table of byte shuffles in package utf16le, and the mask whose
// bytes choose from it.
type packing struct {
	table Register
	mask  GPVirtual
}

func table(name string) Register { return address(NewDataAddr(Symbol{Name: "·" + name}, 0)) }

// shuffle packs the two lanes of v as the given bytes of the mask say.
func (p packing) shuffle(v VecVirtual, lowByte, highByte int) {
	control := YMM()
	VMOVDQU(p.entry(lowByte), control.AsX())
	VINSERTI128(U8(1), p.entry(highByte), control, control)
	VPSHUFB(control, v, v)
}

func (p packing) entry(maskByte int) Mem {
	t := GP64()
	RORXL(U8((8*maskByte+28)%32), p.mask.As32(), t.As32())
	ANDL(U32(0xFF0), t.As32())
	return Mem{Base: p.table, Index: t, Scale: 1}
}

// count returns how many bits are set in the first n bytes of the mask.
func (p packing) count(n int) Register {
	t := GP64()
	if n == 4 {
		POPCNTL(p.mask.As32(), t.As32())
		return t
	}
	MOVL(p.mask.As32(), t.As32())
	SHLL(U8(32-8*n), t.As32())
	POPCNTL(t.As32(), t.As32())
	return t
}

// store writes four packed groups, which are the low lanes of a and b and then
// their high lanes. A group is base bytes long, plus scale for each bit set.
func (p packing) store(c cursor, a, b VecVirtual, base int, scale uint8) {
	after := func(groups int) Mem {
		return Mem{Base: c.dst, Index: p.count(groups), Scale: scale, Disp: groups * base}
	}
	VMOVDQU(a.AsX(), c.out(0))
	VMOVDQU(b.AsX(), after(1))
	VEXTRACTI128(U8(1), a, after(2))
	VEXTRACTI128(U8(1), b, after(3))
	LEAQ(after(4), c.dst)
}
