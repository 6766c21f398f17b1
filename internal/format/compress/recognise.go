package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"

	files "github.com/thence/thence/internal/files/source"
)

// CheckPlain returns an error if a file's content, which starts with head, is compressed.
func CheckPlain(file *files.File, head []byte) error {
	switch name := recognise(head); {
	case name == "":
		return nil
	case file.Decompress != nil:
		return fmt.Errorf("the file is compressed twice, with %s inside: decompress it once first", name)
	default:
		return errors.New(advise(name))
	}
}

// advise says how to read data that looks like that of a codec, or of none.
func advise(name string) string {
	if name == "" {
		return fmt.Sprintf("if it is not compressed, give the option io.Compression(%q)", None)
	}
	return fmt.Sprintf("the data looks compressed with %s: give the option io.Compression(%[1]q), or the file the ending %s",
		name, byName(name).Endings[0])
}

// recognise names the codec whose data starts as head does, or returns "".
func recognise(head []byte) string {
	for _, codec := range codecs {
		if slices.ContainsFunc(codec.magic, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }) {
			return codec.Name
		}
	}
	if startsZlib(head) {
		return "deflate"
	}
	return hadoopCodec(head)
}

// startsZlib tries the data, since text can have zlib's two bytes.
func startsZlib(head []byte) bool {
	if len(head) < 2 || head[0] != 0x78 || !slices.Contains([]byte{0x01, 0x9c, 0xda}, head[1]) {
		return false
	}
	decoder, err := zlib.NewReader(bytes.NewReader(head))
	if err == nil {
		_, err = io.Copy(io.Discard, decoder)
	}
	return err == nil || len(head) >= files.HeadSize && errors.Is(err, io.ErrUnexpectedEOF)
}

// hadoopCodec knows [hadoopBlocks] of the default size by their two lengths. A snappy chunk repeats the first.
func hadoopCodec(head []byte) string {
	const lengths, block, overhead = 8, 256 << 10, 32
	if len(head) <= lengths {
		return ""
	}
	plain, stored := binary.BigEndian.Uint32(head), binary.BigEndian.Uint32(head[4:])
	if plain == 0 || plain > block || stored == 0 || stored > plain+plain/6+overhead {
		return ""
	}
	if repeated, _ := binary.Uvarint(head[lengths:]); repeated == uint64(plain) {
		return "snappy"
	}
	return "lz4"
}
