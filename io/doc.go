// Package io holds the inputs that start a chain and the outputs that end one.
//
// An input's path is a file, a folder, a glob, a pipe, or "-" for standard input;
// [And] adds more. Folders are read recursively, without the names that start
// with "_" or ".", other than partitions. A table with a log, or an unfinished
// output, is refused without [PlainFiles]. Files come in name order, big ones are
// read in parallel, and those with an ending such as .gz, .zst, .xz or .zip are
// decompressed; [Compression] names the codec of others. A path that matches
// nothing is an error, and so is a file that changes during the job. A bad record
// fails the job with its file, line and cause, unless the chain traps it.
// [FileInput] gives all this to a [Format] of your own.
//
// An output is a step that passes its records on. What it writes to files
// appears only when the whole job has succeeded.
//
// Inputs and outputs share one [Option] type. Formats and stores that need a
// heavy dependency are in sub-packages.
package io
