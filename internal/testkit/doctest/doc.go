// Package doctest holds only tests, which keep README.md, SECURITY.md and docs/
// true to the tree: every relative link and anchor resolves, and every Go
// snippet compiles, and every package that a go command names is there. Snippets
// are not run. The tests of cmd/millrace check the docs' millrace commands.
//
// A snippet is any imports and then statements, which become the body of a
// function that returns an error. It may use the packages and the variables
// that snippets_test.go lists without importing or declaring them.
package doctest
