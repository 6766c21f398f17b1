package compress

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// byEnding returns the codec of a file, or nil, and whether the ending is the codec's first.
func byEnding(name string) (_ *Codec, first bool) {
	ending := strings.ToLower(path.Ext(name))
	for _, codec := range codecs {
		if i := slices.Index(codec.Endings, ending); i >= 0 {
			return codec, i == 0
		}
	}
	return nil, false
}

// Applies reports whether the name is that of a compressed file.
func Applies(name string) bool {
	codec, _ := byEnding(name)
	return codec != nil
}

var written = lo.Filter(codecs, func(codec *Codec, _ int) bool { return codec.NewWriter != nil })

// ForOutput returns the codec that the name of an output asks for, or nil.
func ForOutput(name string) (*Codec, error) {
	codec, first := byEnding(name)
	if !first {
		return nil, nil
	}
	if codec.NewWriter == nil {
		endings := lo.Map(written, func(codec *Codec, _ int) string { return codec.Endings[0] })
		return nil, fmt.Errorf("%s is read but not written: use %s", codec.Name, enumerate(endings, "or"))
	}
	return codec, nil
}

// Named returns a codec that can write.
func Named(name string) (*Codec, error) {
	codec, ok := lo.Find(written, func(codec *Codec) bool { return codec.Name == name })
	if !ok {
		names := lo.Map(written, func(codec *Codec, _ int) string { return strconv.Quote(codec.Name) })
		return nil, fmt.Errorf("the codecs are %s", enumerate(names, "and"))
	}
	return codec, nil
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
