//go:build !unix || aix || solaris

package transfer

// lockFolder does nothing where there is no flock. On Windows, an open folder could not be renamed.
func lockFolder(string) (unlock func(), err error) { return func() {}, nil }
