package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/internal/schema/decimal"
)

// A step reads one column of a table.
type step struct {
	*schema.Column // nil for a column that is passed over
	index          int
	offset, size   uintptr
	// reach is nil for a field that lies in the record itself.
	reach  func(record mem.Address) mem.Address
	parser schema.Parser
	// skipped is set if the cell was missing, and the field was left for its hops to be null.
	skipped bool
	// doubtsPoint is set for a number that no option tells how to read.
	doubtsPoint bool
}

// store sets a field of the record. One behind a hop is zero before. Its error reads on from the cell's text.
func (d *Decoder) store(s *step, cell Cell) error {
	if d.dialect.isQuoted(cell.Text) {
		return errQuotedCell
	}
	if s.Reads == schema.String && s.reach == nil {
		*mem.At[string](d.record.Plus(s.offset)) = cell.Text
		return nil
	}
	if !isText(s.Reads) {
		cell.Text = trim(cell.Text)
		cell.Missing = cell.Missing || cell.Text == "" || slices.Contains(d.dialect.Missing, cell.Text)
	}
	if s.doubtsPoint && (cell.PointMayGroup || d.pointMayGroup && schema.PointMayGroup(cell.Text)) {
		return fmt.Errorf(`has two readings in a file with semicolons: for %s give io.Delimiter(";"), and for %s io.DecimalComma() and io.Thousands(".")`,
			strings.TrimSuffix(strings.TrimRight(cell.Text, "0"), "."), strings.Replace(cell.Text, ".", "", 1))
	}
	if s.reach == nil {
		return s.parse(d.record.Plus(s.offset), cell)
	}
	s.skipped = cell.Missing || s.Reads == schema.Text && trim(cell.Text) == "" && s.parser.Parse(s.Type, mem.New(s.Go), cell.Text) != nil
	if s.skipped {
		return nil
	}
	err := s.parse(s.reach(d.record), cell)
	if err != nil && errors.Is(err, decimal.ErrSyntax) {
		return fmt.Errorf("%w; if it stands for a missing value, give io.Missing(%s)", err, schema.Excerpt(cell.Text))
	}
	return err
}

// settle reads a skipped cell after all, if other cells have shown that its field is there.
func (d *Decoder) settle(s *step, cell Cell) error {
	if to, present := s.Locate(d.record); s.skipped && present {
		return s.parse(to, Cell{Text: cell.Text, Missing: true})
	}
	return nil
}

func (s *step) parse(to mem.Address, cell Cell) error {
	switch {
	case cell.Missing && s.Reads == schema.Bytes:
		*mem.At[[]byte](to) = nil
		return nil
	case cell.Missing && !isText(s.Reads):
		return fmt.Errorf("is a missing value, which %s cannot hold; make it a *%s", s.Path, s.Go)
	}
	err := s.parser.Parse(s.Type, to, cell.Text)
	if err != nil && trim(cell.Text) != cell.Text {
		// A type that refuses the spaces round its text gets the tolerance of the built-in ones.
		return s.parser.Parse(s.Type, to, trim(cell.Text))
	}
	return err
}
