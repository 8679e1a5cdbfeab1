package ledger

import (
	"context"
	"sync"
)

// A queue hands items to a function one at a time, in order, and makes no sender wait.
type queue[T any] struct {
	handle func(T)

	mu sync.Mutex
	// items are those that handle has not finished with. A goroutine drains them while there are any.
	items []T
	// handled counts the items that have left the queue, and progress signals each.
	handled  int
	progress sync.Cond
}

func newQueue[T any](handle func(T)) *queue[T] {
	q := &queue[T]{handle: handle}
	q.progress.L = &q.mu
	return q
}

func (q *queue[T]) send(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	if len(q.items) == 1 {
		go q.drain()
	}
}

func (q *queue[T]) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.items) > 0 {
		item := q.items[0]
		q.mu.Unlock()
		q.handle(item)
		q.mu.Lock()
		q.items = q.items[1:]
		q.handled++
		q.progress.Broadcast()
	}
}

// await returns once every item so far has been handled, or when ctx ends.
func (q *queue[T]) await(ctx context.Context) {
	release := context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.progress.Broadcast()
	})
	defer release()
	q.mu.Lock()
	defer q.mu.Unlock()
	for target := q.handled + len(q.items); q.handled < target && ctx.Err() == nil; {
		q.progress.Wait()
	}
}
