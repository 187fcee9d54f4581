package segment

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/table"
)

// Want asks for one message of a segment.
type Want struct {
	Ref   Ref
	Index int
}

// Caching says whether a read goes through the cache.
type Caching bool

// Scans bypass the cache, so that they do not push out what leases need.
const (
	Cached   Caching = true
	Uncached Caching = false
)

type partID struct {
	ref  Ref
	part int
}

func (w Want) partID() partID { return partID{w.Ref, w.Index / w.Ref.perPart()} }

// PartsWeight bounds what reading wants, in order, brings into memory: a part is read whole for any one of its messages.
func PartsWeight(wants []Want) (weight int) {
	for i, want := range wants {
		if i == 0 || want.partID() != wants[i-1].partID() {
			weight += want.Ref.perPart() * want.Ref.MaxWeight()
		}
	}
	return weight
}

// Read returns one message per want, and nil for one that is missing or
// damaged. The messages are shared and must not be changed.
func (s *Store) Read(ctx context.Context, binding string, wants []Want, caching Caching) ([]*Message, error) {
	parts := map[partID]*part{}
	var missing []partID
	for i, want := range wants {
		id := want.partID()
		if i > 0 && id == wants[i-1].partID() {
			continue
		}
		if _, seen := parts[id]; seen {
			continue
		}
		if parts[id] = nil; caching == Cached {
			parts[id] = s.cache.get(id)
		}
		if parts[id] == nil {
			missing = append(missing, id)
		}
	}
	loaded, err := s.load(ctx, binding, missing)
	if err != nil {
		return nil, err
	}
	for i, id := range missing {
		if parts[id] = loaded[i]; loaded[i] != nil && caching == Cached {
			s.cache.add(id, loaded[i])
		}
	}
	messages := make([]*Message, len(wants))
	for i, want := range wants {
		if p, index := parts[want.partID()], want.Index%want.Ref.perPart(); p != nil && index < len(p.messages) {
			messages[i] = &p.messages[index]
		}
	}
	return messages, nil
}

func (s *Store) load(ctx context.Context, binding string, ids []partID) ([]*part, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	keys, nonces := make([]table.Key, len(ids)), make([]string, len(ids))
	for i, id := range ids {
		keys[i], nonces[i] = id.ref.chunkKey(id.part, 0), id.ref.Nonce
	}
	firsts, err := s.fetch(ctx, keys, nonces)
	if err != nil {
		return nil, err
	}
	parts := make([]*part, len(ids))
	return parts, fan.Each(ctx, len(ids), func(i int) error {
		stored, err := s.assemble(ctx, ids[i], firsts[i])
		if err == nil {
			parts[i], err = s.unpack(ctx, binding, ids[i].ref.Shape, stored)
		}
		if errors.Is(err, ErrDamaged) {
			return nil
		}
		return err
	})
}

func (s *Store) assemble(ctx context.Context, id partID, first table.Item) ([]byte, error) {
	count := int(first[attrChunks].Int())
	if first == nil || count > maxChunks {
		return nil, ErrDamaged
	}
	if count < 2 {
		return first[attrBody].Bytes(), nil
	}
	var keys []table.Key
	for chunk := 1; chunk < count; chunk++ {
		keys = append(keys, id.ref.chunkKey(id.part, chunk))
	}
	rest, err := s.fetch(ctx, keys, slices.Repeat([]string{id.ref.Nonce}, len(keys)))
	stored := append(make([]byte, 0, count*chunkBytes), first[attrBody].Bytes()...)
	for _, item := range rest {
		stored = append(stored, item[attrBody].Bytes()...)
	}
	return stored, err
}

// fetch reads at half price first: bodies never change, so any copy with the
// right nonce is good. Only what that misses is read strongly.
func (s *Store) fetch(ctx context.Context, keys []table.Key, nonces []string) ([]table.Item, error) {
	found := make([]table.Item, len(keys))
	for _, consistency := range []table.Consistency{table.Eventual, table.Strong} {
		var positions []int
		var wanted []table.Key
		for i, key := range keys {
			if found[i] == nil {
				positions, wanted = append(positions, i), append(wanted, key)
			}
		}
		items, err := table.GetAll(ctx, s.table, wanted, consistency)
		if err != nil {
			return nil, err
		}
		for j, item := range items {
			if i := positions[j]; item[attrNonce].Text() == nonces[i] && item[attrBody].Exists() {
				found[i] = item
			}
		}
	}
	return found, nil
}
