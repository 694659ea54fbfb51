package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
)

const (
	packetSize = 32 << 10
	headerSize = 8
)

var le = binary.LittleEndian

func readTable() table {
	return table{
		name: "reads",
		note: "ways to sum the integers of a 32 KiB packet, its copy into the buffer included; no driver is run",
		jobs: []job{readJob(2), readJob(4), readJob(8)},
	}
}

// A replay is a connection that gives one packet again after each rewind.
type replay struct {
	bytes.Reader
	io.WriteCloser // never used
	packet         []byte
}

func newReplay() *replay {
	packet := make([]byte, packetSize)
	must(rand.NewChaCha8([32]byte{}).Read(packet[headerSize:]))
	packet[0], packet[1] = 4, 1 // a reply, and its last packet
	binary.BigEndian.PutUint16(packet[2:], packetSize)
	return &replay{packet: packet}
}

// contender has sum read the packet once for each run.
func (r *replay) contender(name string, sum func() uint64) contender {
	return contender{name, func(n int) any {
		var last uint64
		for range n {
			r.Reset(r.packet)
			last = sum()
		}
		return last
	}}
}

func readJob(width int) job {
	conn := newReplay()
	count := (packetSize - headerSize) / width
	var want uint64
	for i, b := range conn.packet[headerSize:] {
		want += uint64(b) << (i % width * 8)
	}
	buf, theirs, layered := make([]byte, packetSize), newTdsBuffer(packetSize, conn), bufio.NewReaderSize(conn, packetSize)
	return job{fmt.Sprint(8*width, "-bit"), count, fmt.Sprint(want), []contender{
		conn.contender("in place", func() uint64 {
			must(io.ReadFull(conn, buf))
			return sumInPlace(buf[headerSize:], width)
		}),
		conn.contender("go-mssqldb", func() uint64 {
			must(beginRead(theirs))
			return sumTdsBuffer(theirs, width, count)
		}),
		conn.contender("io.ReadFull", func() uint64 {
			must(layered.Discard(headerSize))
			return sumReadFull(layered, width, count)
		}),
		conn.contender("binary.Read", func() uint64 {
			must(layered.Discard(headerSize))
			return sumBinaryRead(layered, width, count)
		}),
	}}
}

func sumInPlace(b []byte, width int) (sum uint64) {
	switch width {
	case 2:
		for i := 0; i+2 <= len(b); i += 2 {
			sum += uint64(le.Uint16(b[i : i+2]))
		}
	case 4:
		for i := 0; i+4 <= len(b); i += 4 {
			sum += uint64(le.Uint32(b[i : i+4]))
		}
	case 8:
		for i := 0; i+8 <= len(b); i += 8 {
			sum += le.Uint64(b[i : i+8])
		}
	}
	return sum
}

func sumTdsBuffer(b tdsBuffer, width, count int) (sum uint64) {
	switch width {
	case 2:
		for range count {
			sum += uint64(readUint16(b))
		}
	case 4:
		for range count {
			sum += uint64(readUint32(b))
		}
	case 8:
		for range count {
			sum += readUint64(b)
		}
	}
	return sum
}

func sumReadFull(r io.Reader, width, count int) (sum uint64) {
	var b [8]byte
	for range count {
		must(io.ReadFull(r, b[:width]))
		switch width {
		case 2:
			sum += uint64(le.Uint16(b[:]))
		case 4:
			sum += uint64(le.Uint32(b[:]))
		case 8:
			sum += le.Uint64(b[:])
		}
	}
	return sum
}

func sumBinaryRead(r io.Reader, width, count int) uint64 {
	switch width {
	case 2:
		return sumOf[uint16](r, count)
	case 4:
		return sumOf[uint32](r, count)
	}
	return sumOf[uint64](r, count)
}

func sumOf[T uint16 | uint32 | uint64](r io.Reader, count int) (sum uint64) {
	var v T
	for range count {
		if err := binary.Read(r, le, &v); err != nil {
			log.Fatal(err)
		}
		sum += uint64(v)
	}
	return sum
}

func must[T any](_ T, err error) {
	if err != nil {
		log.Fatal(err)
	}
}
