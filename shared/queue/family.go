package queue

import (
	"context"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
)

// begin surveys the queue that the attempt starts with, and returns the one that was addressed.
func (l *leasing) begin(ctx context.Context, ref catalog.Ref) (*survey, *catalog.Record, error) {
	if l.request.Children {
		hint := l.hints.of(ref)
		l.turn = hint.nextTurn(1<<30, l.random)
		// A backlog is reconciled with the base's generation, which only the base's head shows.
		if base := hint.last(); base != nil && base.Children > 1 && base.MaxBacklog+l.request.MaxBacklog == 0 {
			first, err := l.surveyMember(ctx, base, l.turn%(base.Children+1))
			if err != nil || first != nil && first.dest.Follows(base) {
				return first, base, err
			}
			if first != nil && first.dest.Ref == ref {
				return first, first.dest, nil
			}
		}
	}
	first, err := l.survey(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	return first, first.dest, nil
}

// surveyMember takes 0 for the base, and returns nil for a child that is gone.
func (l *leasing) surveyMember(ctx context.Context, base *catalog.Record, member int) (*survey, error) {
	if member == 0 {
		return l.survey(ctx, base.Ref)
	}
	s, err := l.survey(ctx, base.Ref.Child(member))
	if isMissing(err) || err == nil && s.dest.Family() != base.Ref {
		return nil, nil
	}
	return s, err
}

// takeFromFamily starts each lease at the member after the last one served.
func (l *leasing) takeFromFamily(ctx context.Context, base *catalog.Record, first *survey) error {
	size := base.Children + 1
	for tried, wave := 0, 1; tried < size; tried, wave = tried+wave, 4*wave {
		surveys := make([]*survey, min(wave, size-tried))
		err := fan.Each(ctx, len(surveys), func(i int) (err error) {
			if member := (l.turn + tried + i) % size; member == first.dest.Child {
				surveys[i] = first
			} else {
				surveys[i], err = l.surveyMember(ctx, base, member)
			}
			return err
		})
		if err != nil {
			return err
		}
		for i, s := range surveys {
			if s == nil {
				continue
			}
			if err := l.take(ctx, s); err != nil || l.full() {
				l.hints.of(base.Ref).skipTurns(tried + i)
				l.unexamined = l.unexamined || tried+i+1 < size
				return err
			}
		}
	}
	return nil
}
