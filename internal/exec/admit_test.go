package exec

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thence/thence/internal/plan"
)

type sizedFlow struct {
	plan.Flow
	size int64
}

func (f sizedFlow) Size() int64 { return f.size }

func TestStepsSideBySideShareAStack(t *testing.T) {
	const steps, size = 100, 4 << 10
	cost := func(size int64, inARow bool) int64 {
		var stage plan.Stage
		for i := range steps {
			op := &plan.Op{Node: &plan.Node{Flow: sizedFlow{size: size}, Impl: Impl{Bind: func(*Worker, *plan.Op, any) any { return nil }}}}
			if inARow && i > 0 {
				op.In = stage.Ops[i-1:]
			}
			stage.Ops = append(stage.Ops, op)
		}
		return wideVariables(&stage)
	}
	assert.Greater(t, cost(size, true), int64(15*steps*size))
	assert.Less(t, cost(size, false), int64(3*steps*size))
	assert.Zero(t, cost(100, true))
}
