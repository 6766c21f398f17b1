// Package format has a sub-package for each format or codec. They turn the bytes
// of files into values and back, by the rules of package schema.
package format

// A Feed is what a format needs of a chain.Feed, which has the types of its records.
type Feed interface {
	File(name string, line func(offset int64) (int64, error))
	At(offset int64)
	Reject(record string, cause error) bool
	Note(fact string)
	Advance(n int64)
}
