//go:build !amd64

package delimited

const hasVectors = false

func readByVectors(*plainReader, string, int, int, int, int64) int { return 0 }
