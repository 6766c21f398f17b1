package chaintest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/writable"
)

// updateVariable is no flag, as a flag would clash with a test's own and be unknown to its sibling packages.
const updateVariable = "THENCE_UPDATE_GOLDEN"

// Golden fails the test unless the file at path holds the records, a line each,
// as io.TextOutput writes them. A key or value that it would refuse is written
// in Go's notation. With THENCE_UPDATE_GOLDEN=1 in the environment, Golden
// writes the file instead.
func Golden[K, V any](t testing.TB, path string, records []chain.Pair[K, V]) {
	t.Helper()
	got := rows(records)
	if os.Getenv(updateVariable) == "1" {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(strings.Join(got, "")), 0o666)); err != nil {
			t.Fatal(err)
		}
		return
	}
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v\nTo write it, run the test with %s=1.", err, updateVariable)
	}
	// Git and editors change how lines end, and no row holds a line break.
	var want []string
	for line := range strings.Lines(string(file)) {
		want = append(want, strings.TrimRight(line, "\r\n")+"\n")
	}
	if !slices.Equal(want, got) {
		at := firstDifference(want, got)
		t.Errorf("%s:%d differs (it has %d lines, and there are %d records)\n\twant: %s\n\tgot:  %s\nTo accept the records, run the test with %s=1.",
			path, at+1, len(want), len(got), quotedRow(want, at), quotedRow(got, at), updateVariable)
	}
}

func rows[K, V any](records []chain.Pair[K, V]) (rows []string) {
	key, hasKey := columns[K]()
	value, hasValue := columns[V]()
	for _, record := range records {
		row := key(record.Key, !hasValue)
		if hasKey && hasValue {
			row += "\t"
		}
		rows = append(rows, row+value(record.Value, true)+"\n")
	}
	return rows
}

// columns returns the function that writes a T in a row, and whether a T has any columns.
func columns[T any]() (write func(v T, last bool) string, some bool) {
	form, refused := writable.Text[T]()
	return func(v T, last bool) string {
		if refused == nil {
			if text, err := form.Append(nil, v, last); err == nil {
				return string(text)
			}
		}
		return dumpValue(v)
	}, refused != nil || len(form.Columns()) > 0
}

// firstDifference returns the length of what a and b start with alike.
func firstDifference[T comparable](a, b []T) (at int) {
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	return at
}

func quotedRow(rows []string, at int) string {
	if at == len(rows) {
		return "nothing more"
	}
	return fmt.Sprintf("%q", strings.TrimSuffix(rows[at], "\n"))
}
