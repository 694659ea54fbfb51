// Package installtest holds only a test, which keeps small what a program must
// download and compile to use the root package and one driver.
package installtest
