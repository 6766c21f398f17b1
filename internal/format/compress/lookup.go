package compress

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

const (
	// None is the name of no codec.
	None = "none"
	// bgzf ends gzip files of small, indexed members. Its tools refuse other gzip.
	bgzf = ".bgz"
)

func ending(name string) string { return strings.ToLower(path.Ext(name)) }

// ByEnding returns the codec that a file's name stands for, or nil.
func ByEnding(name string) *Codec {
	end := ending(name)
	return lo.FindOrElse(codecs, nil, func(codec *Codec) bool { return slices.Contains(codec.Endings, end) })
}

func byName(name string) *Codec {
	return lo.FindOrElse(codecs, nil, func(codec *Codec) bool { return codec.Name == name })
}

// ForInput returns the codec of a name, which is nil for [None].
func ForInput(name string) (*Codec, error) {
	codec := byName(name)
	if codec == nil && name != None {
		return nil, fmt.Errorf("an input's codecs are %s", enumerate(append(quotedNames(codecs), strconv.Quote(None)), "and"))
	}
	return codec, nil
}

var written = lo.Filter(codecs, func(codec *Codec, _ int) bool { return codec.newEncoder != nil })

// ForOutput returns the codec that the name of an output asks for, or nil.
// It refuses an ending that inputs decompress and no output can honour.
func ForOutput(name string) (*Codec, error) {
	codec := ByEnding(name)
	if codec == nil || codec.newEncoder != nil && ending(name) != bgzf {
		return codec, nil
	}
	endings := lo.UniqMap(written, func(codec *Codec, _ int) string { return codec.Endings[0] })
	return nil, fmt.Errorf("%s is read but not written: use %s", lo.Ternary(ending(name) == bgzf, "BGZF", codec.Name), enumerate(endings, "or"))
}

// Named returns a codec that can write.
func Named(name string) (*Codec, error) {
	codec := byName(name)
	if !slices.Contains(written, codec) {
		return nil, fmt.Errorf("the codecs are %s", enumerate(quotedNames(written), "and"))
	}
	return codec, nil
}

func quotedNames(codecs []*Codec) []string {
	return lo.Map(codecs, func(codec *Codec, _ int) string { return strconv.Quote(codec.Name) })
}

func byClass(class string) (*Codec, error) {
	short := strings.TrimPrefix(class, "org.apache.hadoop.io.compress.")
	codec, ok := lo.Find(codecs, func(codec *Codec) bool { return slices.Contains(codec.classes, short) })
	if !ok {
		classes := lo.FlatMap(codecs, func(codec *Codec, _ int) []string { return codec.classes })
		return nil, fmt.Errorf("the codec %q is not one of Hadoop's %s", class, enumerate(classes, "and"))
	}
	return codec, nil
}

func enumerate(words []string, conjunction string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}
