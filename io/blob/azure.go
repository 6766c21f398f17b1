package blob

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"gocloud.dev/blob"
)

// The Azure driver spells some characters as "__0x25__", and has no way round that. Other tools do
// not, and Hive's folders have percent signs. So its requests are respelled before they are signed.

const (
	azureScheme = "azblob"
	// azureEscapes are the characters that the driver escapes although Azure takes them.
	azureEscapes = `"#%?`
)

// An escaped underscore guards text that only looks like an escape, and stays.
var respell = strings.NewReplacer("__0x22__", "%22", "__0x23__", "%23", "__0x25__", "%25", "__0x3f__", "%3F", "__0x5f__", "__0x5f__")

// azureRequest is the SDK's policy.Request.
type azureRequest interface{ Raw() *http.Request }

// openAzure also returns a driver that escapes, for the keys that version 3b500d1 wrote.
func openAzure(ctx context.Context, name string) (b *bucket, err error) {
	b = &bucket{}
	for _, driver := range []**blob.Bucket{&b.portable, &b.escaping} {
		*driver, err = blob.OpenBucket(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	return b, keepKeys(b.portable)
}

// keepKeys wraps the first step of the SDK's pipeline, which is a function. It goes by
// reflection, so that only programs which import the driver link the SDK. The bucket is not yet in use.
func keepKeys(portable *blob.Bucket) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("this version of the Azure driver or SDK is not supported")
		}
	}()
	at := reflect.ValueOf(portable)
	for _, field := range []string{"b", "client", "inner", "internal", "pl", "policies"} {
		for at.Kind() != reflect.Struct {
			at = at.Elem()
		}
		at = at.FieldByName(field)
	}
	slot := reflect.NewAt(at.Type().Elem(), at.Index(0).Addr().UnsafePointer()).Elem()
	first := slot.Elem()
	_ = reflect.Zero(first.Type().In(0)).Interface().(azureRequest)
	slot.Set(reflect.MakeFunc(first.Type(), func(args []reflect.Value) []reflect.Value {
		respellRequest(args[0].Interface().(azureRequest).Raw())
		return first.Call(args)
	}))
	return nil
}

func respellRequest(request *http.Request) {
	if respelled, err := url.Parse(respell.Replace(request.URL.String())); err == nil {
		request.URL = respelled
	}
	for name, values := range request.Header {
		if strings.EqualFold(name, "x-ms-copy-source") {
			values[0] = respell.Replace(values[0])
		}
	}
}

// drivers returns those that may know a key, or the keys that start with it.
func (b *bucket) drivers(key string) []*blob.Bucket {
	if b.escaping != nil && strings.ContainsAny(key, azureEscapes) {
		return []*blob.Bucket{b.portable, b.escaping}
	}
	return []*blob.Bucket{b.portable}
}
