package atomicfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestFileIsWholeOrUntouched(t *testing.T) {
	path, failure := filepath.Join(t.TempDir(), "file"), errors.New("failed")
	data := make([]byte, 3*blockSize+1)
	rand.Read(data)
	for _, size := range []int{0, 1, blockSize - 1, blockSize, len(data)} {
		for _, piece := range []int{4099, len(data)} {
			write := func(data []byte, result error) error {
				return Write(path, func(w io.Writer) error {
					for chunk := range slices.Chunk(data, piece) {
						if n, err := w.Write(chunk); n != len(chunk) || err != nil {
							t.Errorf("wrote %d of %d bytes: %v", n, len(chunk), err)
						}
					}
					return result
				})
			}
			if err := write(data[:size], nil); err != nil {
				t.Fatal(err)
			}
			if err := write(data[1:blockSize+2], failure); err != failure {
				t.Errorf("the failure became %v", err)
			}
			got, err := os.ReadFile(path)
			if entries, _ := os.ReadDir(filepath.Dir(path)); err != nil || !bytes.Equal(got, data[:size]) || len(entries) != 1 {
				t.Errorf("%d bytes in pieces of %d: got %d, among %v: %v", size, piece, len(got), entries, err)
			}
		}
	}
}

func TestFailureOfAnEarlierBlockIsReported(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil || file.Close() != nil {
		t.Fatal(err)
	}
	w := newBlockWriter(file)
	defer w.release()
	if _, err := w.Write(make([]byte, 2*blockSize)); !errors.Is(err, os.ErrClosed) || !errors.Is(w.flush(), os.ErrClosed) {
		t.Errorf("writing to a closed file gave %v", err)
	}
}
