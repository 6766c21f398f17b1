package chain_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/thence/thence/chain"
)

// A memoryOutput is an Output, and its own Commit, that publishes each part as a string.
type memoryOutput struct {
	parts     int
	location  string
	attempts  map[chain.Attempt]*bytes.Buffer
	prepared  []string
	published []string
}

func appendRow(dst []byte, k string, v int64) ([]byte, error) {
	return fmt.Appendf(dst, "%q %d\n", k, v), nil
}

func (o *memoryOutput) Describe() (chain.Target, error) {
	return chain.Target{Kind: "Memory", Location: cmp.Or(o.location, fmt.Sprintf("%p", o)), Parts: o.parts}, nil
}

func (o *memoryOutput) Begin(context.Context, chain.Settings, []string) (chain.Commit, error) {
	o.attempts = map[chain.Attempt]*bytes.Buffer{}
	return o, nil
}

func (o *memoryOutput) Encoder(chain.Settings) (func([]byte, string, int64) ([]byte, error), error) {
	return appendRow, nil
}

type bufferCloser struct{ *bytes.Buffer }

func (bufferCloser) Close() error { return nil }

func (o *memoryOutput) Create(_ context.Context, _ chain.Settings, attempt chain.Attempt) (io.WriteCloser, error) {
	o.attempts[attempt] = new(bytes.Buffer)
	return bufferCloser{o.attempts[attempt]}, nil
}

func (o *memoryOutput) Staging() string { return "memory" }

func (o *memoryOutput) Prepare(_ context.Context, attempts []chain.Attempt) error {
	for _, attempt := range attempts {
		o.prepared = append(o.prepared, o.attempts[attempt].String())
	}
	return nil
}

func (o *memoryOutput) Publish(context.Context) error { o.published = o.prepared; return nil }
func (o *memoryOutput) Undo(context.Context) error    { o.published = nil; return nil }
func (o *memoryOutput) Close(context.Context) error   { o.prepared = nil; return nil }
