package main

import (
	"io"
	"unsafe"

	_ "github.com/microsoft/go-mssqldb"
)

// go-mssqldb does not export what is timed here, so it is reached by name. The
// linker does not check the signatures; every job checks its result instead.

//go:linkname ucs22str github.com/microsoft/go-mssqldb.ucs22str
func ucs22str(s []byte) (string, error)

//go:linkname str2ucs2 github.com/microsoft/go-mssqldb.str2ucs2
func str2ucs2(s string) []byte

type tdsBuffer unsafe.Pointer

//go:linkname newTdsBuffer github.com/microsoft/go-mssqldb.newTdsBuffer
func newTdsBuffer(size uint16, transport io.ReadWriteCloser) tdsBuffer

//go:linkname beginRead github.com/microsoft/go-mssqldb.(*tdsBuffer).BeginRead
func beginRead(b tdsBuffer) (packetType uint8, err error)

//go:linkname readUint16 github.com/microsoft/go-mssqldb.(*tdsBuffer).uint16
func readUint16(b tdsBuffer) uint16

//go:linkname readUint32 github.com/microsoft/go-mssqldb.(*tdsBuffer).uint32
func readUint32(b tdsBuffer) uint32

//go:linkname readUint64 github.com/microsoft/go-mssqldb.(*tdsBuffer).uint64
func readUint64(b tdsBuffer) uint64
