package vfs

import (
	"errors"
	"regexp"
	"strings"
)

var (
	plainHost = regexp.MustCompile(`^([\pL\pN._-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?$`)
	// A question mark is also a wildcard and legal in a name, so only the
	// parameters that sign or configure a request mark a query.
	query = regexp.MustCompile(`(?i)\?(.*&)?(x-(amz|goog)-[\w-]+|sig|region|endpoint|profile|delegation|` +
		`[\w.-]*(access[_-]?key|secret|signature|token|password|credential)[\w.-]*)=`)

	errSettings = errors.New("a URL may hold only a host or bucket and a path; " +
		"credentials and other parameters belong in the store's own settings")
)

// Screen refuses a URL that holds a user, a password or a query. It returns what
// may be shown of the name: all of it, or of a refused URL only the scheme.
func Screen(name string) (shown string, err error) {
	scheme := Scheme(name)
	if scheme == "" {
		return name, nil
	}
	host, file, _ := strings.Cut(name[len(scheme+"://"):], "/")
	if !plainHost.MatchString(host) || query.MatchString(file) {
		return scheme + "://...", errSettings
	}
	return name, nil
}

// Where a password ends depends on who parses it, so each of these hides as much as it could be.
var passwords = []*regexp.Regexp{
	regexp.MustCompile(`(?is)((?:password|passwd|pwd|[-_]pass)\s*=).*()`),
	regexp.MustCompile(`(?s)(://[^:/\s]*:).*(@)`),
	regexp.MustCompile(`(?s)(:)/?[^/].*(@(?:\w+\(.*\)|tcp|unix)?/)`), // user:password@tcp(host)/name
}

// WithoutPasswords hides them in text that may hold a URL or a database's data source name.
func WithoutPasswords(text string) string {
	for _, password := range passwords {
		text = password.ReplaceAllString(text, "$1...$2")
	}
	return text
}
