package io

import (
	"reflect"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/json"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// JSONLinesInput reads one JSON value a line into T, keyed by the line's byte
// offset, and skips blank lines. It follows encoding/json/v2, with names matched
// in any case. An absent key leaves the zero value. A record is bad if it has
// null for a number, bool or time that is no pointer, or nests more than 10,000
// deep. In an interface, an integer beyond 2^53 is an int64 or a uint64.
// A time is an ISO date, with or without a time, and in UTC if it has no offset.
// Paths and options are as for [TextInput].
func JSONLinesInput[T any](path string, options ...Option) chain.Chain[int64, T] {
	return chainOf[int64, T](jsonInput(path, options, reflect.TypeFor[T](), func(to format.Feed, decoder *json.Decoder) lineParser {
		feed, value := to.(*chain.Feed[int64, T]), new(T)
		return func(offset int64, line string) bool {
			feed.At(offset)
			*value = *new(T)
			found, err := decoder.Line(line, mem.AddressOf(value))
			if err != nil {
				return feed.Reject(line, err)
			}
			return !found || feed.Emit(offset, *value)
		}
	}))
}

func jsonInput(path string, given []Option, t reflect.Type, newParser func(format.Feed, *json.Decoder) lineParser) *fileInput {
	record := schema.Of(t, schema.JSON)
	in := lineInput("JSONLinesInput", path, 0, given, func(feed format.Feed) lineParser { return newParser(feed, json.NewDecoder(record)) })
	in.refuse(json.Check(record, true))
	return in
}

// JSONLinesOutput writes each record's value as a line of JSON, in parts that
// end in .jsonl. Keys are not written: put in the value what you want to keep.
//
// Values are written as encoding/json/v2 does, with a map's keys in order,
// null for a nil slice or map or an absent Maybe, and nanoseconds for a duration.
// A value that JSON cannot hold, such as NaN or a string that is not UTF-8, fails the job.
func JSONLinesOutput[K, V any](path string, options ...Option) Output[K, V] {
	return outputOf[K, V](jsonOutput(path, options, reflect.TypeFor[V]()))
}

func jsonOutput(path string, given []Option, t reflect.Type) (*fileOutput, encoderBinder) {
	record := schema.Of(t, schema.JSON)
	files := newFileOutput(path, bareFormat{FileType{Kind: "JSONLinesOutput", Ending: ".jsonl"}, json.Check(record, false)}, given)
	return files, func(_, value mem.Address) func([]byte) ([]byte, error) {
		encoder := json.NewEncoder()
		return func(block []byte) ([]byte, error) {
			line, err := encoder.Append(block, record, value)
			if err != nil {
				return block, err
			}
			return append(line, '\n'), nil
		}
	}
}
