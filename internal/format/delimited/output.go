package delimited

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// An Output says how to write the CSV or TSV files of one output.
type Output struct {
	Style
	// Names are nil for rows of cells, if each file takes them from its first row.
	Names    []string
	NoHeader bool

	// binding has the columns that start at offset in a record. With rows of cells, those are the key's, if any.
	binding *Binding
	offset  uintptr
	cells   bool
}

// Bind works out the columns. An open value is a [Row].
func (o *Output) Bind(r schema.Record) (err error) {
	o.cells = r.Open
	if !r.Open {
		var row *schema.Type
		row, o.offset, err = r.Row(schema.CSV)
		if err != nil {
			return err
		}
		o.binding, err = Bind(row, false)
	} else if r.WritesKey(schema.CSV) {
		key := schema.Key(r.Key, schema.CSV)
		if o.Names == nil {
			key = r.WithoutFolders(key)
		}
		if key != nil {
			o.binding, err = Bind(key, false)
		}
	}
	if err != nil {
		return err
	}
	folders := hive.Parse(r.Partitions)
	if !r.Open {
		o.Names = o.binding.Names()
	} else if others := lo.Reject(o.Names, func(name string, _ int) bool { return lo.T2(folders.Find(name)).B }); len(others) > 0 {
		o.Names = others
	}
	_, err = o.Header(o.Names)
	return err
}

// Header returns the line of names, if the files have one.
func (o *Output) Header(names []string) ([]byte, error) {
	if o.NoHeader || len(names) == 0 {
		return nil, nil
	}
	return o.AppendHeader(nil, names)
}

// Encoder returns a function, for one goroutine, that appends to a block the
// record at an address, whose value is at the other.
func (o *Output) Encoder(record, value mem.Address) func(block []byte) ([]byte, error) {
	if !o.cells {
		encoder := o.binding.Encoder(o.Style, record.Plus(o.offset))
		encoder.header, _ = o.Header(o.Names)
		return encoder.Append
	}
	encoder := &rowEncoder{style: &o.Style, wanted: o.Names, row: mem.At[Row](value)}
	appendRow := lo.Ternary(o.Names == nil, encoder.appendFramed, encoder.appendWanted)
	if o.binding == nil {
		return appendRow
	}
	keys, names := o.binding.Encoder(o.Style, record), o.binding.Names()
	return func(block []byte) ([]byte, error) {
		row := encoder.row
		cells, err := keys.Cells()
		if shared := lo.Intersect(names, row.Names); len(shared) > 0 {
			err = fmt.Errorf("the key and the value both have the column %q: use MapValues to make the row that you want", shared[0])
		}
		if err != nil {
			return block, err
		}
		*row = Row{lo.Ternary(row.Names == nil, nil, slices.Concat(names, row.Names)), append(cells, row.Cells...)}
		return appendRow(block)
	}
}

// Writer starts a file. It returns nil if the blocks go to the file as they are.
func (o *Output) Writer(file io.Writer) (io.WriteCloser, error) {
	start, err := o.Header(o.Names)
	if err != nil {
		return nil, err
	}
	if o.Spreadsheet {
		start = append([]byte("\ufeff"), start...)
	}
	if _, err := file.Write(start); err != nil || o.Names != nil {
		return nil, err
	}
	return &rowWriter{file: file, style: &o.Style, header: o.Header}, nil
}

// A rowEncoder encodes rows, whose columns may differ from one to the next.
type rowEncoder struct {
	style  *Style
	wanted []string
	row    *Row
	// names are those of the last row, and columns says where it has the wanted ones.
	names   []string
	columns []int
	cells   []Cell
	// framed is the content of the names' frame.
	framed []byte
}

func (e *rowEncoder) appendWanted(block []byte) (_ []byte, err error) {
	if len(e.row.Cells) == 0 && e.row.Names != nil {
		return block, nil
	}
	if e.columns == nil || !SameNames(e.names, e.row.Names) {
		e.columns, err = schema.MatchAll(e.wanted, e.row.Names)
		if err != nil {
			return block, err
		}
		e.names = e.row.Names
	}
	e.cells = e.cells[:0]
	for _, column := range e.columns {
		e.cells = append(e.cells, e.row.Cells[column])
	}
	return e.style.AppendCells(block, e.wanted, e.cells)
}

// A file's header is known only to its writer, which sees the first row. So rows
// travel to it in frames: a kind, a length of four bytes, and the content. The
// names come at the start of each block, and again wherever they change.
const (
	namesFrame = iota // the names, each after its length as a varint
	rowFrame          // a line as it is to be written, or nothing for a row without cells

	frameHead = 5
)

func appendFrame(block []byte, kind byte, content []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(append(block, kind), uint32(len(content))), content...)
}

func (e *rowEncoder) appendFramed(block []byte) (_ []byte, err error) {
	changed := !SameNames(e.names, e.row.Names)
	if changed {
		e.names, e.framed = e.row.Names, e.framed[:0]
		for _, name := range e.names {
			e.framed = append(binary.AppendUvarint(e.framed, uint64(len(name))), name...)
		}
	}
	if changed || len(block) == 0 {
		block = appendFrame(block, namesFrame, e.framed)
	}
	block = appendFrame(block, rowFrame, nil)
	start := len(block)
	if len(e.row.Cells) > 0 {
		block, err = e.style.AppendCells(block, e.row.Names, e.row.Cells)
	}
	length := uint64(len(block) - start)
	if length>>32 > 0 {
		return block, errors.New("a row of 4 GiB or more cannot be written")
	}
	binary.LittleEndian.PutUint32(block[start-4:], uint32(length))
	return block, err
}

// A rowWriter writes framed rows under the names of the first.
type rowWriter struct {
	file   io.Writer
	style  *Style
	header func(names []string) ([]byte, error)

	started bool
	first   []string
	// framed is the last frame of names. columns says where they have the first's, and is nil where no cell needs to move.
	framed  string
	columns []int
	text    []byte
}

func (w *rowWriter) Write(block []byte) (_ int, err error) {
	for rest := block; len(rest) > 0 && err == nil; {
		end := frameHead + int(binary.LittleEndian.Uint32(rest[1:]))
		switch content := rest[frameHead:end]; {
		case rest[0] == namesFrame:
			err = w.takeNames(content)
		case w.columns == nil || len(content) == 0:
			_, err = w.file.Write(content)
		default:
			w.text = w.style.Reorder(w.text[:0], content, w.columns)
			_, err = w.file.Write(w.text)
		}
		rest = rest[end:]
	}
	return len(block), err
}

func (w *rowWriter) takeNames(framed []byte) (err error) {
	if w.started && string(framed) == w.framed {
		return nil
	}
	w.framed, w.columns = string(framed), nil
	var names []string
	for rest := w.framed; rest != ""; {
		length, n := binary.Uvarint(mem.BytesOf(rest))
		names, rest = append(names, rest[n:][:length]), rest[n:][length:]
	}
	switch {
	case !w.started:
		w.started, w.first = true, names
		w.text, err = w.header(names)
		if err == nil {
			_, err = w.file.Write(w.text)
		}
	case !slices.Equal(w.first, names):
		w.columns, err = schema.MatchAll(w.first, names)
		if err != nil || len(w.first) != len(names) {
			return fmt.Errorf("a row has the columns %s, but the first had %s; choose those to write with io.Columns",
				schema.Names(names), schema.Names(w.first))
		}
	}
	return err
}

func (w *rowWriter) Close() error { return nil }
