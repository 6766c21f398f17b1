// Package blob lets inputs and outputs take the URLs of object stores. Import
// it for that effect:
//
//	import _ "github.com/thence/thence/io/blob"
//
// It serves s3://bucket/key, or s3a://, with the endpoint, region and credentials that the
// AWS command line would use. Importing another driver of gocloud.dev/blob as
// well, such as gcsblob, adds that driver's scheme.
//
// A folder is the prefix that some keys share, up to a slash. See
// docs/stores.md for the settings, and for what a reader may see of an output.
package blob

import (
	"context"
	"errors"

	"gocloud.dev/blob"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
)

var registered = newStore()

func init() {
	vfs.RegisterFallback(func(scheme string) (vfs.FS, bool) {
		return registered, blob.DefaultURLMux().ValidBucketScheme(scheme)
	})
}

// store serves the buckets of every driver.
type store struct{ remote.Store[*bucket] }

func newStore() *store {
	return &store{remote.Store[*bucket]{Route: func(ctx context.Context, url remote.URL) (string, func() (*bucket, error), error) {
		return url.Host, func() (*bucket, error) { return openBucket(ctx, url) }, nil
	}}}
}

func (*store) Rename(_ context.Context, from, _ string) error {
	url, err := remote.Parse("rename", from)
	if err != nil {
		return err
	}
	return url.Fail("rename", errors.ErrUnsupported)
}

func (s *store) Copy(ctx context.Context, from, to string, replace bool) error {
	b, source, err := s.Locate(ctx, "copy", from)
	if err != nil {
		return err
	}
	other, target, err := s.Locate(ctx, "copy", to)
	if err != nil {
		return err
	}
	if other != b {
		return source.Fail("copy", errors.ErrUnsupported)
	}
	return source.Fail("copy", b.Explain(b.copy(ctx, keyOf(source.Path), keyOf(target.Path), replace)))
}
