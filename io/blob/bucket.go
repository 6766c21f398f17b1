package blob

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"iter"
	"net"
	"net/http"
	"path"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"
	"google.golang.org/api/googleapi"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
)

// bucket is a gocloud bucket. For S3 it reaches past the portable calls, to pin
// reads to a version, to keep keys as other tools write them (gocloud escapes
// some), and to upload in bounded memory.
type bucket struct {
	portable *blob.Bucket
	s3       *s3Bucket    // nil for other drivers
	escaping *blob.Bucket // nil but on Azure
}

// entry is an object, or the prefix that some share.
type entry struct {
	vfs.Info
	key string
	// These are known after head. The driver is nil on S3.
	etag   string
	driver *blob.Bucket
}

const contentType = "application/octet-stream"

func openBucket(ctx context.Context, url remote.URL) (*bucket, error) {
	// The bucket outlives the call that opens it, and some drivers keep the context.
	lasting := context.WithoutCancel(ctx)
	if url.Scheme == azureScheme {
		return openAzure(lasting, url.Scheme+"://"+url.Host)
	}
	if url.Scheme != s3blob.Scheme {
		portable, err := blob.OpenBucket(lasting, url.Scheme+"://"+url.Host)
		return &bucket{portable: portable}, err
	}
	direct, err := openS3(ctx, url.Host)
	if err != nil {
		return nil, err
	}
	portable, err := s3blob.OpenBucket(lasting, direct.client, url.Host, nil)
	return &bucket{portable: portable, s3: direct}, err
}

// outOfSight is the denial of a key that may not be listed either, and so may or may not be there.
type outOfSight struct{ error }

func (e outOfSight) Unwrap() error { return e.error }

// head describes an object. A store denies an absent one to those who may not list the whole bucket, so then a listing decides.
func (b *bucket) head(ctx context.Context, key string) (entry, error) {
	found, err := b.attributes(ctx, key)
	if !b.denied(err) {
		return found, err
	}
	for first, listErr := range b.scan(ctx, key, "/", 1) {
		switch {
		case b.denied(listErr):
			return found, outOfSight{err}
		case listErr != nil, first.key == key:
			return found, cmp.Or(listErr, err)
		}
		break
	}
	return found, fs.ErrNotExist
}

func (b *bucket) attributes(ctx context.Context, key string) (entry, error) {
	if b.s3 != nil {
		return b.s3.head(ctx, key)
	}
	for _, driver := range b.drivers(key) {
		got, err := driver.Attributes(ctx, key)
		if b.absent(err) {
			continue
		}
		if err != nil {
			return entry{}, err
		}
		// A portable listing has no ETag, and the two must agree.
		info := vfs.Info{Name: path.Base(key), Size: got.Size, ModTime: got.ModTime, ID: hex.EncodeToString(got.MD5)}
		return entry{Info: info, key: key, etag: got.ETag, driver: driver}, nil
	}
	return entry{}, fs.ErrNotExist
}

// scan yields what starts with prefix, fetching perPage entries at a time. An error comes last.
func (b *bucket) scan(ctx context.Context, prefix, delimiter string, perPage int) iter.Seq2[entry, error] {
	options := &blob.ListOptions{Prefix: prefix, Delimiter: delimiter, BeforeList: onS3(func(in *s3.ListObjectsV2Input) {
		in.Prefix = &prefix
	})}
	return func(yield func(entry, error) bool) {
		for _, driver := range b.drivers(prefix) {
			for token := blob.FirstPageToken; len(token) > 0; {
				page, next, err := driver.ListPage(ctx, token, perPage, options)
				if err != nil {
					yield(entry{}, err)
					return
				}
				for _, item := range page {
					if !yield(listed(item), nil) {
						return
					}
				}
				token = next
			}
		}
	}
}

func listed(item *blob.ListObject) entry {
	if found, ok := listedByS3(item); ok {
		return found
	}
	if item.IsDir {
		return entry{Info: folder(item.Key), key: item.Key}
	}
	info := vfs.Info{Name: path.Base(item.Key), Size: item.Size, ModTime: item.ModTime, ID: hex.EncodeToString(item.MD5)}
	return entry{Info: info, key: item.Key}
}

// read streams a range of the very version that head described.
func (b *bucket) read(ctx context.Context, version entry, offset, length int64) (io.ReadCloser, error) {
	options := &blob.ReaderOptions{BeforeRead: onS3(func(in *s3.GetObjectInput) {
		in.Key = &version.key
		if version.etag != "" {
			in.IfMatch = &version.etag
		}
	})}
	stream, err := cmp.Or(version.driver, b.portable).NewRangeReader(ctx, version.key, offset, length, options)
	if err != nil {
		return nil, err
	}
	// A stream stays with the version that it started on, so it is enough to look afterwards.
	etag, told := etagFromS3(stream)
	if !told {
		var now entry
		now, err = b.head(ctx, version.key)
		etag = now.etag
	}
	if err == nil && (etag != version.etag || stream.Size() != version.Size) {
		err = remote.ErrChanged
	}
	if err != nil {
		_ = stream.Close()
		return nil, err
	}
	return stream, nil
}

// startUpload starts an upload that takes effect only if key is still absent, and ctx alive, at Close.
func (b *bucket) startUpload(ctx context.Context, key string) io.WriteCloser {
	if b.s3 != nil {
		return newUpload(ctx, b.s3, key)
	}
	return newPortableUpload(ctx, b.portable, key)
}

// checkFree spares a long transfer, and guards a store that takes no condition or ignores it.
func (b *bucket) checkFree(ctx context.Context, key string) error {
	if _, err := b.head(ctx, key); !b.absent(err) {
		return cmp.Or(err, fs.ErrExist)
	}
	return nil
}

func (b *bucket) copy(ctx context.Context, from, to string, replace bool) error {
	if !replace {
		if err := b.checkFree(ctx, to); err != nil {
			return err
		}
	}
	if b.s3 != nil {
		return b.s3.copy(ctx, from, to, replace)
	}
	source, err := b.head(ctx, from)
	if err != nil {
		return err
	}
	return source.driver.Copy(ctx, to, from, nil)
}

// delete removes one object, if it is there.
func (b *bucket) delete(ctx context.Context, key string) (err error) {
	for _, driver := range b.drivers(key) {
		if b.s3 != nil {
			err = b.s3.delete(ctx, key)
		} else {
			err = driver.Delete(ctx, key)
		}
		if err != nil && !b.absent(err) {
			return err
		}
	}
	return nil
}

// Explain gives a driver's error its standard meaning, and a text that is safe to show.
func (b *bucket) Explain(err error) error {
	if err == nil {
		return nil
	}
	if b.s3 != nil {
		return b.s3.explain(err)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, remote.ErrChanged) {
		return err
	}
	// The drivers report a denial by Google, and an Azure account that DNS does not know, as NotFound.
	code := gcerrors.Code(err)
	if google, ok := errors.AsType[*googleapi.Error](err); ok && google.Code == http.StatusForbidden {
		code = gcerrors.PermissionDenied
	} else if _, ok := errors.AsType[*net.DNSError](err); ok {
		code = gcerrors.Unknown
	}
	switch code {
	case gcerrors.NotFound:
		return fs.ErrNotExist
	case gcerrors.AlreadyExists, gcerrors.FailedPrecondition:
		return fs.ErrExist
	case gcerrors.Unimplemented:
		return errors.ErrUnsupported
	case gcerrors.PermissionDenied:
		return newFailure(err.Error(), fs.ErrPermission)
	default:
		return newFailure(err.Error(), contextError(err))
	}
}
