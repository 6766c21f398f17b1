package seqfile

import "unsafe"

// as gives a value another type of the same kind, such as a named string for a
// string. It is sound because callers choose From by the reflect.Kind of To,
// or the reverse, so that the two have the same layout.
func as[To, From any](value From) To { return *(*To)(unsafe.Pointer(&value)) }
