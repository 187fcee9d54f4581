package queue_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
)

var errCrash = errors.New("crashed")

// write is a write on its way to the table.
type write struct {
	key  table.Key
	verb string
	// send may be called any number of times.
	send func() error
}

func (w write) is(verb, prefix string) bool {
	return w.verb == verb && strings.HasPrefix(w.key.PK, prefix)
}

// intercepted hands every write to a test.
type intercepted struct {
	table.Table
	handle func(write) error
}

func (i intercepted) Put(ctx context.Context, key table.Key, item table.Item, conditions ...table.Condition) error {
	return i.handle(write{key, "put", func() error { return i.Table.Put(ctx, key, item, conditions...) }})
}

func (i intercepted) Delete(ctx context.Context, key table.Key, conditions ...table.Condition) error {
	return i.handle(write{key, "delete", func() error { return i.Table.Delete(ctx, key, conditions...) }})
}

func (i intercepted) Update(ctx context.Context, key table.Key, update table.Update) (old table.Item, err error) {
	err = i.handle(write{key, "update", func() (err error) {
		old, err = i.Table.Update(ctx, key, update)
		return err
	}})
	return old, err
}

// once is a new instance whose first write of a kind goes to handle.
func (s subject) once(verb, prefix string, handle func(write) error) subject {
	var mu sync.Mutex
	handled := false
	s.t.Cleanup(func() { require.True(s.t, handled, "no %s of %s was made", verb, prefix) })
	return s.through(intercepted{s.table, func(w write) error {
		mu.Lock()
		first := !handled && w.is(verb, prefix)
		handled = handled || first
		mu.Unlock()
		if first {
			return handle(w)
		}
		return w.send()
	}})
}

// frozenBefore is a new instance that stops before a write while the world goes on.
func (s subject) frozenBefore(verb, prefix string, meanwhile func()) subject {
	return s.once(verb, prefix, func(w write) error {
		meanwhile()
		return w.send()
	})
}

// crashing is a new instance that dies at its nth write. If applied, that write still lands.
func (s subject) crashing(n int, applied bool) (crasher subject, crashed func() bool) {
	var mu sync.Mutex
	writes := 0
	crasher = s.through(intercepted{s.table, func(w write) error {
		mu.Lock()
		defer mu.Unlock()
		if writes++; writes < n {
			return w.send()
		}
		if writes == n && applied {
			_ = w.send()
		}
		return errCrash
	}})
	return crasher, func() bool { return writes >= n }
}

// atEveryCrash runs a scenario once for each write that its crasher makes, dying before it and after it.
func atEveryCrash(t *testing.T, settings string, scenario func(q, crasher subject)) {
	t.Helper()
	t.Parallel()
	for n, reached := 1, true; reached; n++ {
		for _, applied := range []bool{false, true} {
			t.Run(fmt.Sprintf("write %d applied %t", n, applied), func(t *testing.T) {
				tbl := memory.New()
				q := newWorld(t, tbl).instance(tbl).queue("q", settings)
				crasher, crashed := q.crashing(n, applied)
				reached = false
				scenario(q, crasher)
				reached = crashed()
				require.True(t, reached || n > 1, "the crasher wrote nothing")
			})
		}
	}
}
