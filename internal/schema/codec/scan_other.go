//go:build !amd64

package codec

const hasVectorScan = false

func firstBelow([]byte, byte) int { panic("not reached without hasVectorScan") }
