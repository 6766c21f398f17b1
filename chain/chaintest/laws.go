package chaintest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/writable"
)

// CheckValue returns an error unless each sample comes back from a shuffle as it
// went in: the law of [writable.ValueCoder], and of a type's own marshalling.
// T's method Equal(T) decides, if it has one. Otherwise every field must be the same.
func CheckValue[T any](samples ...T) error {
	return checkCodec("CheckValue", writable.Value[T], samples, func(_ writable.Codec[T], _ [][]byte, decoded []T) error {
		for i, sample := range samples {
			same := dumpValue(sample) == dumpValue(decoded[i])
			if own, ok := equalMethod(sample); ok {
				same = own(decoded[i])
			}
			if !same {
				return roundTripError("a value must come back as it went in", sample, decoded[i])
			}
		}
		return nil
	})
}

func equalMethod[T any](v T) (func(T) bool, bool) {
	for _, receiver := range []any{v, &v} {
		if own, ok := receiver.(interface{ Equal(T) bool }); ok {
			return own.Equal, true
		}
	}
	return nil, false
}

// CheckKey returns an error unless the samples keep the laws of [writable.KeyCoder].
// Their bytes sort as compare sorts them, and are equal just when it returns 0.
// A decoded key is the same key, and gives the same bytes again.
func CheckKey[T any](compare func(a, b T) int, samples ...T) error {
	return checkCodec("CheckKey", writable.Key[T], samples, func(codec writable.Codec[T], encoded [][]byte, decoded []T) error {
		relations := []string{"before", "the same key as", "after"}
		for i, a := range samples {
			for j, b := range samples[:i] {
				if want, got := cmp.Compare(compare(a, b), 0), bytes.Compare(encoded[i], encoded[j]); want != got {
					return fmt.Errorf("%s is %s %s, but by their bytes it is %s it", dumpValue(a), relations[want+1], dumpValue(b), relations[got+1])
				}
			}
		}
		for i, sample := range samples {
			again, err := codec.Append(nil, decoded[i])
			switch {
			case err != nil:
				return err
			case compare(sample, decoded[i]) != 0:
				return roundTripError("a decoded key must be the same key", sample, decoded[i])
			case !bytes.Equal(again, encoded[i]):
				return roundTripError("a decoded key must give the same bytes again", sample, decoded[i])
			}
		}
		return nil
	})
}

// checkCodec encodes all samples and then decodes all, so that any memory they share shows, and has the laws judge them.
func checkCodec[T any](name string, newCodec func() (writable.Codec[T], error), samples []T, laws func(writable.Codec[T], [][]byte, []T) error) error {
	return exec.Guard(plan.Label{Operator: "chaintest." + name}, func() error {
		if len(samples) == 0 {
			return errors.New("there are no samples to check")
		}
		codec, err := newCodec()
		if err != nil {
			return err
		}
		encoded, decoded := make([][]byte, len(samples)), make([]T, len(samples))
		for i, sample := range samples {
			encoded[i], err = codec.Append(nil, sample)
			if err != nil {
				return fmt.Errorf("%s: %w", dumpValue(sample), err)
			}
		}
		for i, sample := range samples {
			decoded[i], _, err = codec.Decode(slices.Clone(encoded[i]))
			if err != nil {
				return fmt.Errorf("%s: %w", dumpValue(sample), err)
			}
		}
		return laws(codec, encoded, decoded)
	})
}

func roundTripError[T any](law string, sample, decoded T) error {
	in, out := contrast(dumpValue(sample), dumpValue(decoded))
	return fmt.Errorf("%s\n\twent in:   %s\n\tcame back: %s", law, in, out)
}
