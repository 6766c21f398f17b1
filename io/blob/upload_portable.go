package blob

import (
	"cmp"
	"context"
	"io"

	"gocloud.dev/blob"

	"github.com/thence/thence/internal/mem/budget"
)

const (
	portablePart      = 8 << 20
	leastPortablePart = 1 << 20
)

// A portableUpload writes an object through a driver other than S3's, which makes buffers of its own.
// The bytes are spooled until they fill a part and the budget has room for those buffers, or else until Close.
type portableUpload struct {
	ctx     context.Context
	abandon context.CancelFunc
	bucket  *blob.Bucket
	key     string
	waiting *spool
	hold    budget.Hold
	driver  *blob.Writer
	err     error
}

func newPortableUpload(ctx context.Context, bucket *blob.Bucket, key string) *portableUpload {
	ctx, abandon := context.WithCancel(ctx)
	return &portableUpload{ctx: ctx, abandon: abandon, bucket: bucket, key: key, waiting: newSpool(ctx), hold: budget.HoldIn(ctx)}
}

func (u *portableUpload) Write(p []byte) (int, error) {
	if u.err == nil && u.driver == nil && u.waiting.size+int64(len(p)) > portablePart && u.hold.Try(budget.OnHeap[int64]((partsAtOnce+1)*portablePart)) {
		u.err = u.start(portablePart, partsAtOnce)
	}
	switch {
	case u.err != nil:
	case u.driver != nil:
		_, u.err = u.driver.Write(p)
	default:
		u.err = u.waiting.add(p, portablePart)
	}
	if u.err != nil {
		return 0, u.err
	}
	return len(p), nil
}

func (u *portableUpload) start(part int64, atOnce int) (err error) {
	defer u.waiting.free()
	u.driver, err = u.bucket.NewWriter(u.ctx, u.key, &blob.WriterOptions{IfNotExist: true, ContentType: contentType, BufferSize: int(part), MaxConcurrency: atOnce})
	if err == nil {
		_, err = io.Copy(u.driver, u.waiting.content())
	}
	return err
}

func (u *portableUpload) Close() error {
	defer u.abandon()
	defer u.hold.Release()
	defer u.waiting.free()
	err := cmp.Or(u.err, u.ctx.Err())
	if err == nil && u.driver == nil {
		part := max(leastPortablePart, u.waiting.size/maxParts+1)
		u.hold.Force(budget.OnHeap(part))
		err = u.start(part, 1)
	}
	if err != nil {
		u.abandon()
	}
	if u.driver == nil {
		return err
	}
	return cmp.Or(err, u.driver.Close())
}
