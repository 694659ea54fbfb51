//go:build purego || !amd64

package peek

// GatherPresent has no vector form here. It takes no rows, and leaves all to the caller.
func GatherPresent[T Number](dst []T, w Window, cursors []int32, nulls []byte, nullBit byte, skip, limit int) int {
	return 0
}
