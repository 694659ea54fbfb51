//go:build purego

package testenv

// PureGo reports whether the build does without unsafe and assembly.
const PureGo = true
