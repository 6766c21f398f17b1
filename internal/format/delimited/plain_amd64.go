package delimited

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// readByVectors is [plainReader.findCells], for a row without quotes, and then [readDigits].
// It returns the row's end or -1, and how many integers it has stored.
//
//go:noescape
func readByVectors(p *plainReader, text string, at int) (end, stored int)
