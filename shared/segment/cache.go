package segment

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cache keeps the most recently used parts within a budget of bytes.
type cache struct {
	mu    sync.Mutex
	parts *simplelru.LRU[partID, *part]
	free  int
}

func newCache(bytes int) *cache {
	c := &cache{free: bytes}
	// The only error is for a size that is not positive.
	c.parts, _ = simplelru.NewLRU(math.MaxInt, func(_ partID, evicted *part) { c.free += evicted.bytes })
	return c
}

func (c *cache) get(id partID) *part {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, _ := c.parts.Get(id)
	return p
}

func (c *cache) add(id partID, p *part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parts.Contains(id) {
		return
	}
	c.parts.Add(id, p)
	for c.free -= p.bytes; c.free < 0; {
		c.parts.RemoveOldest()
	}
}
