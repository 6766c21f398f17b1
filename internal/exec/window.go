package exec

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
)

// A reorderWindow puts an output's blocks back in the order of their tasks. Tasks that
// are ahead leave their blocks here, and wait when it is full. Whichever worker
// finds blocks due writes them, while the others go on encoding.
type reorderWindow struct {
	ctx       context.Context
	stageRun  *stageRun
	op        *plan.Op
	parts     int
	blockSize int
	// filling is the memory of the blocks that workers are filling.
	filling int

	mu      sync.Mutex
	changed *sync.Cond
	due     int // the position of the task whose blocks come next
	queues  map[int]*queue
	held    int
	writing bool
	spare   [][]byte
	hold    budget.Hold

	// Only the worker that is writing uses these.
	attempts []string
	part     io.WriteCloser
}

type queue struct {
	blocks []block
	ended  bool
}

type block struct {
	// buffer is where the bytes lie, or nil if a long record made them outgrow it.
	bytes, buffer []byte
	heap          int
}

func (b block) memory() int { return max(cap(b.bytes), cap(b.buffer)) + b.heap }

func newReorderWindow(ctx context.Context, s *stageRun, op *plan.Op, parts, workers int) *reorderWindow {
	memory := s.run.sinkMemory(len(s.stage.Sinks()))
	o := &reorderWindow{
		ctx: ctx, stageRun: s, op: op, parts: parts, queues: map[int]*queue{},
		blockSize: clamp(memory/16, 16, 256<<10), hold: s.run.account.Hold(workers * min(memory, 128<<20)),
	}
	o.filling = workers * o.blockSize
	o.hold.Force(int64(budget.OnHeap(o.filling)))
	o.changed = sync.NewCond(&o.mu)
	return o
}

func (o *reorderWindow) newBuffer() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	if n := len(o.spare); n > 0 {
		buffer := o.spare[n-1]
		o.spare = slices.Delete(o.spare, n-1, n)
		return buffer
	}
	return make([]byte, 0, o.blockSize) // On the heap, as users' encoders and writers are given it.
}

func (o *reorderWindow) wake() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changed.Broadcast()
}

// put queues the next block of w's task, which may be its last, and may be empty.
func (o *reorderWindow) put(w *Worker, b block, last bool) bool {
	position := int(w.position.Load())
	o.mu.Lock()
	defer o.mu.Unlock()
	q := o.queues[position]
	if q == nil {
		q = new(queue)
		o.queues[position] = q
	}
	if len(b.bytes) > 0 {
		q.blocks = append(q.blocks, b)
		o.held += b.memory()
		if b.buffer == nil {
			// Spare buffers lie in the room that has been reserved, which this block takes from them.
			kept := max(len(o.spare)-1-b.memory()/o.blockSize, 0)
			o.spare = slices.Delete(o.spare, kept, len(o.spare))
		}
	}
	q.ended = last
	o.writeDue(w)
	// The task that is due waits only for its own blocks, so it always gets on.
	for len(q.blocks) > 0 && !o.hold.Fits(budget.OnHeap(o.filling+o.held)) && w.Context.Err() == nil {
		o.changed.Wait()
	}
	if w.Context.Err() != nil {
		w.halt()
	}
	return w.Live()
}

// writeDue writes all that is due, unless another worker is doing so. It releases the lock meanwhile.
func (o *reorderWindow) writeDue(w *Worker) {
	for !o.writing && w.Live() {
		q := o.queues[o.due]
		if q == nil || len(q.blocks) == 0 && !q.ended {
			return
		}
		if len(q.blocks) == 0 {
			delete(o.queues, o.due)
			o.due++
			continue
		}
		b, part := q.blocks[0], o.stageRun.tasks[o.due].Part
		o.writing = true
		o.mu.Unlock()
		if err := Guard(o.op.Label, func() error { return o.write(part, b.bytes) }); err != nil {
			// Nothing more may be written, so writing stays set.
			if o.ctx.Err() == nil {
				o.stageRun.fail(0, err)
			}
			w.halt()
			o.mu.Lock()
			return
		}
		o.mu.Lock()
		o.writing, o.held = false, o.held-b.memory()
		if b.buffer != nil {
			o.spare = append(o.spare, b.buffer)
		}
		q.blocks[0], q.blocks = block{}, q.blocks[1:]
		o.changed.Broadcast()
	}
}

func (o *reorderWindow) write(part int, bytes []byte) error {
	if err := o.advance(part); err != nil {
		return err
	}
	for _, observe := range o.stageRun.run.OnWrite {
		observe(o.op)
	}
	_, err := o.part.Write(bytes)
	return err
}

// advance makes a part the open one, creating and closing any empty ones before it.
func (o *reorderWindow) advance(part int) error {
	next := 0
	if len(o.stageRun.tasks) > 0 {
		next = o.stageRun.tasks[0].Part
	}
	for next += len(o.attempts); next <= part; next++ {
		if err := o.closePart(); err != nil {
			return err
		}
		writer, attempt, err := ImplOf(o.op).Create(o.ctx, o.stageRun.run, o.op, next, o.parts)
		if err != nil {
			return err
		}
		o.part, o.attempts = writer, append(o.attempts, attempt)
	}
	return nil
}

func (o *reorderWindow) closePart() error {
	part := o.part
	if part == nil {
		return nil
	}
	o.part = nil
	return part.Close()
}

// close completes the parts, or abandons them if the context has ended. No worker may be running.
func (o *reorderWindow) close() (err error) {
	if o.ctx.Err() == nil {
		lastPart := 0
		if n := len(o.stageRun.tasks); n > 0 {
			lastPart = o.stageRun.tasks[n-1].Part
		}
		err = Guard(o.op.Label, func() error { return o.advance(lastPart) })
	}
	if closeErr := Guard(o.op.Label, o.closePart); err == nil {
		err = closeErr
	}
	o.hold.Release()
	return err
}

// A BlockWriter is one worker's way into an output.
type BlockWriter struct {
	// Block is the block being filled.
	Block []byte
	// Heap is the memory that its records take elsewhere.
	Heap int

	worker *Worker
	window *reorderWindow
	counts *OpProgress
	buffer []byte
	full   int
}

// NewBlockWriter returns a writer that lasts as long as the worker.
func (w *Worker) NewBlockWriter(op *plan.Op) *BlockWriter {
	window := w.stageRun.windows[op]
	o := &BlockWriter{worker: w, window: window, counts: w.Counts(op), buffer: window.newBuffer(), full: window.blockSize / 16 * 15}
	o.Block = o.buffer
	stopWaking := context.AfterFunc(w.Context, window.wake)
	w.AtExit(op, func() { stopWaking() })
	w.AtTaskEnd(op, func() { o.send(true) })
	return o
}

// Added is called after a record has been appended to Block, and reports whether to go on.
func (o *BlockWriter) Added() bool {
	o.counts.Records++
	if len(o.Block)+o.Heap >= o.full {
		return o.send(false)
	}
	return o.worker.Live()
}

func (o *BlockWriter) send(last bool) bool {
	// After a failure the block may hold a result made from values that were cut short.
	if !o.worker.Live() {
		o.Block = o.buffer
		return false
	}
	o.worker.Admit(len(o.Block) + o.Heap - o.full)
	b := block{o.Block, o.buffer, o.Heap}
	if len(b.bytes) > cap(b.buffer) {
		b.buffer = nil
	}
	o.Heap = 0
	o.counts.Bytes += int64(len(b.bytes))
	live := o.window.put(o.worker, b, last)
	if len(b.bytes) > 0 && b.buffer != nil {
		o.buffer = o.window.newBuffer()
	}
	o.Block = o.buffer
	return live
}
