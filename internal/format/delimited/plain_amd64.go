package delimited

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// readByVectors is [plainReader.findCells] and then [readDigits], for a batch of the rows that start from at to end, in a text
// at the offset start, which must end in LF. It stops before a row that has quotes, needs care, is longer than longest or does not end in LF.
//
//go:noescape
func readByVectors(p *plainReader, text string, at, end, longest int, start int64) (rows int)
