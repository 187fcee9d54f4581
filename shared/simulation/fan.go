package simulation

import "cmp"

// oneByOne runs a request's parallel tasks singly, in a random order.
func (w *world) oneByOne(n int, work func(int) error) (first error) {
	for _, i := range w.random.Perm(n) {
		first = cmp.Or(first, work(i))
	}
	return first
}

// sideBySide gives each to the scheduler, and waits for the last.
func (w *world) sideBySide(n int, work func(int) error) (first error) {
	parent, running := w.current, n
	for i := range n {
		w.spawn(func() {
			w.current.request, w.current.lingersUntil = parent.request, parent.lingersUntil
			err := work(i)
			if first, running = cmp.Or(first, err), running-1; running == 0 {
				w.after(0, parent.resume)
			}
		})
	}
	if n > 0 {
		parent.suspend(struct{}{})
	}
	return first
}
