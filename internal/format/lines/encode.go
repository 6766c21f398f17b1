package lines

import (
	"errors"
	"fmt"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema/codec"
)

// Encoder returns a function that appends the key and the value at two addresses as a line of Hadoop's text.
func Encoder(keys, values *codec.TextForm, key, value mem.Address, keepCR bool) func(block []byte) ([]byte, error) {
	keys.KeepCR, values.KeepCR = keepCR, keepCR
	hasKey, hasValue := len(keys.Columns()) > 0, len(values.Columns()) > 0
	return func(block []byte) (row []byte, err error) {
		row = block
		if hasKey {
			row, err = keys.Append(row, key, !hasValue)
			if err != nil {
				return block, unwritable("key", err)
			}
		}
		if hasKey && hasValue {
			row = append(row, '\t')
		}
		if hasValue {
			row, err = values.Append(row, value, true)
			if err != nil {
				return block, unwritable("value", err)
			}
		}
		return append(row, '\n'), nil
	}
}

func unwritable(side string, err error) error {
	if errors.Is(err, codec.ErrSeparator) {
		return fmt.Errorf("in the %s, %w: use io.CSVOutput, which quotes them", side, err)
	}
	return fmt.Errorf("in the %s, %w", side, err)
}
