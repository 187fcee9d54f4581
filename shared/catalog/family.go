package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// A child has a head of its own with a copy of its base's settings, so that
// traffic on children never meets at one item. An edit of the base copies them
// again, and retention finishes that after a crash.

func childRefs(base Ref, count int) []Ref {
	refs := make([]Ref, count)
	for i := range refs {
		refs[i] = base.Child(i + 1)
	}
	return refs
}

func (r *Record) mostChildren() int { return int(r.item[attrMostKids].Int()) }

// HasHadChild reports whether this incarnation of a base has ever had a child of that number.
func (r *Record) HasHadChild(number int) bool { return number <= r.mostChildren() }

// Children returns a base's children that exist, draining ones included, in order.
func (s *Store) Children(ctx context.Context, base *Record) ([]*Record, error) {
	heads, err := s.ReadAll(ctx, childRefs(base.Ref, base.mostChildren()))
	return slices.DeleteFunc(heads, func(head *Record) bool { return !head.Live() || head.Base != base.Name }), err
}

// SyncFamily makes a queue's missing children, and copies its settings to all
// of them. It returns the children.
func (s *Store) SyncFamily(ctx context.Context, base *Record) ([]*Record, error) {
	if base.Kind != wire.Queue || base.Child > 0 || base.DeadLetterOf != "" {
		return nil, nil
	}
	heads, err := s.ReadAll(ctx, childRefs(base.Ref, base.mostChildren()))
	if err != nil {
		return nil, err
	}
	err = fan.Each(ctx, len(heads), func(i int) (err error) {
		heads[i], err = s.syncChild(ctx, base, i+1, heads[i])
		return err
	})
	return slices.DeleteFunc(heads, func(head *Record) bool { return !head.Live() || head.Base != base.Name }), err
}

// revision names a base's settings. The padding makes those of one incarnation compare as text.
func (r *Record) revision() (incarnation, revision string) {
	incarnation = fmt.Sprintf("%016x.", r.Incarnation)
	return incarnation, fmt.Sprintf("%s%016x", incarnation, r.Version)
}

// Follows reports whether a child, which may be nil, has exactly a base's
// settings. An edit is answered only once its children have it, so a fresh
// child vouches for a remembered base.
func (r *Record) Follows(base *Record) bool {
	_, revision := base.revision()
	return r.Live() && r.Base == base.Name && r.item[attrFollows].Text() == revision
}

func (s *Store) syncChild(ctx context.Context, base *Record, number int, child *Record) (*Record, error) {
	ref := base.Ref.Child(number)
	incarnation, follows := base.revision()
	for range page.MaxAttempts {
		edit := &Edit{Before: child}
		var first []table.Action
		switch {
		case !child.Live() && (base.Children == 1 || number > base.Children):
			return child, nil
		case !child.Live():
			first = append(s.birth(child), table.Set(attrBase, table.String(base.Name)), table.Set(attrChild, table.Int(int64(number))))
		case child.Base != base.Name, child.item[attrFollows].Text() >= follows && child.item[attrFollows].Text() < incarnation+"~":
			return child, nil
		default:
			first = []table.Action{table.Set(attrVersion, table.Int(child.Version+1))}
		}
		// Versions of two incarnations do not compare, so only the base as it is now may take a child over.
		if child.Live() && !strings.HasPrefix(child.item[attrFollows].Text(), incarnation) {
			if current, err := s.Read(ctx, base.Ref); err != nil || !current.Live() || current.Incarnation != base.Incarnation {
				return nil, cmp.Or(err, base.Ref.NotFound())
			}
		}
		err := edit.do(ref, append(first, table.Set(attrFollows, table.String(follows)),
			table.Set(attrSettings, base.item[attrSettings]), table.Set(attrLimit, base.item[attrLimit]))...)
		if err != nil {
			return nil, err
		}
		var written bool
		if child, written, err = s.Commit(ctx, edit); err != nil || written {
			return child, err
		}
	}
	return nil, page.ErrContended
}

// Disown follows the deletion of a base. A child that was made anew while that
// was under way outlives it, and must not vouch for it.
func (s *Store) Disown(ctx context.Context, base *Record) error {
	children, err := s.Children(ctx, base)
	if err != nil {
		return err
	}
	incarnation, _ := base.revision()
	return fan.Each(ctx, len(children), func(i int) error {
		follows := children[i].item[attrFollows]
		if !strings.HasPrefix(follows.Text(), incarnation) {
			return nil
		}
		_, err := s.table.Update(ctx, children[i].Ref.Key(), table.Update{
			Actions: []table.Action{table.Remove(attrFollows)}, Conditions: []table.Condition{table.Equal(attrFollows, follows)},
		})
		return table.IgnoreRefusal(err)
	})
}

// DeadLetterQueue returns a queue's dead-letter queue, and makes it if it is missing.
func (s *Store) DeadLetterQueue(ctx context.Context, source *Record) (*Record, error) {
	ref := Queue(source.Project, source.DeadLetterQueue)
	target, err := s.Read(ctx, ref)
	for attempt := 0; err == nil && !target.Live(); attempt++ {
		if attempt == page.MaxAttempts {
			return nil, page.ErrContended
		}
		role := table.Set(attrSettings, table.String(`{"maxDeliveries":0}`))
		if ref == source.Family().DeadLetters() {
			role = table.Set(attrDeadOf, table.String(source.Family().Name))
		}
		edit := &Edit{Before: target}
		if err = edit.do(ref, append(s.birth(target), role, table.Set(attrLimit, source.item[attrLimit]))...); err == nil {
			target, _, err = s.Commit(ctx, edit)
		}
	}
	return target, err
}
