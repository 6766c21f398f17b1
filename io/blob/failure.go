package blob

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/thence/thence/internal/files/vfs"
)

var (
	urlUser  = regexp.MustCompile(`://[^/\s"]*@`)
	urlQuery = regexp.MustCompile(`(https?://[^?\s"]*)\?[^\s"]*`)
)

// newFailure is a driver's error with the credentials taken out. It does not wrap that
// error, which may hold the signed request. It matches kind, which may be nil.
func newFailure(text string, kind error, secrets ...string) error {
	text = urlQuery.ReplaceAllString(urlUser.ReplaceAllString(text, "://"), "$1")
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return vfs.Error(kind, text)
}

// contextError returns the end of a context that caused err, or nil.
func contextError(err error) error {
	for _, kind := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return nil
}
