package footprint

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

type node struct {
	next *node
	text string
}

func TestOfFollowsEveryReference(t *testing.T) {
	big := strings.Repeat("x", 10_000)
	value := struct {
		list  *node
		byKey map[string][]int64
	}{&node{&node{nil, big}, big}, map[string][]int64{big: make([]int64, 1, 1250)}}
	assert.InDelta(t, 40_000, Of(reflect.ValueOf(value), 1<<20), 1000)

	value.list.next.next = value.list
	assert.Greater(t, Of(reflect.ValueOf(value), 1<<20), 1<<20, "a cycle ends at the limit")
}

func TestAtLeastCountsNothingThatMayBeShared(t *testing.T) {
	big := strings.Repeat("x", 10_000)
	type tree struct{ children []tree }
	cycle := make([]tree, 1)
	cycle[0].children = cycle
	for name, c := range map[string]struct {
		value any
		want  int
	}{
		"a map":               {map[int]string{0: big}, 10_000},
		"fields":              {struct{ a, b []string }{[]string{big}, []string{big}}, 20_000},
		"one long among many": {[256]string{big}, 10_000},
		"a row of a matrix":   {make([]int64, 1<<20)[:1000], 8000},
		"a pointer":           {&node{text: big}, 0},
		"a cycle":             {cycle, 0},
	} {
		assert.InDelta(t, c.want, AtLeast(reflect.ValueOf(c.value)), 200, name)
	}
}

func TestMeasuringAnAccumulatorDoesNotAllocate(t *testing.T) {
	value := &struct {
		flat  []int64
		texts []string
		list  *node
	}{make([]int64, 1, 1000), []string{strings.Repeat("x", 2000)}, &node{}}
	references := ReferencesOf(reflect.TypeOf(*value))
	var size int
	assert.Zero(t, testing.AllocsPerRun(10, func() { size = references.Size(reflect.ValueOf(value).UnsafePointer(), 1<<20) }))
	assert.InDelta(t, 10_000, size, 100)
}

func TestWhatATypeCanReferTo(t *testing.T) {
	assert.False(t, Indirect(reflect.TypeFor[struct{ A [3]float64 }]()))
	assert.True(t, Indirect(reflect.TypeFor[[1]time.Time]()))
	assert.False(t, HoldsText(reflect.TypeFor[map[int][]time.Time]()))
	assert.True(t, HoldsText(reflect.TypeFor[[]node]()))
}

func TestAnEstimateTakesTheFirstElementForAll(t *testing.T) {
	big := strings.Repeat("x", 10_000)
	value := struct {
		when  time.Time
		list  *node
		texts []string
		pair  [2][]byte
		byKey map[int64]int64
		none  *node
	}{time.Now(), &node{text: big}, []string{big, big}, [2][]byte{[]byte(big), []byte(big)}, map[int64]int64{1: 1}, nil}
	value.list.next = value.list
	assert.InDelta(t, 50_000, EstimatorOf(reflect.TypeOf(value))(reflect.ValueOf(&value).UnsafePointer()), 200)
	assert.Nil(t, EstimatorOf(reflect.TypeFor[[2]time.Time]()))
}
