package io

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/format/json"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// JSONLinesInput reads one JSON value a line into T, keyed by the line's byte
// offset, and skips blank lines. It follows the tags and methods of encoding/json/v2.
// Names match in any case and spacing, and the closest wins. A column=value folder
// stands in for a name that a record lacks.
//
// A record is bad if it lacks a number, a bool or a time, or has null for one, and
// the job fails if no record has some other field. A field may be absent if it is a
// pointer or a Maybe, or is tagged omitempty or omitzero. In an interface, an integer
// beyond 2^53 is an int64 or a uint64. A time is an ISO date, with or without a time,
// and in UTC if it has no offset. Paths and options are as for [TextInput].
func JSONLinesInput[T any](path string, options ...Option) chain.Chain[int64, T] {
	return chainOf[int64, T](jsonInput(path, options, true, reflect.TypeFor[T](), newEmitter[T]))
}

// JSONInput is [JSONLinesInput] for the elements of a top-level array, and for values
// that follow each other in any layout. They are streamed, by one worker a file.
func JSONInput[T any](path string, options ...Option) chain.Chain[int64, T] {
	return chainOf[int64, T](jsonInput(path, options, false, reflect.TypeFor[T](), newEmitter[T]))
}

func jsonInput(path string, given []Option, byLine bool, t reflect.Type, newEmitter emitterMaker) *fileInput {
	in := newFileInput(lo.Ternary(byLine, "JSONLinesInput", "JSONInput"), path, anyInput|textInput|lo.Ternary(byLine, commented, 0), given)
	record := schema.Of(t, schema.JSON)
	in.refuse(json.Check(record, true))
	in.keyRole, in.cutFile = chain.KeyPosition, lo.Ternary(byLine, cutLines, nil)
	in.readCut = func(_ context.Context, _ chain.Settings, file *File, cut Cut, feed format.Feed) (bool, error) {
		decoder := json.NewDecoder(record)
		decoder.Room = file.stored.Room(source.Columns)
		defer decoder.Room.Force(0)
		if err := decoder.UseFolders(record, hive.Around(file.Name(), file.stored.Partition()), !file.stored.Found.Named); err != nil {
			return false, err
		}
		defer decoder.Census(feed.Note)
		address, emit := newEmitter(feed, 1)
		value, offsets := address.Value(t), make([]int64, 1)
		parse := func(offset int64, text string) bool {
			feed.At(offset)
			value.SetZero()
			found, err := decoder.Decode(text, byLine, address)
			if err != nil {
				return feed.Reject(strings.Clone(text), err)
			}
			offsets[0] = offset
			return !found || emit(offsets)
		}
		file.stored.Reuse = true
		if !byLine {
			return json.Each(file.stored, feed, parse)
		}
		more, err := file.stored.Each(cut.Start, cut.End, false, in.options.comment, feed, parse)
		if long, ok := errors.AsType[source.LineError](err); ok {
			return false, source.LineError{Line: long.Line, Err: fmt.Errorf("%w; %s", long.Err, json.Layout)}
		}
		return more, err
	}
	return in
}

// JSONLinesOutput writes each record as a line of JSON, in parts that end in .jsonl.
// That is the value or, where [CSVOutput] would write the key too, one object of both.
//
// Values are written as encoding/json/v2 does, with a map's keys in order,
// null for a nil slice or map or an absent Maybe, and nanoseconds for a duration.
// A value that JSON cannot hold, such as NaN or a string that is not UTF-8, fails the job.
func JSONLinesOutput[K, V any](path string, options ...Option) Output[K, V] {
	return outputOf[K, V](jsonOutput(path, options), chooseJSON)
}

func jsonOutput(path string, options []Option) *fileOutput {
	files := newFileOutput(path, bareFormat{fileType: jsonFiles}, options)
	files.named = schema.JSON
	return files
}

var jsonFiles = FileType{Kind: "JSONLinesOutput", Ending: ".jsonl"}

func chooseJSON(r schema.Record) (fileFormat, recordEncoder) {
	row, offset, err := r.Row(schema.JSON)
	if err == nil {
		err = json.Check(row, false)
	}
	return bareFormat{jsonFiles, err}, func(record, _ mem.Address) func([]byte) ([]byte, error) {
		encoder := json.NewEncoder()
		return func(block []byte) ([]byte, error) {
			line, err := encoder.Append(block, row, record.Plus(offset))
			if err != nil {
				return block, err
			}
			return append(line, '\n'), nil
		}
	}
}
