package queue

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// trySpread deals by the remembered family, and reads only the children that
// get a share. Otherwise every publish would meet at the base's head.
func (p *publication) trySpread(ctx context.Context, ref catalog.Ref) (wire.PublishResult, error) {
	hint := p.hints.of(ref)
	p.firstChild = hint.nextTurn(1<<20, p.random)
	if p.dest, p.children = hint.family(p.began); p.dest == nil {
		return wire.PublishResult{}, errStartOver
	}
	dealt := make([]uint8, len(p.messages))
	p.deal(dealt)
	slices.Sort(dealt)
	dealt = slices.Compact(dealt)
	refs := make([]catalog.Ref, len(dealt))
	for i, number := range dealt {
		refs[i] = ref.Child(int(number))
	}
	fresh, err := p.catalog.ReadAll(ctx, refs)
	if err != nil {
		return wire.PublishResult{}, err
	}
	p.children, p.remembered = slices.Clone(p.children), map[int]bool{}
	for _, child := range p.children {
		p.remembered[child.Child] = !slices.Contains(dealt, uint8(child.Child))
	}
	for i, child := range fresh {
		remembered := &p.children[dealt[i]-1]
		if !child.Follows(p.dest) || child.Active != (*remembered).Active {
			return wire.PublishResult{}, errStartOver
		}
		*remembered = child
	}
	return p.run(ctx)
}

func (p *publication) loadChildren(ctx context.Context) error {
	family, err := p.catalog.SyncFamily(ctx, p.dest)
	p.children = slices.DeleteFunc(family, func(child *catalog.Record) bool { return child.Draining })
	if err == nil && len(p.children) == p.dest.Children {
		p.hints.of(p.dest.Ref).sawFamily(p.dest, p.children, p.began)
	}
	return err
}

// deal spreads messages over children: by key over all of them, so that a key
// keeps its child, and otherwise in even runs over the active ones.
func (p *publication) deal(dealt []uint8) {
	count, children := p.dest.Children, p.children
	if len(children) == 0 {
		for i := range dealt {
			dealt[i] = uint8(p.onlyChild)
		}
		return
	}
	var active []uint8
	for _, child := range children {
		if child.Active {
			active = append(active, uint8(child.Child))
		}
	}
	keyless := 0
	for i := range p.messages {
		if p.messages[i].Key == "" {
			keyless++
		}
	}
	for i, seen := 0, 0; i < len(dealt); i++ {
		if key := p.messages[i].Key; key != "" {
			dealt[i] = uint8(1 + binary.BigEndian.Uint64(segment.Fingerprint(key, nil))%uint64(count))
			continue
		}
		if len(active) == 0 {
			dealt[i] = uint8(1 + (p.firstChild+seen*count/keyless)%count)
		} else {
			dealt[i] = active[(p.firstChild+seen*min(len(active), keyless)/keyless)%len(active)]
		}
		seen++
	}
}

// child returns the queue that a run goes to. A child that is gone leaves its share to the base.
func (p *publication) child(ctx context.Context, number int) (*catalog.Record, error) {
	if number == 0 {
		return p.base(ctx)
	}
	if i := slices.IndexFunc(p.children, func(child *catalog.Record) bool { return child.Child == number }); i >= 0 && !p.remembered[number] {
		return p.children[i], nil
	}
	child, err := p.catalog.Read(ctx, p.dest.Ref.Child(number))
	if err == nil && (!child.Live() || child.Base != p.dest.Name) {
		return p.base(ctx)
	}
	return child, err
}

// base returns p.dest as read since the publish began.
func (p *publication) base(ctx context.Context) (*catalog.Record, error) {
	if p.remembered == nil {
		return p.dest, nil
	}
	return p.reread(ctx)
}

func (p *publication) reread(ctx context.Context) (*catalog.Record, error) {
	dest, err := p.get(ctx, p.dest.Ref)
	if err == nil && dest.Incarnation != p.dest.Incarnation {
		return nil, p.dest.Ref.NotFound()
	}
	return dest, err
}
