package io

import "fmt"

// An Option adjusts an input or an output. One that does not apply where it is
// given stops the job before it starts.
type Option struct {
	name  string
	uses  use
	apply func(*options)
}

// use is a set of the things that an option can adjust.
type use uint

const (
	anyInput use = 1 << iota
	textInput
	delimitedInput
	anyOutput
	delimitedOutput
	cellsToFields
	fieldsToCells
	plainLines
	commented
	rangedInput
)

type options struct {
	inputOptions
	outputOptions
	delimitedOptions
	keepCR  bool
	comment string
}

// KeepCR makes CR an ordinary byte, as it is to Unix tools: text, CSV and TSV inputs end
// lines at LF alone, and [TextOutput] and [TSVOutput] write a CR as it is. In a CSV or
// TSV file whose first line ends in CRLF, that still ends a line.
func KeepCR() Option {
	return Option{"KeepCR", plainLines | delimitedInput | delimitedOutput, func(o *options) { o.keepCR = true }}
}

// Comments passes over the lines of a text, JSON Lines, CSV or TSV input that
// start with a mark, such as "#". A line inside a quoted cell is never a comment.
func Comments(mark string) Option {
	return Option{"Comments", commented | delimitedInput, func(o *options) { o.comment = mark }}
}

// gather applies the options given to the input or output called kind.
func gather(kind string, uses use, given []Option) (options, error) {
	var all options
	for _, option := range given {
		if option.uses&uses == 0 {
			return all, fmt.Errorf("the option io.%s does not apply to %s", option.name, kind)
		}
		option.apply(&all)
	}
	return all, nil
}
