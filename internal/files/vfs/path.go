package vfs

import (
	"os"
	"path/filepath"
	"strings"
)

// Scheme returns the scheme of a URL, or "" for a local path.
func Scheme(name string) string {
	scheme, _, found := strings.Cut(name, "://")
	if !found || len(scheme) < 2 || strings.ContainsAny(scheme, `/\`) {
		return ""
	}
	return scheme
}

// StoreScheme is [Scheme] with one name for each store: s3a is Hadoop's for S3.
func StoreScheme(name string) string {
	if scheme := Scheme(name); scheme != "s3a" {
		return scheme
	}
	return "s3"
}

// LocalPath returns the path on this machine that a plain path or a file URL
// names. It reports false for the names of other stores.
func LocalPath(name string) (string, bool) {
	if Scheme(name) == "" {
		return name, true
	}
	for _, prefix := range []string{"file:///", "file://localhost/"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			if filepath.VolumeName(rest) == "" {
				rest = "/" + rest
			}
			return filepath.FromSlash(rest), true
		}
	}
	return name, false
}

// Join appends elements to a folder's path or URL. It leaves ".." alone,
// because what that means after a link is known only to the store.
func Join(dir string, elements ...string) string {
	separator := "/"
	if Scheme(dir) == "" {
		separator = string(filepath.Separator)
	}
	for _, element := range elements {
		switch {
		case element == "":
		case dir == "" || dir == ".":
			dir = element
		case isSeparator(dir, dir[len(dir)-1]):
			dir += element
		default:
			dir += separator + element
		}
	}
	return dir
}

// Dir returns all but the last element of a path or URL. The root of a file
// system or bucket is its own Dir, and that of a bare name is ".".
func Dir(name string) string {
	dir, _ := split(name)
	if dir == "" {
		return "."
	}
	return dir
}

// Base returns the last element of a path or URL, or "" for a root.
func Base(name string) string {
	_, base := split(name)
	return base
}

// Root returns the "/", `C:\` or "s3://bucket/" that a name starts with, if any.
func Root(name string) string { return name[:rootLength(name)] }

// Within reports whether name is dir or lies inside it. Both are as [FS.Resolve] returns them.
func Within(name, dir string) bool {
	if dir != "" && isSeparator(dir, dir[len(dir)-1]) {
		dir = dir[:len(dir)-1]
	}
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || isSeparator(name, rest[0]))
}

func split(name string) (dir, base string) {
	name = trim(name)
	root, start := rootLength(name), len(name)
	for start > root && !isSeparator(name, name[start-1]) {
		start--
	}
	return trim(name[:start]), name[start:]
}

// trim drops the separators at the end of a name, other than its root's.
func trim(name string) string {
	for root := rootLength(name); len(name) > root && isSeparator(name, name[len(name)-1]); {
		name = name[:len(name)-1]
	}
	return name
}

// rootLength measures a name's "/", `C:\` or "s3://bucket/".
func rootLength(name string) int {
	n := len(filepath.VolumeName(name))
	if scheme := Scheme(name); scheme != "" {
		host, _, _ := strings.Cut(name[len(scheme+"://"):], "/")
		n = len(scheme+"://") + len(host)
	}
	if n < len(name) && isSeparator(name, name[n]) {
		n++
	}
	return n
}

func isSeparator(name string, c byte) bool {
	return c == '/' || os.IsPathSeparator(c) && Scheme(name) == ""
}
