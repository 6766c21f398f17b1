package hive

import (
	"fmt"
	"math/big"
	"net/url"
	"path"
	"regexp"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

var (
	escaped = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	// zoneless are how Spark, DuckDB and pyarrow write dates, most timestamps and times of day.
	zoneless = []string{time.DateOnly, time.DateTime + ".999999999", time.TimeOnly + ".999999999"}
)

// unescape leaves a stray % alone, as Hive does.
func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(code string) string { return lo.Must(url.PathUnescape(code)) })
}

// Meaning gives one text, with no slash, to all the names such as "city=New%20York"
// that an input reads as one value. It reports false for a folder of another column.
func (l *Level) Meaning(name string) (string, bool) {
	c := lo.FirstOrEmpty(Parse(name))
	return lo.T2(l.meaning(c)).A, c.Name == l.column
}

// meaning returns an error too, and a text that starts with "=", for what is no value of the level's type.
func (l *Level) meaning(c Column) (string, error) {
	t, text := l.value.Type, []byte(c.Text)
	switch {
	case c.Null, c.Text == "" && !l.nullable():
		return nullPartition, nil
	case t.Reads != t.Writes || !t.Reads.IsScalar() || t.Reads == schema.String || t.Reads == schema.Bytes || t.Reads == schema.Text:
		return string(appendEscaped(nil, text)), nil
	}
	value := mem.New(t.Go)
	if err := c.parse(t, value); err != nil && c.standsForNull() {
		return nullPartition, nil
	} else if err != nil {
		return "=" + string(appendEscaped(nil, text)), err
	}
	if t.Reads == schema.Time {
		*mem.At[time.Time](value) = mem.At[time.Time](value).UTC()
	}
	text, err := schema.Plain.Append(nil, t, value)
	if number, ok := new(big.Rat).SetString(string(text)); ok { // 4.50 is 4.5, and -0 is 0.
		text = []byte(number.String())
	}
	return string(appendEscaped(nil, text)), err
}

// Like spells a new folder's time as another folder has its own, if that is the same time, so that other tools still find one type.
func (l *Level) Like(name, other string) string {
	own, model := Parse(name)[0], Parse(other)[0]
	var at time.Time
	var since time.Duration
	switch t := l.value.Type; {
	case t.Reads == schema.Time && own.parse(t, mem.AddressOf(&at)) == nil:
	case t.Reads == schema.Duration && own.parse(t, mem.AddressOf(&since)) == nil:
	default:
		return name
	}
	for _, layout := range zoneless {
		spelled := l.column + "=" + string(appendEscaped(nil, at.UTC().Add(since).AppendFormat(nil, layout)))
		if _, err := time.Parse(layout, model.Text); err == nil && lo.T2(l.Meaning(spelled)) == lo.T2(l.Meaning(name)) {
			return spelled
		}
	}
	return name
}

// Conflict returns an error if, of some parts such as "day=mon/part-0", some lie under a value and none under one of the level's type.
func (l *Level) Conflict(parts []string) (conflict error) {
	for _, part := range parts {
		c, _ := Around(part, path.Dir(part)).Find(l.column)
		if meaning, err := l.meaning(c); err != nil {
			conflict = fmt.Errorf("%s holds no %v (%s %w): have PartitionBy(%q) return the dataset's type", c.folder, l.goType, schema.Excerpt(c.Text), err, l.column)
		} else if meaning != nullPartition {
			return nil
		}
	}
	return conflict
}
