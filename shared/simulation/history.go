package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

// history is what clients asked and were told, and what audits saw.
type history struct {
	messages []*message
	// byBody finds a message by its bytes, so a changed body is an unknown one.
	byBody map[string]*message
	// answered are publishes that a client may yet send again.
	answered []*publication
	// held are the deliveries whose receipts are free to be used.
	held []*delivery
	// givenBack names the pages that a lease wrote to after a failure, to release what it had claimed.
	givenBack map[string]bool
	auditedAt moment
}

type familyHistory struct {
	parcels []*parcel
	leases  []*lease
	// purges and deletions last until they can have no more effect.
	purges    []*purge
	deletions []*deletion
	absences  []*absence
	// movedSince is when the first redrive or resize began, or 0.
	movedSince moment
}

type span struct{ begin, end moment }

func (s span) overlaps(other span) bool { return s.begin < other.end && other.begin < s.end }

type request struct {
	span
	number  int
	err     error
	leasing bool
	// failed says that one of its table calls did.
	failed, crashed, frozen, resent bool
	// lastWrite is when the last of its delayed writes lands.
	lastWrite moment
}

// reach is the time in which the request can change the table.
func (r *request) reach() span { return span{r.begin, max(r.end, r.lastWrite)} }

// uncertain says that the request may have done what its answer does not tell.
func (r *request) uncertain() bool { return r.failed || r.resent || r.end == forever }

type message struct {
	wire.Outgoing
	number int
	// span runs from the first attempt at publishing it to the first success.
	span
	// lastAttempt is when the latest attempt stopped writing.
	lastAttempt moment
	// answers are when its attempts succeeded.
	answers []moment
	// batch is the number of the first message of its publish.
	batch int
	// id is what the first success answered, if it was published to a queue.
	id      string
	refused bool
	toTopic bool
	parcels []*parcel
}

// parcel is one family's copy of a message, through all its moves.
type parcel struct {
	*message
	family     *family
	deliveries []*delivery
	removals   []*request
	// seenAt is the last audit that found it at rest in a queue, and seenID its id there.
	seenAt moment
	seenID string
	// gaps each end at an audit that missed it, and begin when it was last known to be there.
	gaps    []span
	missing bool
	// moving has, by id, the audit before the first one that found it on the move.
	moving map[string]moment
	// overdue says that a move of it outlasted what makes it idempotent: its window, or its target.
	overdue bool
}

type lease struct {
	*request
	wire.LeaseRequest
	queue      catalog.Ref
	deliveries []*delivery
}

type delivery struct {
	wire.Message
	parcel *parcel
	lease  *lease
	acks   []*ack
}

// from is the queue that held the message.
func (d *delivery) from() catalog.Ref {
	return catalog.Queue(d.lease.queue.Project, cmp.Or(d.Queue, d.lease.queue.Name))
}

type ack struct {
	*request
	outcome wire.Outcome
	seconds time.Duration
	verdict wire.Verdict
}

type purge struct {
	span
	queue    catalog.Ref
	answered bool
}

type deletion struct {
	span
	forced bool
}

// absence is when a family may have had no subscription, and within that when it certainly had none.
type absence struct {
	span
	certain span
}

// emptiedDuring reports whether a purge or a forced deletion could have taken effect then.
func (f *family) emptiedDuring(during span) bool {
	return slices.ContainsFunc(f.purges, func(p *purge) bool { return p.overlaps(during) }) ||
		slices.ContainsFunc(f.deletions, func(d *deletion) bool { return d.forced && d.overlaps(during) })
}

func (f *family) deletedDuring(during span) bool {
	return slices.ContainsFunc(f.deletions, func(d *deletion) bool { return d.overlaps(during) })
}

// mayRepeat names the two cases in which a second copy is within the promises:
// idempotency ends with its queue, and with its window.
func (p *parcel) mayRepeat() bool {
	return p.overdue || p.family.deletedDuring(span{p.begin, p.lastAttempt}) || p.movedAcrossDeletion()
}

// movedAcrossDeletion reports whether one move reached a queue both before and
// after it was deleted. That can happen between two audits.
func (p *parcel) movedAcrossDeletion() bool {
	for i, first := range p.deliveries {
		for _, second := range p.deliveries[i+1:] {
			if first.Dead != nil && second.Dead != nil && first.Dead.ID == second.Dead.ID && first.ID != second.ID &&
				p.family.deletedDuring(span{first.lease.begin, second.lease.end}) {
				return true
			}
		}
	}
	return false
}

func (m *message) parcelOf(f *family) *parcel {
	for _, p := range m.parcels {
		if p.family == f {
			return p
		}
	}
	return nil
}
