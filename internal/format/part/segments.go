package part

import (
	"bytes"
	"encoding/binary"
)

// A partitioned output's block is a run of segments: one of the format's blocks,
// its folder, and the lengths of the two. With the lengths last, the encoder can
// reopen the last segment and needs to remember nothing.
const segmentLengths = 8 + 4

func lastSegment(block []byte) (earlier, records, folder []byte) {
	folderEnd := len(block) - segmentLengths
	folderStart := folderEnd - int(binary.LittleEndian.Uint32(block[folderEnd+8:]))
	start := folderStart - int(binary.LittleEndian.Uint64(block[folderEnd:]))
	return block[:start], block[start:folderStart], block[folderStart:folderEnd]
}

// OpenSegment divides a block at the records to which a folder's next one is added.
func OpenSegment(block, folder []byte) (earlier, records []byte) {
	if len(block) > 0 {
		if before, last, lastFolder := lastSegment(block); bytes.Equal(lastFolder, folder) {
			return before, last
		}
	}
	return block, block[len(block):]
}

// CloseSegment returns the block in which the opened records have grown.
func CloseSegment(earlier, records, grown, folder []byte) (block []byte) {
	if len(grown) > 0 && cap(records) > 0 && &grown[0] == &records[:1][0] {
		block = earlier[:len(earlier)+len(grown)]
	} else {
		block = append(earlier, grown...)
	}
	block = binary.LittleEndian.AppendUint64(append(block, folder...), uint64(len(grown)))
	return binary.LittleEndian.AppendUint32(block, uint32(len(folder)))
}
