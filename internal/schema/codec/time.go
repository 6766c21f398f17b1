package codec

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/thence/thence/internal/mem"
)

// timeKey is the seconds and nanoseconds since 1970.
type timeKey struct{}

func (timeKey) encode(_ *encoder, dst []byte, a mem.Address, _ depth) ([]byte, error) {
	t := mem.At[time.Time](a)
	return appendOrderedInt(appendOrderedInt(dst, t.Unix()), int64(t.Nanosecond())), nil
}

func (timeKey) decode(d *decoder, src []byte, a mem.Address, _ int) ([]byte, error) {
	seconds, n := d.orderedInt(src)
	nanos, m := d.orderedInt(src[n:])
	if n == 0 || m == 0 || nanos < 0 || nanos >= int64(time.Second) {
		return nil, errDamaged
	}
	*mem.At[time.Time](a) = time.Unix(seconds, nanos).UTC()
	return src[n+m:], nil
}

// timeValue is the seconds, then the nanoseconds with a low bit that says
// whether a zone follows. A zone is the offset, its abbreviation, and the name
// of the location if that has rules.
type timeValue struct{}

func (timeValue) encode(_ *encoder, dst []byte, a mem.Address, _ depth) ([]byte, error) {
	t := mem.At[time.Time](a)
	dst = binary.AppendVarint(dst, t.Unix())
	nanos := uint64(t.Nanosecond()) << 1
	if t.Location() == time.UTC {
		return binary.AppendUvarint(dst, nanos), nil
	}
	abbreviation, offset := t.Zone()
	dst = binary.AppendVarint(binary.AppendUvarint(dst, nanos|1), int64(offset))
	return appendSized(appendSized(dst, mem.BytesOf(abbreviation)), mem.BytesOf(rulesName(t, abbreviation))), nil
}

// rulesName is the name under which t's location can be loaded, or "" for a fixed zone.
func rulesName(t *time.Time, abbreviation string) string {
	if t.Location() == time.Local {
		return "Local"
	}
	name := t.Location().String()
	if name == abbreviation {
		if start, end := t.ZoneBounds(); start.IsZero() && end.IsZero() {
			return ""
		}
	}
	return name
}

func (timeValue) decode(d *decoder, src []byte, a mem.Address, _ int) ([]byte, error) {
	seconds, n := binary.Varint(src)
	if n <= 0 {
		return nil, errDamaged
	}
	nanos, m := binary.Uvarint(src[n:])
	if m <= 0 || nanos>>1 >= uint64(time.Second) {
		return nil, errDamaged
	}
	t := mem.At[time.Time](a)
	*t = time.Unix(seconds, int64(nanos>>1)).UTC()
	if nanos&1 == 0 {
		return src[n+m:], nil
	}
	return d.restoreZone(t, src[n+m:])
}

// restoreZone moves t to its location if this machine's rules for that give
// the recorded offset, and otherwise to a fixed zone.
func (d *decoder) restoreZone(t *time.Time, src []byte) ([]byte, error) {
	offset, n := binary.Varint(src)
	if n <= 0 || offset != int64(int(offset)) {
		return nil, errDamaged
	}
	abbreviation, m := readSized(src[n:])
	name, k := readSized(src[n+m:])
	if m == 0 || k == 0 {
		return nil, errDamaged
	}
	fixed, whole, rest := src[:n+m], src[:n+m+k], src[n+m+k:]
	if len(name) > 0 {
		if rules := d.zone(whole, func() *time.Location { return loadLocation(string(name)) }); rules != nil {
			*t = t.In(rules)
			if _, got := t.Zone(); got == int(offset) {
				return rest, nil
			}
		}
	}
	*t = t.In(d.zone(fixed, func() *time.Location { return time.FixedZone(string(abbreviation), int(offset)) }))
	return rest, nil
}

const maxCachedZones = 2048

// zone caches what build returns under the encoded zone.
func (d *decoder) zone(encoded []byte, build func() *time.Location) *time.Location {
	location, ok := d.zones[string(encoded)]
	if !ok {
		if d.zones == nil || len(d.zones) == maxCachedZones {
			d.zones = map[string]*time.Location{}
		}
		location = build()
		d.zones[string(encoded)] = location
	}
	return location
}

// locations maps names to the locations loaded so far.
var locations sync.Map

// loadLocation returns nil for a name that this machine does not know.
func loadLocation(name string) *time.Location {
	cached, ok := locations.Load(name)
	if !ok {
		location, err := time.LoadLocation(name)
		if err != nil {
			return nil
		}
		cached, _ = locations.LoadOrStore(name, location)
	}
	return cached.(*time.Location)
}
