//go:build !linux

package stream

import (
	"context"
	"io"
)

func interruptible(ctx context.Context, source io.Reader) io.Reader {
	return &detached{ctx: ctx, source: source}
}
