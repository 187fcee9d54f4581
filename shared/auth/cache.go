package auth

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/table"
)

// RevocationLag is how long another process may go on honouring a key as it was.
const RevocationLag = 10 * time.Second

// Anyone can present a made-up id, so reads for ids not seen before are rationed.
const (
	strangersPerSecond = 5
	strangerBurst      = 50
)

// cache remembers only keys that exist, so callers cannot make it grow. Once the
// ration of reads is spent it answers from one read of all keys per
// RevocationLag, so a flood of made-up ids does not lock real keys out.
type cache struct {
	table     table.Table
	clock     clock.Clock
	strangers *rate.Limiter
	reloading sync.Mutex

	mu      sync.Mutex
	entries map[string]entry
	// completeUntil is how long a key missing from entries is taken not to exist.
	completeUntil time.Time
	// changes stops a read that raced with a revocation from being remembered.
	changes int
}

type entry struct {
	item       table.Item
	freshUntil time.Time
}

func newCache(t table.Table, c clock.Clock) *cache {
	return &cache{table: t, clock: c, strangers: rate.NewLimiter(strangersPerSecond, strangerBurst), entries: map[string]entry{}}
}

// find returns nil for an unknown key.
func (c *cache) find(ctx context.Context, id string) (table.Item, error) {
	now := c.clock.Now()
	found, known, changes := c.peek(id)
	if known && now.Before(found.freshUntil) {
		return found.item, nil
	}
	if !known && !c.strangers.AllowN(now, 1) {
		return c.findAmongAll(ctx, id)
	}
	item, err := c.table.Get(ctx, itemKey(id), table.Strong)
	if err != nil {
		return nil, fmt.Errorf("read key: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if item == nil {
		delete(c.entries, id)
	} else if changes == c.changes {
		c.entries[id] = entry{item, now.Add(RevocationLag)}
	}
	return item, nil
}

func (c *cache) peek(id string) (found entry, known bool, changes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, known = c.entries[id]
	return found, known, c.changes
}

func (c *cache) findAmongAll(ctx context.Context, id string) (table.Item, error) {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	now := c.clock.Now()
	c.mu.Lock()
	found, complete, changes := c.entries[id], now.Before(c.completeUntil), c.changes
	c.mu.Unlock()
	if complete {
		return found.item, nil
	}
	// A caller that hangs up must not waste the read, or it could have it repeated at will.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), RevocationLag)
	defer cancel()
	all := map[string]entry{}
	for row, err := range table.EachRow(ctx, c.table, table.Span{Partition: partition}) {
		if err != nil {
			return nil, fmt.Errorf("read keys: %w", err)
		}
		all[row.Key.SK] = entry{row.Item, now.Add(RevocationLag)}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if changes == c.changes {
		c.entries, c.completeUntil = all, now.Add(RevocationLag)
	}
	return all[id].item, nil
}

func (c *cache) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, id)
	c.completeUntil = time.Time{}
	c.changes++
}
