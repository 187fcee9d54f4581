package page

import (
	"context"
	"slices"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/table"
)

// Tree is a page followed by its sheets; empty if the page is missing.
type Tree []*Page

// Grow reads the sheets of a page, which may be nil. Holds only move down, and
// a sheet is read after the one above it, so no unfinished message is missed.
func (s *Store) Grow(ctx context.Context, root *Page) (Tree, error) {
	if root == nil {
		return nil, nil
	}
	if root.Sheets == 0 {
		return Tree{root}, nil
	}
	return s.ReadTree(ctx, root.Address)
}

// ReadTree reads a page and its sheets in one call.
func (s *Store) ReadTree(ctx context.Context, address Address) (Tree, error) {
	var tree Tree
	for row, err := range table.EachRow(ctx, s.table, table.Span{Partition: address.Key().PK}) {
		if err != nil {
			return nil, err
		}
		at, _ := AddressOf(row.Key)
		p, err := Decode(at, row.Item)
		if err != nil {
			return nil, err
		}
		tree = append(tree, p)
	}
	if len(tree) == 0 || tree[0].Sheet != "" {
		return nil, nil
	}
	if tree[0].Over() {
		return slices.DeleteFunc(tree, func(p *Page) bool { return !p.Empty() }), nil
	}
	return tree, nil
}

// Place is where in a tree an unfinished message is. Hold is nil if it is waiting.
type Place struct {
	Ledger *Page
	Hold   *Hold
	// InTransit holds can be changed only after a Flush of the Ledger.
	InTransit bool
}

// eachPlace visits holds from the bottom up. One that was seen both above and
// below was read later below, so each offset is visited only there.
func (t Tree) eachPlace(visit func(Place, Offsets)) {
	var seen [OffsetLimit]bool
	present := map[string]bool{}
	for _, p := range slices.Backward(t) {
		present[p.Sheet] = true
		visitAll := func(holds []Hold, inTransit bool) {
			for i := range holds {
				offsets := holds[i].Offsets
				if len(t) > 1 {
					offsets = slices.DeleteFunc(slices.Clone(offsets), func(offset int) bool {
						repeated := seen[offset%OffsetLimit]
						seen[offset%OffsetLimit] = true
						return repeated
					})
				}
				if len(offsets) > 0 {
					visit(Place{p, &holds[i], inTransit}, offsets)
				}
			}
		}
		if visitAll(p.Holds, false); len(p.outbox) > 0 && !present[p.Child(p.Sheets).Sheet] {
			visitAll(p.outbox, true)
		}
	}
}

// EachHold visits each held offset once, under its hold.
func (t Tree) EachHold(visit func(*Hold, Offsets)) {
	t.eachPlace(func(place Place, offsets Offsets) { visit(place.Hold, offsets) })
}

// Held maps each held offset to its place.
func (t Tree) Held() map[int]Place {
	places := map[int]Place{}
	t.eachPlace(func(place Place, offsets Offsets) {
		for _, offset := range offsets {
			places[offset] = place
		}
	})
	return places
}

// Empty reports whether every message on the page is finished.
func (t Tree) Empty() bool { return !slices.ContainsFunc(t, func(p *Page) bool { return !p.Empty() }) }

// Dropped lists the offsets that were remembered as leaving without an ack.
func (t Tree) Dropped() Offsets {
	var dropped []int
	for _, p := range t {
		dropped = append(dropped, offsetsOf(p.item[attrDropped].IntSet())...)
	}
	return Sorted(dropped)
}

// ReadTrees reads pages with their sheets; a missing page gives an empty tree.
func (s *Store) ReadTrees(ctx context.Context, addresses []Address) ([]Tree, error) {
	roots, err := s.ReadAll(ctx, addresses)
	if err != nil {
		return nil, err
	}
	trees := make([]Tree, len(roots))
	var sheeted []int
	for i, root := range roots {
		if root != nil && root.Sheets > 0 {
			sheeted = append(sheeted, i)
		} else if root != nil {
			trees[i] = Tree{root}
		}
	}
	return trees, fan.Each(ctx, len(sheeted), func(i int) (err error) {
		trees[sheeted[i]], err = s.Grow(ctx, roots[sheeted[i]])
		return err
	})
}
