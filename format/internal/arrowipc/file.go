package arrowipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/millrace/millrace/format/internal/exact"
)

const (
	tailSize   = 4 + int64(len(fileMagic)) // the footer's size, and the magic again
	maxPadding = 128
)

var errFooter = errors.New("the Arrow file does not end with its footer, so it may have been cut short or damaged")

// firstMessage returns where the stream starts, given the start of a file.
func firstMessage(head []byte) int {
	return len(head) - len(bytes.TrimLeft(head[len(fileMagic):], "\x00"))
}

// footerSize reads the end of a file.
func footerSize(end []byte) (int64, error) {
	end, ok := bytes.CutSuffix(end, []byte(fileMagic))
	if !ok || len(end) < 4 {
		return 0, errFooter
	}
	return int64(binary.LittleEndian.Uint32(end[len(end)-4:])), nil
}

// checkFile checks the footer, and the metadata of every message that it lists.
func checkFile(file *io.SectionReader, memory *allocator) error {
	tail, err := exact.ReadAt(nil, file, max(file.Size()-tailSize, 0), min(file.Size(), tailSize))
	if err != nil {
		return err
	}
	size, err := footerSize(tail)
	if err != nil {
		return err
	}
	footer, err := readMetadata(nil, file, file.Size()-tailSize-size, size)
	if err != nil {
		return err
	}
	var v views
	blocks, err := checkFooter(footer, &v)
	if err != nil {
		return err
	}
	end, err := schemaEnd(file)
	if err != nil {
		return err
	}
	var metadata []byte
	room := file.Size()
	for _, b := range blocks {
		if room -= b.metadata; b.body < 0 || b.body > room {
			return exact.Damaged("its batches claim more bytes than it has")
		}
		if metadata, err = readMetadata(metadata, file, b.offset, b.metadata); err != nil {
			return err
		}
		m, err := checkMessage(bytes.TrimPrefix(metadata, []byte(continuation))[4:], &v)
		if m.body = b.body; err == nil {
			err = memory.admit(m, io.NewSectionReader(file, b.offset+b.metadata, b.body))
		}
		if err != nil {
			return err
		}
		room, end = room-b.body, max(end, b.offset+b.metadata+b.body)
	}
	next, err := exact.ReadAt(nil, file, end, 8)
	if messageSize(next) > 0 {
		return exact.Damaged("it has a batch that its footer does not list")
	}
	return err
}

func readMetadata(buf []byte, file *io.SectionReader, at, size int64) ([]byte, error) {
	if size > maxMetadata {
		return nil, errMetadata
	}
	return exact.ReadAt(buf, file, at, size)
}

// schemaEnd returns where a file's first batch would start.
func schemaEnd(file *io.SectionReader) (int64, error) {
	head, err := exact.ReadAt(nil, file, 0, min(file.Size(), maxPadding))
	if err != nil {
		return 0, err
	}
	start := firstMessage(head)
	return int64(start) + messageSize(head[start:]), nil
}

// messageSize returns the size, without its body, of the message that data starts with, or 0.
func messageSize(data []byte) int64 {
	if len(data) < 8 || string(data[:4]) != continuation || binary.LittleEndian.Uint32(data[4:]) == 0 {
		return 0
	}
	return 8 + int64(binary.LittleEndian.Uint32(data[4:]))
}
