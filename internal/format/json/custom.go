package json

import (
	"cmp"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema"
)

// libraryOptions are for the types that have JSON methods of their own, which may call the library again.
var libraryOptions = json.JoinOptions(
	json.Deterministic(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true), jsonv1.FormatDurationAsNano(true),
	json.MatchCaseInsensitiveNames(true),
	json.WithMarshalers(json.MarshalToFunc(marshalMaybe)), json.WithUnmarshalers(json.UnmarshalFromFunc(unmarshalMaybe)),
)

// An optional is a pointer to a chain.Maybe, or to another type with its method.
// A Maybe has no JSON methods, because a struct that embeds it would take them for its own.
type optional interface{ Absent() bool }

func marshalMaybe(encoder *jsontext.Encoder, pointer optional) error {
	maybe := reflect.ValueOf(pointer).Elem()
	switch {
	case schema.Of(maybe.Type(), schema.JSON).Kind != schema.Maybe:
		return errors.ErrUnsupported
	case pointer.Absent():
		return encoder.WriteToken(jsontext.Null)
	}
	return json.MarshalEncode(encoder, maybe.Field(0).Addr().Interface())
}

func unmarshalMaybe(decoder *jsontext.Decoder, pointer optional) error {
	maybe := reflect.ValueOf(pointer).Elem()
	if schema.Of(maybe.Type(), schema.JSON).Kind != schema.Maybe || decoder.PeekKind() == 'n' {
		return errors.ErrUnsupported
	}
	maybe.Field(1).SetBool(true)
	return json.UnmarshalDecode(decoder, maybe.Field(0).Addr().Interface())
}

// causeOf drops the library's own words, which it varies from run to run, as a trap's output must not.
func causeOf(err error) error {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return wrong.Err
	}
	return err
}

// Check returns the first fault in the tags of a type, or of those within it.
func Check(t *schema.Type, reading bool) error {
	return check(t, t.Go.String(), reading, map[*schema.Type]bool{})
}

func check(t *schema.Type, path string, reading bool, seen map[*schema.Type]bool) error {
	if t.Err != nil {
		return fmt.Errorf("the field %s: %w", path, t.Err)
	}
	if seen[t] || t.Stored(reading) < schema.Pointer {
		return nil
	}
	seen[t] = true
	if t.Elem != nil {
		return check(t.Elem, path, reading, seen)
	}
	members, err := t.Members(path, reading)
	for _, member := range members {
		err = cmp.Or(err, check(member.Type, member.Path, reading, seen))
	}
	return err
}

// takesTheRest reports whether a member is a map or a jsontext.Value tagged embed, which stands for the names that no field has.
func takesTheRest(member schema.Column) bool {
	t := lo.Ternary(member.Kind == schema.Pointer, member.Elem, member.Type)
	return member.Open || member.Embedded && (t.Kind == schema.Map || t.Go == reflect.TypeFor[jsontext.Value]())
}
