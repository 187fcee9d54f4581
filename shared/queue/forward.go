package queue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// A publish to a topic commits to the topic's own lane, under a hold. The publisher
// then copies all that is under the hold to each subscriber, and removes the hold. If
// the hold falls due instead, retention does the same, with the same idempotency keys.

// forwardBytes bounds the messages that are being copied at a time, as each copy is packed in memory.
const forwardBytes = 4 * wire.MaxRequestBytes

func (p *publication) forwardLanded(ctx context.Context, s *stored) error {
	hold, unfinished := s.landing.Page.HoldAt(s.landing.Offset)
	if !unfinished || s.forwarded {
		return nil
	}
	return p.forwardHold(ctx, s.landing.Page, hold, append([]*stored{s}, s.batch...), p.began)
}

// forwardDue finishes the publishes on a topic's page whose publishers did not.
func (e *Engine) forwardDue(ctx context.Context, topic *catalog.Record, p *page.Page, readAt time.Time) (err error) {
	for i := 0; err == nil && i < len(p.Holds); i++ {
		if !p.Holds[i].Due.After(readAt) {
			err = (&publication{Engine: e, dest: topic}).forwardHold(ctx, p, &p.Holds[i], nil, readAt)
		}
	}
	return err
}

// forwardHold needs a time before the hold was seen, so that a caller who was
// frozen since cannot forward it a second time.
func (p *publication) forwardHold(ctx context.Context, ledger *page.Page, hold *page.Hold, atHand []*stored, began time.Time) error {
	segments, err := p.segmentsUnder(ctx, ledger, hold, atHand)
	if err != nil {
		return err
	}
	annexes, whole := receiversOf(segments), ctx
	if len(annexes) > 1 {
		whole = segment.CompressingOnce(ctx)
	}
	err = fan.AtMost(ctx, forwardBytes/max(sizeOf(segments), 1), len(annexes), func(i int) error {
		queue, err := p.forwardTarget(ctx, annexes[i])
		if err != nil || queue == nil {
			return err
		}
		share, copying := shareOf(segments, annexes[i]), ctx
		if len(share) == len(hold.Offsets) {
			copying = whole
		}
		err = p.copyTo(copying, publication{dest: queue, messages: share, key: "topic/" + segments[0].Name(), began: began, owed: true})
		if isMissing(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, s := range segments {
		s.forwarded = true
	}
	_, err = p.finishHold(ctx, p.dest, ledger, hold.ID, func(change *page.Change, hold *page.Hold) {
		for _, offset := range hold.Offsets {
			change.Consume(offset, hold)
		}
	})
	p.chore(ctx, p.dest, "finishing a topic's publish", err)
	return nil
}

// segmentsUnder returns a hold's segments with their messages, and reads what is not at hand.
func (p *publication) segmentsUnder(ctx context.Context, ledger *page.Page, hold *page.Hold, atHand []*stored) ([]*stored, error) {
	entries := slices.DeleteFunc(slices.Clone(ledger.Entries()), func(entry page.Entry) bool { return !hold.Offsets.Has(entry.Start) })
	segments := make([]*stored, len(entries))
	return segments, fan.Each(ctx, len(entries), func(i int) error {
		if at := slices.IndexFunc(atHand, func(s *stored) bool { return s.Ref == entries[i].Ref }); at >= 0 {
			segments[i] = atHand[at]
			return p.loadMessages(ctx, segments[i])
		}
		record, err := p.segments.Reload(ctx, entries[i].Ref)
		if err != nil {
			return err
		}
		if segments[i], err = adopt(record); err != nil {
			return err
		}
		return p.loadMessages(ctx, segments[i])
	})
}

func (p *publication) loadMessages(ctx context.Context, s *stored) error {
	if s.messages != nil {
		return nil
	}
	wants := make([]segment.Want, s.Count)
	for i := range wants {
		wants[i] = segment.Want{Ref: s.Ref, Index: i}
	}
	read, err := p.segments.Read(ctx, p.dest.Ref.String(), wants, segment.Uncached)
	if err != nil {
		return err
	}
	if slices.Contains(read, nil) {
		return fmt.Errorf("topic %s: %w", p.dest.Ref, segment.ErrDamaged)
	}
	for _, m := range read {
		s.messages = append(s.messages, *m)
	}
	return nil
}

// receiversOf lists the annexes of the subscribers that get any of the segments' messages.
func receiversOf(segments []*stored) (annexes []string) {
	for _, s := range segments {
		for _, f := range s.plan.Forwards {
			if !slices.Contains(annexes, f.Annex) {
				annexes = append(annexes, f.Annex)
			}
		}
	}
	return annexes
}

func shareOf(segments []*stored, annex string) (share []segment.Message) {
	for _, s := range segments {
		at := slices.IndexFunc(s.plan.Forwards, func(f forward) bool { return f.Annex == annex })
		for i, m := range s.messages {
			if m.Encrypted = s.Encrypted; at >= 0 && s.plan.Forwards[at].picks(i) {
				share = append(share, m)
			}
		}
	}
	return share
}

func sizeOf(segments []*stored) (bytes int) {
	for _, s := range segments {
		for i := range s.messages {
			bytes += s.messages[i].Size()
		}
	}
	return bytes
}

// forwardTarget returns nil for a subscriber that has been deleted.
func (p *publication) forwardTarget(ctx context.Context, annex string) (*catalog.Record, error) {
	if queue := p.subscriber(annex); queue != nil {
		return queue, nil
	}
	ref, _ := catalog.AnnexOwner(annex)
	queue, err := p.catalog.Read(ctx, ref)
	if err != nil || !queue.Live() || queue.Annex != annex {
		return nil, err
	}
	return queue, nil
}
