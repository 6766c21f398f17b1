package blob

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
)

const (
	// S3 takes up to maxParts parts of at least firstPart bytes. The length of
	// an output is not known in advance, so parts double every partsOfASize.
	maxParts     = 10_000
	firstPart    = 5 << 20
	partsOfASize = 1000
	// partsAtOnce travel while one more is filled, if the budget has room for them.
	partsAtOnce = 2
	// abortWithin bounds the request that tidies up after a cancel.
	abortWithin = 15 * time.Second
	// writerField is the metadata by which an upload knows its own object.
	writerField = "thence-writer"
)

// partSize is the length of the part that follows sent others.
func partSize(sent int) int64 { return firstPart << (sent / partsOfASize) }

// upload writes one S3 object: in one request if it fits a part, and else part by part.
// The SDK's own uploader has one part size, which caps either the object or
// memory, and leaves its parts behind when it is cancelled.
type upload struct {
	ctx      context.Context
	bucket   *s3Bucket
	key      string
	metadata map[string]string

	filling *spool
	// inFlight spools are being sent, or have come back by way of sent.
	inFlight int
	sent     chan *spool
	err      error

	id       *string // of the multipart upload, once there is one
	checksum types.ChecksumAlgorithm
	parts    []*types.CompletedPart
	senders  *errgroup.Group
	sending  context.Context // ends when a part fails
}

func newUpload(ctx context.Context, bucket *s3Bucket, key string) *upload {
	return &upload{ctx: ctx, bucket: bucket, key: key, metadata: map[string]string{writerField: rand.Text()}, filling: newSpool(ctx)}
}

func (u *upload) Write(p []byte) (int, error) {
	done := 0
	for u.err == nil && done < len(p) {
		size := partSize(len(u.parts))
		if n := int(min(size-u.filling.size, int64(len(p)-done))); n > 0 {
			u.err = u.filling.add(p[done:done+n], size)
			done += n
			continue
		}
		u.err = u.sendPart()
		if u.err == nil {
			u.filling = u.nextSpool()
		}
	}
	return done, u.err
}

// nextSpool adds a spool if all are travelling and the budget has room. Otherwise it waits for one.
func (u *upload) nextSpool() *spool {
	next, size := newSpool(u.ctx), partSize(len(u.parts))
	if len(u.sent) == 0 && u.inFlight <= partsAtOnce && next.reserve(size) {
		return next
	}
	for {
		next = <-u.sent
		u.inFlight--
		if next.reserve(size) || u.inFlight == 0 {
			return next
		}
		next.free()
	}
}

// sendPart sends what has been filled, in the background.
func (u *upload) sendPart() error {
	if u.id == nil {
		if err := u.begin(); err != nil {
			return err
		}
	}
	if u.sending.Err() != nil {
		return errors.Join(u.senders.Wait(), u.ctx.Err())
	}
	if len(u.parts) == maxParts {
		return errors.New("the object is larger than one S3 upload can be")
	}
	body, part := u.filling, &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1))}
	u.parts, u.filling = append(u.parts, part), newSpool(u.ctx)
	u.inFlight++
	u.senders.Go(func() error {
		defer func() { body.empty(); u.sent <- body }()
		sent, err := u.bucket.client.UploadPart(u.sending, &s3.UploadPartInput{
			Bucket: &u.bucket.name, Key: &u.key, UploadId: u.id, PartNumber: part.PartNumber,
			Body: body.content(), ChecksumAlgorithm: u.checksum,
		})
		if err == nil {
			part.ETag, part.ChecksumCRC32 = sent.ETag, sent.ChecksumCRC32
		}
		return err
	})
	return nil
}

func (u *upload) begin() error {
	if err := u.ctx.Err(); err != nil {
		return err
	}
	if u.bucket.client.Options().RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired {
		u.checksum = types.ChecksumAlgorithmCrc32
	}
	begun, err := u.bucket.client.CreateMultipartUpload(u.ctx, &s3.CreateMultipartUploadInput{
		Bucket: &u.bucket.name, Key: &u.key, ContentType: new(contentType), Metadata: u.metadata, ChecksumAlgorithm: u.checksum,
	})
	if err != nil {
		return err
	}
	u.id, u.sent = begun.UploadId, make(chan *spool, partsAtOnce+1)
	u.senders, u.sending = errgroup.WithContext(u.ctx)
	u.senders.SetLimit(partsAtOnce)
	return nil
}

func (u *upload) Close() error {
	err := cmp.Or(u.err, u.ctx.Err())
	switch {
	case u.id != nil:
		err = u.complete(err)
		if err != nil {
			u.abort()
		}
	case err == nil:
		err = u.put()
	}
	u.filling.free()
	for range u.inFlight {
		(<-u.sent).free()
	}
	return err
}

func (u *upload) put() error {
	made, err := u.bucket.client.PutObject(u.ctx, &s3.PutObjectInput{
		Bucket: &u.bucket.name, Key: &u.key, ContentType: new(contentType), Metadata: u.metadata,
		Body: u.filling.content(), IfNoneMatch: new("*"),
	}, againAfterConflict)
	if err == nil {
		u.bucket.noteVersion(made.VersionId)
	}
	return u.bucket.unlessOwn(u.ctx, u.key, u.metadata[writerField], err)
}

// complete waits for the parts and, if nothing has failed so far, joins them into the object.
func (u *upload) complete(failed error) error {
	if failed == nil {
		failed = u.sendPart()
	}
	if err := u.senders.Wait(); failed != nil || err != nil {
		return cmp.Or(failed, err)
	}
	_, err := u.bucket.client.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &u.bucket.name, Key: &u.key, UploadId: u.id, IfNoneMatch: new("*"),
		MultipartUpload: &types.CompletedMultipartUpload{Parts: lo.FromSlicePtr(u.parts)},
	})
	if errorCode(err) == conflict { // S3 then wants every part again, and they were not kept.
		err = errors.New("something else wrote or deleted this key during the upload, which S3 has therefore dropped: run the job again")
	}
	return u.bucket.unlessOwn(u.ctx, u.key, u.metadata[writerField], err)
}

// abort drops the parts, which no listing shows but which the store would keep and charge for.
func (u *upload) abort() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortWithin)
	defer cancel()
	// The failure that led here is the one to report.
	_, _ = u.bucket.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &u.bucket.name, Key: &u.key, UploadId: u.id})
}
