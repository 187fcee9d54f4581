package queue

import (
	"slices"
	"time"

	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
)

// run is the part of a publish that becomes one segment.
type run struct {
	child uint8
	lane  page.Lane
	// members index the publish's messages, in order.
	members []int
	delays  []page.Delay
	weight  int
	// alone marks a barrier or a message with a dedupId.
	alone bool
}

type laneOfChild struct {
	child uint8
	lane  page.Lane
}

// runs cuts a publish into segments, grouped by lane. Every attempt cuts alike.
func (p *publication) runs(r routing) (lanes [][]*run, repeats map[int]int) {
	members, repeats := p.distinct()
	if !r.Ordered {
		// Equal delays then share a hold, and a page falls due all at about one time.
		slices.SortStableFunc(members, func(a, b int) int { return r.Delays[a] - r.Delays[b] })
	}
	places := map[laneOfChild]int{}
	for _, i := range members {
		m := &p.messages[i]
		at := laneOfChild{r.Children[i], r.lane(i, m.Key)}
		place, known := places[at]
		if !known {
			place, places[at], lanes = len(lanes), len(lanes), append(lanes, nil)
		}
		next := run{child: at.child, lane: at.lane, alone: p.deduplicates(m) || m.Barrier}
		// Only copies can be heavier than a request.
		if p.copied {
			next.weight = m.Weight()
		}
		lanes[place] = extend(lanes[place], next, i, p.began.Add(seconds(r.Delays[i])))
	}
	return lanes, repeats
}

func (p *publication) deduplicates(m *segment.Message) bool { return m.DedupID != "" && !p.copied }

// distinct indexes the messages, but notes in repeats each that has an earlier one's dedupId.
func (p *publication) distinct() (members []int, repeats map[int]int) {
	firsts, repeats := map[string]int{}, map[int]int{}
	for i := range p.messages {
		if m := &p.messages[i]; p.deduplicates(m) {
			if first, seen := firsts[m.DedupID]; seen {
				repeats[i] = first
				continue
			}
			firsts[m.DedupID] = i
		}
		members = append(members, i)
	}
	return members, repeats
}

func (r routing) lane(i int, key string) page.Lane {
	switch {
	case r.Ordered:
		return page.KeyedLane(key)
	case r.Delays[i] > 0:
		return page.Lane{Kind: page.Delayed, Priority: r.Priorities[i]}
	}
	return page.Lane{Kind: page.Ready, Priority: r.Priorities[i]}
}

// extend adds a message to a lane's last run, or starts next for it.
func extend(runs []*run, next run, member int, due time.Time) []*run {
	var last *run
	if len(runs) > 0 {
		last = runs[len(runs)-1]
	}
	sameDelay := last != nil && len(last.delays) > 0 && last.delays[len(last.delays)-1].Due.Equal(due)
	if last == nil || last.alone || next.alone || last.weight+next.weight > segment.MaxBytes || !sameDelay && len(last.delays) == page.MaxDelays {
		last, sameDelay = &run{child: next.child, lane: next.lane, alone: next.alone}, false
		runs = append(runs, last)
	}
	last.members, last.weight = append(last.members, member), last.weight+next.weight
	if last.lane.Kind != page.Ready {
		if !sameDelay {
			last.delays = append(last.delays, page.Delay{Due: due})
		}
		last.delays[len(last.delays)-1].Count++
	}
	return runs
}

// onlyRun returns the run of a publish that is a single segment of its messages as they came.
func onlyRun(lanes [][]*run, _ map[int]int) *run {
	if len(lanes) != 1 || len(lanes[0]) != 1 || lanes[0][0].alone || !slices.IsSorted(lanes[0][0].members) {
		return nil
	}
	return lanes[0][0]
}
