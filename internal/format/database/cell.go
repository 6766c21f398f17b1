// Package database reads the rows of a query into values, and loads values into a
// table, through database/sql and by the rules of package schema.
//
// Rows that must wait, for a transaction or for the job, lie in a spool as cells.
package database

import (
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/thence/thence/internal/mem"
)

// A cell is one value, as the text that PostgreSQL reads and other databases' drivers can be given back.
// In a block it is its kind, the length of its text in four bytes, and the text.
type cell struct {
	kind cellKind
	text string
}

type cellKind byte

const (
	nullCell cellKind = iota
	boolCell
	intCell
	floatCell
	decimalCell
	textCell
	bytesCell
	timeCell // RFC 3339, in UTC
	dateCell
	zonedCell // as MarshalBinary writes it
)

const cellHeader = 5

// openCell starts a cell, whose text is then appended.
func openCell(block []byte, kind cellKind) []byte { return append(block, byte(kind), 0, 0, 0, 0) }

// closeCell ends the cell that was opened at start.
func closeCell(block []byte, start int) ([]byte, error) {
	size := len(block) - start - cellHeader
	if size >= 1<<30 {
		return block, fmt.Errorf("a value of %d bytes is too large for a database", size)
	}
	binary.LittleEndian.PutUint32(block[start+1:], uint32(size))
	return block, nil
}

// cutRow fills a row from the front of a block, whose memory the texts share.
func cutRow(row []cell, block []byte) (rest []byte) {
	for i := range row {
		end := cellHeader + int(binary.LittleEndian.Uint32(block[1:]))
		row[i], block = cell{cellKind(block[0]), mem.StringOf(block[cellHeader:end])}, block[end:]
	}
	return block
}

// appendValue appends the cell of a value that a driver gives or takes.
func appendValue(block []byte, value driver.Value) (_ []byte, err error) {
	start := len(block)
	switch v := value.(type) {
	case nil:
		block = openCell(block, nullCell)
	case bool:
		block = strconv.AppendBool(openCell(block, boolCell), v)
	case int64:
		block = strconv.AppendInt(openCell(block, intCell), v, 10)
	case uint64:
		block = strconv.AppendUint(openCell(block, intCell), v, 10)
	case float64:
		block = strconv.AppendFloat(openCell(block, floatCell), v, 'g', -1, 64)
	case string:
		block = append(openCell(block, textCell), v...)
	case []byte:
		if v == nil {
			return openCell(block, nullCell), nil
		}
		block = append(openCell(block, bytesCell), v...)
	case time.Time:
		block, err = v.AppendBinary(openCell(block, zonedCell))
	default:
		value, err = driver.DefaultParameterConverter.ConvertValue(v)
		if err == nil {
			return appendValue(block, value)
		}
	}
	if err != nil {
		return block, err
	}
	return closeCell(block, start)
}

// value reverses appendValue, into memory of its own. The texts that it parses were written here.
func (c cell) value() driver.Value {
	switch c.kind {
	case nullCell:
		return nil
	case boolCell:
		return c.text == "true"
	case intCell:
		if n, err := strconv.ParseInt(c.text, 10, 64); err == nil {
			return n
		}
	case floatCell:
		f, _ := strconv.ParseFloat(c.text, 64)
		return f
	case bytesCell:
		return []byte(c.text)
	case timeCell:
		t, _ := time.Parse(time.RFC3339, c.text)
		return t
	case zonedCell:
		var t time.Time
		_ = t.UnmarshalBinary(mem.BytesOf(c.text))
		return t
	}
	return string(mem.BytesOf(c.text))
}
