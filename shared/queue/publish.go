package queue

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// publication is one attempt at a publish.
type publication struct {
	*Engine
	messages []segment.Message
	// key makes attempts one publish. Its first segment, or a note with its
	// routing, is stored under an id made from the key.
	key         string
	fingerprint []byte
	began       time.Time
	spread      bool
	firstChild  int
	// onlyChild, if set, gets all the messages for as long as it exists.
	onlyChild int
	// copied messages come from another destination. They are taken as they
	// are, and their dedupId has done its work.
	copied bool
	// owed copies are taken even by a full queue.
	owed bool
	// heard, if set, learns which messages reached a subscriber. That was fixed by the first attempt.
	heard []bool

	dest     *catalog.Record
	children []*catalog.Record
	// remembered marks the children that were not read since the publish began.
	// If it is set, dest was not either. They are good for dealing, but another
	// attempt's routing may lead to them.
	remembered  map[int]bool
	subscribers []catalog.Subscriber
}

// publishLimit is how long after its start a publish may still commit. It is
// within segment.Grace, so the records that it relies on are not yet erased.
const publishLimit = time.Minute

var errLate = problem.New(problem.Unavailable, "the request took too long; send it again with the same Idempotency-Key")

// Publish stores messages in a queue or topic. After an error that is not a 4xx
// problem some may be stored, and the same idempotencyKey finishes the job.
func (e *Engine) Publish(ctx context.Context, ref catalog.Ref, request wire.PublishRequest, idempotencyKey string) (wire.PublishResult, error) {
	if err := checkKey("Idempotency-Key", idempotencyKey); err != nil {
		return wire.PublishResult{}, err
	}
	messages, err := checkMessages(request.Messages)
	if err != nil {
		return wire.PublishResult{}, err
	}
	if request.Spread && ref.Kind == wire.Topic {
		return wire.PublishResult{}, problem.Invalid("spread", "is for queues with children, not topics")
	}
	p := &publication{Engine: e, messages: messages, began: e.now(), spread: request.Spread}
	if idempotencyKey != "" {
		p.key = "key/" + idempotencyKey
		p.fingerprint = segment.Fingerprint(p.key+strconv.FormatBool(p.spread), messages)
	}
	attempt := p.tryGuess
	if p.spread {
		attempt = p.trySpread
	}
	result, err := attempt(ctx, ref)
	for attempt := 0; errors.Is(err, errStartOver); attempt++ {
		if attempt == page.MaxAttempts {
			return result, errContended
		}
		if p.dest, err = p.getOrCreate(ctx, ref); err == nil {
			p.children, p.remembered = nil, nil
			result, err = p.run(ctx)
		}
	}
	return result, err
}

// errStartOver says that nothing is committed, and that the publish should begin again from a fresh head.
var errStartOver = errors.New("publish has to start over")

// run publishes to p.dest, which was read after the publish began.
func (p *publication) run(ctx context.Context) (wire.PublishResult, error) {
	r, err := p.admit(ctx)
	if errors.Is(err, problem.QueueFull) {
		err = p.unlessAllDuplicates(ctx, err)
	}
	if _, refused := problem.As(err); refused && p.key != "" {
		// A retry was admitted the first time.
		record, found, findErr := p.segments.Find(ctx, p.rootID(), p.began)
		if findErr != nil {
			return wire.PublishResult{}, findErr
		}
		if found {
			return p.resumeRecord(ctx, record)
		}
	}
	if err != nil {
		return wire.PublishResult{}, err
	}
	lanes, repeats := p.runs(r)
	if only := onlyRun(lanes, repeats); only != nil {
		root, err := p.storeRoot(ctx, only, 0)
		if err != nil {
			return wire.PublishResult{}, err
		}
		return p.resume(ctx, root)
	}
	if p.key == "" {
		return p.commitRuns(ctx, "", lanes, repeats)
	}
	plan, err := wire.Marshal(r)
	if err != nil {
		return wire.PublishResult{}, err
	}
	draft := p.rootDraft()
	draft.Plan = plan
	note, _, err := p.segments.Put(ctx, draft)
	if err != nil {
		return wire.PublishResult{}, err
	}
	return p.resumeRecord(ctx, note)
}

func (p *publication) storeRoot(ctx context.Context, only *run, guessed int64) (*stored, error) {
	root, err := p.store(ctx, p.rootDraft(), only, runPlan{Guessed: guessed})
	if err == nil {
		root.shared = p.key != ""
	}
	return root, err
}

func (p *publication) resumeRecord(ctx context.Context, record segment.Record) (wire.PublishResult, error) {
	root, err := adopt(record)
	if err != nil {
		return wire.PublishResult{}, err
	}
	return p.resume(ctx, root)
}

var errMismatch = problem.New(problem.IdempotencyMismatch, "this Idempotency-Key was used for other messages; use a new key for each publish")

// resume carries out the plan of whichever attempt stored its root first.
func (p *publication) resume(ctx context.Context, root *stored) (wire.PublishResult, error) {
	if !bytes.Equal(root.Fingerprint, p.fingerprint) {
		return wire.PublishResult{}, errMismatch
	}
	if root.isNote() {
		var r routing
		if err := wire.Unmarshal(root.Plan, &r); err != nil {
			return wire.PublishResult{}, err
		}
		if len(r.Priorities) != len(p.messages) {
			return wire.PublishResult{}, errMismatch
		}
		lanes, repeats := p.runs(r)
		return p.commitRuns(ctx, root.Name(), lanes, repeats)
	}
	err := p.dropWrongGuess(ctx, root)
	if err == nil {
		err = p.commit(ctx, root)
	}
	if errors.Is(err, segment.ErrWithdrawn) {
		err = errStartOver
	}
	if err != nil {
		return wire.PublishResult{}, err
	}
	result := p.newResult(root.Count)
	p.report(&result, root, page.Span(0, root.Count))
	return p.finish(result, []*stored{root}), p.tallyKeyed(ctx, []*stored{root})
}

// copyTo publishes messages that come from another destination.
func (e *Engine) copyTo(ctx context.Context, p publication) (err error) {
	p.Engine, p.copied = e, true
	for range page.MaxAttempts {
		if _, err = p.run(ctx); !errors.Is(err, errStartOver) {
			return err
		}
	}
	return errContended
}
