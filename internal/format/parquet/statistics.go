package parquet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"
	"golang.org/x/sys/cpu"
)

// summaries is what [metadata] leaves out of a footer, and only ranges need.
type summaries struct {
	RowGroups []struct {
		Columns []struct {
			MetaData struct {
				Statistics statistics `thrift:"12,optional"`
			} `thrift:"3,optional"`
		} `thrift:"1,required"`
	} `thrift:"4,required"`
	ColumnOrders []format.ColumnOrder `thrift:"7,optional"`
}

type statistics struct {
	// The older pair is in a signed order, whatever the type.
	OlderMost  []byte `thrift:"1,optional"`
	OlderLeast []byte `thrift:"2,optional"`
	Nulls      int64  `thrift:"3,optional"`
	Most       []byte `thrift:"5,optional"`
	Least      []byte `thrift:"6,optional"`
}

// narrow gives a footer its sieves, and marks the row groups that have no row in some range.
func (f *footer) narrow(ranges []valueRange, m *metadata) error {
	var all summaries
	err := guarded(func() { lo.Must0(thrift.Unmarshal(new(thrift.CompactProtocol), m.stored, &all)) })
	if err != nil {
		all = summaries{} // The rows can be read without them.
	}
	for _, r := range ranges {
		s, err := r.sieveFor(f.root)
		if err != nil {
			return fmt.Errorf("io.Between(%q): %w", r.column, err)
		}
		f.sieves = append(f.sieves, s)
		for i := 0; s.column != nil && i < min(len(all.RowGroups), len(f.groups)); i++ {
			group, stats := &f.groups[i], all.RowGroups[i].Columns[s.index].MetaData.Statistics
			least, most, known := stats.boundsOf(s.column, lo.NthOrEmpty(all.ColumnOrders, s.index), m.CreatedBy)
			group.missed = group.missed || s.defined > 0 && stats.Nulls == group.rows && len(stats.Most)+len(stats.OlderMost) == 0 || known && s.misses(least, most)
		}
	}
	return nil
}

// boundsOf returns values that lie on either side of all of a chunk's, NaNs apart, if its statistics are sure to.
func (s statistics) boundsOf(c *column, order format.ColumnOrder, writer string) (least, most []byte, known bool) {
	_, ordered := order.Value.(*format.TypeDefinedOrder)
	isBytes := c.physical == format.ByteArray || c.physical == format.FixedLenByteArray
	least, most, known = s.Least, s.Most, true
	switch {
	case c.physical == format.Int96, c.meaning == alwaysNull:
		return nil, nil, false
	case isBytes && c.meaning == decimals && strings.HasPrefix(writer, "parquet-cpp version"): // Arrow before 4.0 compared each byte with a sign.
		return nil, nil, false
	case isBytes || c.unsigned:
		known = ordered
	case len(most) == 0:
		least, most = s.OlderLeast, s.OlderMost
	}
	switch {
	case c.meaning == binaries:
		// A long one may have been cut short, and not every writer then rounds it up.
		return least, slices.Concat(most, []byte{0xff}), known && len(most) > 0
	case c.physical == format.ByteArray:
		return least, most, known && len(least) > 0 && len(most) > 0
	case cpu.IsBigEndian && !isBytes:
		least, most = slices.Clone(least), slices.Clone(most)
		slices.Reverse(least)
		slices.Reverse(most)
	}
	return least, most, known && len(least) == c.width && len(most) == c.width
}
