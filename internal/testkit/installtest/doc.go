// Package installtest holds only tests. They keep imports running one way, and keep
// small what a program must download and compile to use one database.
package installtest
