package blob

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/thence/thence/internal/files/commit"
)

// conflict is S3's answer to a conditional write when something else changes the key meanwhile.
const conflict = "ConditionalRequestConflict"

// againAfterConflict is for a write that one request holds whole.
func againAfterConflict(o *s3.Options) { o.Retryer = retry.AddWithErrorCodes(o.Retryer, conflict) }

func (b *s3Bucket) describe(ctx context.Context, key string) (*s3.HeadObjectOutput, error) {
	got, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if err == nil {
		b.noteVersion(got.VersionId)
	}
	return got, err
}

func (b *s3Bucket) noteVersion(id *string) {
	if aws.ToString(id) != "" {
		b.versioned.Store(true)
	}
}

func (b *s3Bucket) copy(ctx context.Context, from, to string, replace bool) error {
	// The source is escaped as a path, in which a plus sign is no space.
	request := &s3.CopyObjectInput{Bucket: &b.name, Key: &to, CopySource: new(httpbinding.EscapePath(b.name+"/"+from, false))}
	if !replace {
		request.IfNoneMatch = new("*")
	}
	_, err := b.client.CopyObject(ctx, request, againAfterConflict)
	if !errors.Is(b.explain(err), fs.ErrExist) {
		return err
	}
	source, sourceErr := b.describe(ctx, from)
	if sourceErr != nil {
		return sourceErr
	}
	return b.unlessOwn(ctx, to, source.Metadata[writerField], err)
}

// unlessOwn clears the error of a write if the object is that writer's own. When
// an answer is lost, the SDK repeats the request, which then finds the name taken.
func (b *s3Bucket) unlessOwn(ctx context.Context, key, writer string, err error) error {
	if err == nil {
		return nil
	}
	switch found, headErr := b.describe(ctx, key); {
	case headErr == nil && writer != "" && found.Metadata[writerField] == writer:
		return nil
	case headErr != nil && errors.Is(b.explain(err), fs.ErrExist):
		return headErr // Whose it is stays unknown.
	}
	return err
}

// delete leaves a bucket's history alone, but for a staged file, which would be kept and charged for
// for ever. Without the right to delete versions, that is deleted as any other file is.
func (b *s3Bucket) delete(ctx context.Context, key string) error {
	for last := ""; b.versioned.Load() && commit.IsStaged("/"+key); {
		// An earlier version shows once the latest has gone.
		found, err := b.describe(ctx, key)
		if errors.Is(b.explain(err), fs.ErrNotExist) || last != "" && errors.Is(b.explain(err), fs.ErrPermission) {
			return nil
		}
		if err != nil {
			break
		}
		version := cmp.Or(aws.ToString(found.VersionId), "null")
		if version == last { // SeaweedFS answers for a folder as for an object.
			return nil
		}
		last = version
		if _, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key, VersionId: &last}); err != nil {
			break
		}
	}
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	return err
}
