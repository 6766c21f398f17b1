package io

type outputOptions struct {
	parts       *int
	singleFile  bool
	compression *string

	replacePartitions, replaceDataset, append bool
}

// Parts divides an output's records evenly among n files, which hold them in
// order when read in name order.
func Parts(n int) Option {
	return Option{"Parts", anyOutput, func(o *options) { o.parts = &n }}
}

// SingleFile makes an output one plain file at its path, in place of a folder of parts.
func SingleFile() Option {
	return Option{"SingleFile", anyOutput, func(o *options) { o.singleFile = true }}
}

// ReplacePartitions makes an output with [Output.PartitionBy] replace the
// partitions that it has records for, and keep all others. It makes the dataset
// if that is absent, and needs no [chain.Overwrite]. A dataset with other
// partition columns, in another format or with conflicting columns is refused.
//
// With [Partitions] it replaces all that those accept, so one that gets no
// records is removed. A record for any other partition then fails the job.
//
// Jobs with this option may write one dataset at once. They publish in turn, and
// a partition holds the records of the last to write it.
func ReplacePartitions() Option {
	return Option{"ReplacePartitions", anyOutput, func(o *options) { o.replacePartitions = true }}
}

// Append makes an output add its files to a folder, or to its partitions, and remove none. They
// are read after those that were there. It makes the dataset if that is absent, needs
// no [chain.Overwrite], and refuses the datasets that [ReplacePartitions] does.
//
// Jobs with either option may write one dataset at once. If a job fails or is
// killed before its rows can be read, they are taken out again, so the rerun adds them once.
func Append() Option {
	return Option{"Append", anyOutput, func(o *options) { o.append = true }}
}

// ReplaceDataset makes an output replace all the parts and partitions in its
// folder, whatever their columns and format. It makes the folder if that is
// absent, and needs no [chain.Overwrite]. A folder that also holds a file which
// no job wrote is refused.
func ReplaceDataset() Option {
	return Option{"ReplaceDataset", anyOutput, func(o *options) { o.replaceDataset = true }}
}

// Compression compresses an output's parts, or its stream, with "gzip", "zstd"
// or "lz4". A path that ends in .gz, .zst or .lz4 needs no such option, and a
// [SingleFile] must have the ending, since readers go by it. "lz4hadoop" writes
// .lz4 in the layout that Hadoop and Spark read, and the lz4 program does not.
//
// For any file input it names the codec of all its files, whatever their endings:
// one of those, "bzip2", "xz", "snappy", "deflate" or "zip", or "none".
func Compression(codec string) Option {
	return Option{"Compression", anyInput | anyOutput, func(o *options) { o.compression = &codec }}
}
