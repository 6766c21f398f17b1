package faulttest

import (
	"context"
	stdio "io"
	"strconv"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// This file has a user's code of every kind, all of it sound until a fault is armed.

// faultyRecord is the record at which an armed fault happens. It is in no message by chance.
const faultyRecord = 777_013

// armed says which piece of user code fails, and how.
var armed struct {
	in   string
	fail func() error
}

func failIfArmed(in string, record int) error {
	if in == armed.in && record == faultyRecord {
		return armed.fail()
	}
	return nil
}

// panicIfArmed is failIfArmed for a function that cannot return an error.
func panicIfArmed(in string, record int) int { lo.Must0(failIfArmed(in, record)); return record }

func appendNumber(in string, dst []byte, n int) ([]byte, error) {
	return strconv.AppendInt(dst, int64(n), 10), failIfArmed(in, n)
}

func parseNumber(in string, src []byte, n *int) (err error) {
	*n, err = strconv.Atoi(string(src))
	if err != nil {
		return err
	}
	return failIfArmed(in, *n)
}

// coded has its own codecs.
type coded struct{ N int }

func (c coded) AppendKey(dst []byte) ([]byte, error)   { return appendNumber("AppendKey", dst, c.N) }
func (c *coded) DecodeKey(src []byte) error            { return parseNumber("DecodeKey", src, &c.N) }
func (c coded) AppendValue(dst []byte) ([]byte, error) { return appendNumber("AppendValue", dst, c.N) }
func (c *coded) DecodeValue(src []byte) error          { return parseNumber("DecodeValue", src, &c.N) }

// binary can be stored only by its marshalling.
type binary struct {
	N      int
	Hidden func() `text:"-"`
}

func (b binary) MarshalBinary() ([]byte, error)    { return appendNumber("MarshalBinary", nil, b.N) }
func (b *binary) UnmarshalBinary(src []byte) error { return parseNumber("UnmarshalBinary", src, &b.N) }

// textual has a text form of its own.
type textual struct{ N int }

func (t textual) MarshalText() ([]byte, error)    { return appendNumber("MarshalText", nil, t.N) }
func (t *textual) UnmarshalText(src []byte) error { return parseNumber("UnmarshalText", src, &t.N) }

type row struct {
	N textual `csv:"n" json:"n"`
}

type ownInput struct{}

func (ownInput) Describe() (kind, location string, err error) { return "OwnInput", "", nil }

func (ownInput) List(context.Context, chain.Settings) (chain.Listing, error) {
	return chain.Listing{Splits: make([]chain.Split, 3)}, failIfArmed("List", faultyRecord)
}

func (ownInput) Read(_ context.Context, _ chain.Settings, _ chain.Split, feed *chain.Feed[int, int]) error {
	feed.File("own", func(int64) (int64, error) { return 1, failIfArmed("line", faultyRecord) })
	feed.Emit(1, 1)
	return failIfArmed("Read", faultyRecord)
}

type ownFormat struct{}

func (ownFormat) Describe() (string, error) { return "OwnFormat", nil }

func (ownFormat) Cut(_ context.Context, _ chain.Settings, file *io.File) ([]io.Cut, error) {
	_, _ = file.ReadAt(make([]byte, 1), 0) // The file is now open.
	return nil, failIfArmed("Cut", faultyRecord)
}

func (ownFormat) Read(_ context.Context, _ chain.Settings, file *io.File, _ io.Cut, _ *chain.Feed[int, int]) (bool, error) {
	_, _ = file.Read(make([]byte, 1))
	return true, failIfArmed("Read", faultyRecord)
}

// ownOutput is a chain.Output and its Commit.
type ownOutput struct{}

func (ownOutput) Describe() (chain.Target, error) { return chain.Target{Kind: "OwnOutput"}, nil }

func (o ownOutput) Begin(context.Context, chain.Settings, []string) (chain.Commit, error) {
	return o, failIfArmed("Begin", faultyRecord)
}

func (ownOutput) Encoder(chain.Settings) (func([]byte, int, int) ([]byte, error), error) {
	return func(block []byte, _, v int) ([]byte, error) { return appendNumber("encode", block, v) }, failIfArmed("Encoder", faultyRecord)
}

func (ownOutput) Create(context.Context, chain.Settings, chain.Attempt) (stdio.WriteCloser, error) {
	return ownWriter{}, failIfArmed("Create", faultyRecord)
}

func (ownOutput) Staging() string { panicIfArmed("Staging", faultyRecord); return "" }
func (ownOutput) Prepare(context.Context, []chain.Attempt) error {
	return failIfArmed("Prepare", faultyRecord)
}
func (ownOutput) Publish(context.Context) error { return failIfArmed("Publish", faultyRecord) }
func (ownOutput) Undo(context.Context) error    { return failIfArmed("Undo", faultyRecord) }
func (ownOutput) Close(context.Context) error   { return failIfArmed("Commit.Close", faultyRecord) }

// unpublishable has the outputs before it undone and closed.
type unpublishable struct{ ownOutput }

func (u unpublishable) Begin(context.Context, chain.Settings, []string) (chain.Commit, error) {
	return u, nil
}

func (unpublishable) Publish(context.Context) error { return errInjected }
func (unpublishable) Close(context.Context) error   { return nil }

type ownWriter struct{}

func (ownWriter) Write(block []byte) (int, error) {
	return len(block), failIfArmed("Write", faultyRecord)
}
func (ownWriter) Close() error { return failIfArmed("Close", faultyRecord) }

type ownOutputFormat struct{ ownOutput }

func (ownOutputFormat) Describe() (io.FileType, error) { return io.FileType{Kind: "OwnFormat"}, nil }

func (ownOutputFormat) Writer(chain.Settings, stdio.Writer) (stdio.WriteCloser, error) {
	return ownWriter{}, failIfArmed("Writer", faultyRecord)
}
