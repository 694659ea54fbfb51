//go:build !linux

package atomicfile

import "os"

func bypassCache(*os.File, bool) {}
