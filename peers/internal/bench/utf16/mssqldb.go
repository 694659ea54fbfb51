package utf16

import (
	_ "unsafe" // for go:linkname

	_ "github.com/microsoft/go-mssqldb"
)

// go-mssqldb does not export its conversion, so it is reached by name. The linker
// does not check the signature; every contest checks the result instead.

//go:linkname ucs22str github.com/microsoft/go-mssqldb.ucs22str
func ucs22str(s []byte) (string, error)
