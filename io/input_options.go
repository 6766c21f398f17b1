package io

import (
	"fmt"

	"github.com/thence/thence/internal/format"
)

const defaultMaxRecord = 64 << 20

type inputOptions struct {
	morePaths  []string
	encoding   string
	maxRecord  *int
	plainFiles bool
	partitions partitionFilters
	ranges     []format.Range
}

// And gives an input more paths. The files of all its paths are read together
// in name order, and a file that several of them match is read once.
func And(paths ...string) Option {
	paths = append([]string(nil), paths...)
	return Option{"And", anyInput, func(o *options) { o.morePaths = append(o.morePaths, paths...) }}
}

// Encoding names the encoding of a text input, in place of the execution's default.
// It takes an IANA name or alias, such as "latin1" or "Shift_JIS". A file's byte
// order mark overrides it, except that "raw" passes all bytes on as they are.
func Encoding(name string) Option {
	return Option{"Encoding", textInput | delimitedInput, func(o *options) { o.encoding = name }}
}

// PlainFiles makes any file input read the files that a folder holds, where it would refuse because
// they may not be its rows: in a Delta, Iceberg or Hudi table, the output of a Spark stream, or an
// output that Hadoop or Spark has not committed. Deleted and uncommitted rows are then read too.
// Parts of no bytes are skipped, and so are a table's log and hidden names.
func PlainFiles() Option {
	return Option{"PlainFiles", anyInput, func(o *options) { o.plainFiles = true }}
}

// MaxRecord sets the length in bytes of an input's longest record, which is
// 64 MiB by default. A longer one fails the job, even where there is a trap.
func MaxRecord(bytes int) Option {
	return Option{"MaxRecord", anyInput, func(o *options) { o.maxRecord = &bytes }}
}

// recordLimit returns the length of the longest record.
func (o inputOptions) recordLimit() (int, error) {
	// Far below overflow, so that readers can add to the limit.
	const most = int(^uint(0) >> 2)
	switch {
	case o.maxRecord == nil:
		return defaultMaxRecord, nil
	case *o.maxRecord < 1:
		return 0, fmt.Errorf("io.MaxRecord(%d): the limit must be at least 1", *o.maxRecord)
	}
	return min(*o.maxRecord, most), nil
}
