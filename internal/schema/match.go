package schema

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/samber/lo"
	"golang.org/x/text/unicode/norm"
)

// spellings reduce a column's name, from the strictest comparison to the loosest.
var spellings = []func(string) string{
	func(name string) string { return name },
	strings.TrimSpace,
	foldCase,
	loosen,
}

func loosen(name string) string {
	return strings.Map(func(r rune) rune { return lo.Ternary(isFiller(r), -1, r) }, foldCase(name))
}

// longestLooseName spares the work of respelling a long line that is no header.
const longestLooseName = 1024

func foldCase(name string) string {
	return strings.ToLower(strings.ToUpper(norm.NFKC.String(strings.TrimSpace(name))))
}

// Match finds the column of each wanted name, or -1. It prefers an exact match,
// then overlooks outer spaces, then case, then inner spaces, hyphens and
// underscores. No column serves two names; two columns for one name are an error.
func Match(wanted, header []string) ([]int, error) {
	columns := slices.Repeat([]int{-1}, len(wanted))
	taken := make([]bool, len(header))
	for _, reduce := range spellings {
		if !slices.Contains(columns, -1) {
			break
		}
		free := map[string][]int{}
		for column, name := range header {
			if !taken[column] && (len(name) <= longestLooseName || slices.Contains(wanted, name)) {
				key := reduce(name)
				free[key] = append(free[key], column)
			}
		}
		for i, name := range wanted {
			found := free[reduce(name)]
			if columns[i] >= 0 || len(found) == 0 || taken[found[0]] {
				continue
			}
			if len(found) > 1 {
				return nil, fmt.Errorf("the column %q could be column %d (%s) or column %d (%s); rename one",
					name, found[0]+1, Excerpt(header[found[0]]), found[1]+1, Excerpt(header[found[1]]))
			}
			columns[i], taken[found[0]] = found[0], true
		}
	}
	return columns, nil
}

// Distance says how far two names are from being the same, from 1 for an exact match. It is 0 if they do not match.
func Distance(wanted, name string) int {
	if len(name) > longestLooseName && name != wanted || isASCII(wanted) && isASCII(name) && !equalLoosely(wanted, name) {
		return 0
	}
	return 1 + slices.IndexFunc(spellings, func(reduce func(string) string) bool { return reduce(wanted) == reduce(name) })
}

// MatchOne is [Match] for one name. Among ASCII names it allocates nothing unless it fails.
func MatchOne(name string, header []string) (int, error) {
	if isASCII(name) && lo.EveryBy(header, isASCII) {
		column, count := -1, 0
		for i, other := range header {
			if equalLoosely(name, other) {
				column, count = i, count+1
			}
		}
		if count < 2 {
			return column, nil
		}
	}
	columns, err := Match([]string{name}, header)
	if err != nil {
		return -1, err
	}
	return columns[0], nil
}

// An Index finds the few names that may match one, among thousands.
type Index struct {
	names []string
	near  map[string][]int
}

// NewIndex keeps the names.
func NewIndex(names []string) Index {
	return Index{names, lo.GroupBy(lo.Range(len(names)), func(i int) string { return indexKey(names[i]) })}
}

func indexKey(name string) string {
	if len(name) > longestLooseName {
		return name
	}
	return loosen(name)
}

// Near returns the positions of the names that match in any spelling.
func (x Index) Near(name string) []int { return x.near[indexKey(name)] }

// MatchOne is [MatchOne] among the index's names.
func (x Index) MatchOne(name string) (int, error) {
	if near := x.Near(name); len(near) < 2 {
		return lo.FirstOr(near, -1), nil
	}
	return MatchOne(name, x.names)
}

func isASCII(text string) bool {
	return strings.IndexFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) < 0
}

// equalLoosely compares ASCII names as the last of the spellings does.
func equalLoosely(a, b string) bool {
	for ; ; a, b = a[1:], b[1:] {
		a, b = strings.TrimLeftFunc(a, isFiller), strings.TrimLeftFunc(b, isFiller)
		if a == "" || b == "" || !strings.EqualFold(a[:1], b[:1]) {
			return a == b
		}
	}
}

func isFiller(r rune) bool { return r == '_' || r == '-' || r == '\ufeff' || unicode.IsSpace(r) }

// ErrNoColumn is wrapped by the error of [MatchAll] for a name that the header lacks.
var ErrNoColumn = errors.New("there is no column")

// MatchAll is [Match] with an error, which lists the header, for a name that it lacks.
func MatchAll(wanted, header []string) ([]int, error) {
	columns, err := Match(wanted, header)
	if err != nil {
		return nil, err
	}
	return columns, NoColumn(lo.Filter(wanted, func(_ string, i int) bool { return columns[i] < 0 }), header)
}

// NoColumn returns the error for names that a header lacks, if there are any.
func NoColumn(absent, header []string) error {
	if len(absent) == 0 {
		return nil
	}
	return fmt.Errorf("%w %s; the columns found are %s", ErrNoColumn, Names(absent), Names(header))
}

// Names quotes names for a message.
func Names(names []string) string {
	const most = 100
	if len(names) == 0 {
		return "none"
	}
	list := strings.Join(lo.Map(lo.Slice(names, 0, most), func(name string, _ int) string { return Excerpt(name) }), ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}

// Excerpt quotes the start of a text for a message.
func Excerpt(text string) string {
	const most = 80
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(text[:most], "")) + "..."
	}
	return strconv.Quote(text)
}
