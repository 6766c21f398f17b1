package cluster

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"io"
	"slices"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/shuffle"
)

// A frame is one of these bytes, its payload's length, and the payload.
// Lengths and other numbers are of 32 bits, big-endian.
const (
	// JobFrame holds a [Round]'s Job.
	JobFrame = 'J'
	// AssignmentFrame holds one of its Assignments.
	AssignmentFrame = 'A'
	// PieceFrame holds a shuffle's op ID, the number of the worker that wrote it,
	// the number of a block among those, and neighbouring blocks from that one on.
	PieceFrame = 'P'
	// EndFrame ends a worker's input.
	EndFrame = 'E'
	// BlockFrame holds an op ID, the lengths of two keys, the keys, between which
	// all the block's groups lie, and the block. That starts with its checksum.
	BlockFrame = 'B'
	// ResultFrame ends the output of a worker that has succeeded.
	ResultFrame = 'R'
	// FailureFrame ends that of one that has failed.
	FailureFrame = 'F'

	frameHeader, pieceHeader = 5, 12
)

var order = binary.BigEndian

// WriteFrame writes a frame whose payload is given in parts.
func WriteFrame(w io.Writer, kind byte, parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	_, err := w.Write(order.AppendUint32([]byte{kind}, uint32(size)))
	for _, part := range parts {
		if err == nil && len(part) > 0 {
			_, err = w.Write(part)
		}
	}
	return err
}

// ReadFrame reads a frame, into buffer if that has room.
func ReadFrame(r io.Reader, buffer []byte) (kind byte, payload []byte, err error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := int(order.Uint32(header[1:]))
	payload = slices.Grow(buffer[:0], size)[:size]
	_, err = io.ReadFull(r, payload)
	return header[0], payload, err
}

// A job is what all the workers of a round are told.
type job struct {
	Args    []string
	Dir     string
	Config  exec.Portable
	Outline outline
	Earlier []pastExecution
	// Sides are the shuffles that the stage's sides read, by op ID.
	Sides map[int]parcel
}

// An assignment is what one worker is told.
type assignment struct {
	exec.Assignment
	// Worker is its number among the stage's Workers, of which Slots run at once.
	Worker, Workers, Slots int
}

// A parcel is PieceFrames for all workers. They are in a shared file if that is named. Such a file lasts as
// long as the scheduler, and every later task is told of it, so small parcels travel in the job instead.
type parcel struct {
	File   string
	Frames []byte
}

// These are the most bytes that travel in the job. A side's go to one stage, and a result's to all that follow.
const largestInlineSide, largestInlineResult = 1 << 20, 8 << 10

// A result is what one worker reports.
type result struct {
	exec.Outcome
	Samples map[int][]shuffle.Sample // by op ID
}

// encode is for types, which gob always takes.
func encode[T job | assignment | result | failure](message T) []byte {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(message); err != nil {
		panic(err)
	}
	return encoded.Bytes()
}

func decode[T job | assignment | result | failure](encoded []byte) (message T, err error) {
	err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&message)
	return message, err
}
