package format

// A Signature is how every file of a binary format starts, even one with no records.
// Such formats compress inside the file, and tools name that codec in the file's ending.
type Signature string

// Signed is an input format that has a Signature.
type Signed interface{ Signature() Signature }
