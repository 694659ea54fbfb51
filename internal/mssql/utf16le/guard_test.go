//go:build linux || darwin

package utf16le

import (
	"bytes"
	"os"
	"syscall"
	"testing"
	"unsafe"

	"github.com/millrace/millrace/internal/testkit"
)

// guardedPage returns a page between two that fault when touched.
func guardedPage(t *testing.T) []byte {
	size := os.Getpagesize()
	all, err := syscall.Mmap(-1, 0, 3*size, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	testkit.Check(t, err)
	t.Cleanup(func() { _ = syscall.Munmap(all) })
	page := all[size : 2*size : 2*size]
	testkit.Check(t, syscall.Mprotect(page, syscall.PROT_READ|syscall.PROT_WRITE))
	return page
}

// beside calls try with copies of src at the start of page, and at each
// distance from its end that a kernel could read across.
func beside(page, src []byte, try func(start int)) {
	copy(page, src)
	try(0)
	for gap := range 67 {
		start := len(page) - gap - len(src)
		copy(page[start:], src)
		try(start)
	}
}

func TestKernelsStayBetweenGuardPages(t *testing.T) {
	in, out := guardedPage(t), guardedPage(t)
	copy(in, bytes.Repeat([]byte{0xDC}, len(in)))
	last := func(n int) []byte { return out[len(out)-n:][:0] }
	check := func(name string, src, dst, got, want []byte) {
		if !bytes.Equal(got, want) {
			t.Fatalf("%s(% x)\n got % x\nwant % x", name, src, got, want)
		}
		if unsafe.SliceData(got) != unsafe.SliceData(dst) {
			t.Fatalf("%s(% x) left a buffer that had room", name, src)
		}
	}
	for _, alphabet := range alphabets {
		narrow := randomText(newRand(), alphabet, 140)
		wide := wantUTF16(narrow)
		for n := range 140 {
			want, dst := wantUTF8(wide[:n&^1]), last(roomForUTF8(n&^1))
			beside(in, wide[:n&^1], func(start int) {
				src := in[start:][:n&^1]
				check("AppendUTF8", src, dst, AppendUTF8(dst, src), want)
				got, _ := AppendColumn(dst, nil, in, []Span{{uint32(start), uint32(len(src))}})
				check("AppendColumn", src, dst, got, want)
			})
			want, dst = wantUTF16(narrow[:n]), last(roomForUTF16(n))
			beside(in, narrow[:n], func(start int) {
				src := in[start:][:n]
				check("AppendUTF16", src, dst, AppendUTF16(dst, src), want)
			})
		}
	}
}

func TestColumnGrowsBeforeItRunsOutOfRoom(t *testing.T) {
	out := guardedPage(t)
	for _, alphabet := range alphabets {
		src := wantUTF16(randomText(newRand(), alphabet, 200))
		for room := range 400 {
			checkColumn(t, out[len(out)-room:][:0], src, []Span{{0, 2}, {2, 34}, {}, {36, 130}, {0, 6}})
		}
	}
}
