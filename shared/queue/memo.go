package queue

import (
	"sync"
)

// memo loads each value once, however many ask at a time.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	loaders map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, load func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.loaders == nil {
		m.loaders = map[K]func() (V, error){}
	}
	loader, known := m.loaders[key]
	if !known {
		loader = sync.OnceValues(load)
		m.loaders[key] = loader
	}
	m.mu.Unlock()
	return loader()
}
