package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// routes lists where a queue's dead letters may go, its dead-letter queue first.
func (r *Record) routes() []Ref {
	var targets []Ref
	if r.DeadLetterQueue != "" {
		targets = append(targets, Queue(r.Project, r.DeadLetterQueue))
	}
	for _, reason := range slices.Sorted(maps.Keys(r.OnExpire)) {
		if route := r.OnExpire[reason]; route.Queue != "" {
			targets = append(targets, Queue(r.Project, route.Queue))
		} else if route.Topic != "" {
			targets = append(targets, Topic(r.Project, route.Topic))
		}
	}
	return targets
}

// checkAcyclic refuses routes from start that lead back to it, through dead
// letters and subscriptions. The name in start may be a pattern of topics.
func (s *Store) checkAcyclic(ctx context.Context, start Ref, next []Ref, field string) error {
	seen := map[Ref]bool{}
	var visit func(path []string, refs []Ref) error
	visit = func(path []string, refs []Ref) error {
		for _, ref := range refs {
			path := append(slices.Clip(path), ref.Name)
			if ref.Project != start.Project {
				path[len(path)-1] = "(another project)"
			}
			if ref.Project == start.Project && ref.Kind == start.Kind && Matches(start.Name, ref.Name) {
				return problem.Invalid(field, "would send dead letters round in a cycle: %s", strings.Join(path, " → "))
			}
			if seen[ref] {
				continue
			}
			seen[ref] = true
			onward, err := s.onward(ctx, ref)
			if err == nil {
				err = visit(path, onward)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return visit([]string{start.Name}, next)
}

func (s *Store) onward(ctx context.Context, ref Ref) ([]Ref, error) {
	record, err := s.Read(ctx, ref)
	switch {
	case err != nil || !record.Live():
		return nil, err
	case record.Child > 0:
		return []Ref{record.Family()}, nil
	case ref.Kind == wire.Queue:
		return record.routes(), nil
	}
	subscribers, err := s.Subscribers(ctx, record)
	refs := make([]Ref, len(subscribers))
	for i, subscriber := range subscribers {
		refs[i] = subscriber.Queue.Ref
	}
	return refs, err
}
