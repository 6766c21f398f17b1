package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
)

// s3Bucket is a bucket as the AWS SDK sees it.
type s3Bucket struct {
	client *s3.Client
	name   string
	// signedWith holds the latest credentials, to keep them out of errors.
	signedWith atomic.Pointer[aws.Credentials]
	// versioned is set once an answer has shown that the bucket keeps old versions.
	versioned atomic.Bool
}

const defaultRegion = "us-east-1"

// openS3 reads the AWS settings, and asks the bucket for its region.
func openS3(ctx context.Context, name string) (*s3Bucket, error) {
	if name == "" {
		return nil, errors.New("the URL names no bucket")
	}
	b := &s3Bucket{name: name}
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(newHTTPClient()))
	if err != nil {
		return nil, b.explain(err)
	}
	b.client = s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, defaultRegion)
		// Other servers than Amazon's seldom have a host name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Credentials = b.remembering(o.Credentials)
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			// A job would rather wait for a busy store than fail.
			r.MaxAttempts, r.RateLimiter = 5, ratelimit.None
		})
	})
	if endpoint := b.client.Options().BaseEndpoint; endpoint != nil && !plainEndpoint(*endpoint) {
		return nil, errors.New("the S3 endpoint must look like https://host:port, with no user, password or query")
	}
	region, err := b.region(ctx)
	if region != "" {
		b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.Region = region })
	}
	return b, err
}

func plainEndpoint(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	return err == nil && parsed.Host != "" && !strings.ContainsAny(endpoint, "@?")
}

// region returns where the bucket says it is, or "". S3 tells even a caller that it turns away.
func (b *s3Bucket) region(ctx context.Context) (string, error) {
	found, err := b.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.name})
	if err == nil {
		return aws.ToString(found.BucketRegion), nil
	}
	refusal, ok := errors.AsType[*awshttp.ResponseError](err)
	switch status := httpStatus(err); {
	case status == http.StatusNotFound:
		return "", newFailure(fmt.Sprintf("there is no bucket %q", b.name), fs.ErrNotExist)
	case !ok || status < http.StatusMultipleChoices || status >= http.StatusInternalServerError:
		return "", b.explain(err)
	}
	return refusal.Response.Header.Get("X-Amz-Bucket-Region"), nil
}

// remembering returns a provider that notes the credentials that it gives.
func (b *s3Bucket) remembering(provider aws.CredentialsProvider) aws.CredentialsProvider {
	if provider == nil {
		return nil
	}
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		credentials, err := provider.Retrieve(ctx)
		if err == nil {
			b.signedWith.Store(&credentials)
		} else if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
			// The SDK's error quotes what the process printed.
			err = errors.New("the profile's credential_process failed, or printed no valid credentials")
		}
		return credentials, err
	})
}

func (b *s3Bucket) explain(err error) error {
	switch status := httpStatus(err); {
	case status == http.StatusNotFound && errorCode(err) != "NoSuchUpload":
		return fs.ErrNotExist
	case status == http.StatusPreconditionFailed:
		return fs.ErrExist
	case status == http.StatusRequestedRangeNotSatisfiable:
		return remote.ErrChanged
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		return newFailure("access denied; check the AWS credentials and what they may do: "+err.Error(), fs.ErrPermission, b.secrets()...)
	}
	if _, ok := errors.AsType[*smithy.OperationError](err); !ok {
		return err
	}
	return newFailure(err.Error(), contextError(err), b.secrets()...)
}

func (b *s3Bucket) secrets() []string {
	if c := b.signedWith.Load(); c != nil {
		return []string{c.SessionToken, c.SecretAccessKey, c.AccessKeyID}
	}
	return nil
}

// httpStatus returns the status with which S3 answered, or 0. A failed request
// for credentials says nothing about the object, so its status does not count.
func httpStatus(err error) int {
	call, ok := errors.AsType[*smithy.OperationError](err)
	if !ok || call.ServiceID != s3.ServiceID {
		return 0
	}
	if _, nested := errors.AsType[*smithy.OperationError](call.Err); nested {
		return 0
	}
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		return response.HTTPStatusCode()
	}
	return 0
}

func errorCode(err error) string {
	if coded, ok := errors.AsType[smithy.APIError](err); ok {
		return coded.ErrorCode()
	}
	return ""
}

func (b *s3Bucket) head(ctx context.Context, key string) (entry, error) {
	got, err := b.describe(ctx, key)
	if err != nil {
		return entry{}, err
	}
	return s3Entry(key, got.ContentLength, got.LastModified, got.ETag), nil
}

func s3Entry(key string, size *int64, modified *time.Time, etag *string) entry {
	return entry{key: key, etag: aws.ToString(etag), Info: vfs.Info{
		Name: path.Base(key),
		Size: aws.ToInt64(size),
		// A header has only whole seconds, and must agree with a listing.
		ModTime: aws.ToTime(modified).UTC().Truncate(time.Second),
		ID:      strings.Trim(aws.ToString(etag), `"`),
	}}
}

// onS3 returns a gocloud hook that edits the request if it is one to S3.
func onS3[Request any](edit func(*Request)) func(as func(any) bool) error {
	return func(as func(any) bool) error {
		var request *Request
		if as(&request) {
			edit(request)
		}
		return nil
	}
}

func listedByS3(item *blob.ListObject) (entry, bool) {
	var object types.Object
	if item.As(&object) {
		return s3Entry(aws.ToString(object.Key), object.Size, object.LastModified, object.ETag), true
	}
	var shared types.CommonPrefix
	ok := item.As(&shared)
	key := aws.ToString(shared.Prefix)
	return entry{Info: folder(key), key: key}, ok
}

func etagFromS3(stream *blob.Reader) (string, bool) {
	var response s3.GetObjectOutput
	ok := stream.As(&response)
	return aws.ToString(response.ETag), ok && response.ETag != nil
}
