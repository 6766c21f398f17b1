//go:build !amd64

package delimited

const hasVectors = false

func readByVectors(*plainReader, string, int) (end, stored int) { return -1, 0 }
