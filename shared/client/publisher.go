package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Batch gathers messages up to the limits of one publish. The zero value is empty.
type Batch struct {
	Messages []wire.Outgoing
	bytes    int
	barriers int
}

// Add appends the message and reports true, unless the batch is too full for it.
// An empty batch takes any message.
func (b *Batch) Add(message wire.Outgoing) bool {
	size := encodedSize(message)
	if len(b.Messages) == wire.MaxBatch || len(b.Messages) > 0 && b.bytes+size > wire.MaxRequestBytes {
		return false
	}
	if message.Barrier {
		if b.barriers == wire.MaxBarriers {
			return false
		}
		b.barriers++
	}
	b.Messages, b.bytes = append(b.Messages, message), b.bytes+size
	return true
}

// encodedSize is an upper bound on a message's share of a request.
func encodedSize(message wire.Outgoing) int {
	const fieldNames, longestEscape = 160, len(`\u0000`)
	text := len(message.Key) + len(message.DedupID)
	for name, value := range message.Attributes {
		text += len(name) + len(value) + 1
	}
	return fieldNames + len(message.Body) + base64.StdEncoding.EncodedLen(len(message.Data)) + text*longestEscape
}

// PublisherOptions tune a Publisher. The zero value suits most.
type PublisherOptions struct {
	// Linger is how long a message waits for company: 5 ms if 0.
	Linger time.Duration
	// Parallel is the most requests under way: 4 if 0. Batches grow while all are busy.
	Parallel int
	// Spread deals the messages over the queue's children.
	Spread bool
}

// Publisher joins the messages of many goroutines into batches. It needs no closing.
type Publisher struct {
	destination Destination
	options     PublisherOptions
	slots       chan struct{}

	mu   sync.Mutex
	open *sharedBatch
}

type sharedBatch struct {
	Batch
	full, answered chan struct{}
	outcomes       []publishOutcome
}

type publishOutcome struct {
	id  string
	err error
}

// Publisher returns a publisher for the destination, to be shared between goroutines.
func (d Destination) Publisher(options PublisherOptions) *Publisher {
	options.Linger = cmp.Or(options.Linger, 5*time.Millisecond)
	return &Publisher{destination: d, options: options, slots: make(chan struct{}, cmp.Or(max(options.Parallel, 0), 4))}
}

// Publish returns the message's id once it is stored. A message that is
// refused does not fail the others of its batch. If ctx ends first, the
// message may still be published.
func (p *Publisher) Publish(ctx context.Context, message wire.Outgoing) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	// The batch can outlive this call, and the caller's buffers with it.
	message.Body, message.Data, message.Attributes = bytes.Clone(message.Body), bytes.Clone(message.Data), maps.Clone(message.Attributes)
	batch, position := p.join(ctx, message)
	select {
	case <-batch.answered:
		return batch.outcomes[position].id, batch.outcomes[position].err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (p *Publisher) join(ctx context.Context, message wire.Outgoing) (*sharedBatch, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open != nil {
		if p.open.Add(message) {
			return p.open, len(p.open.Messages) - 1
		}
		close(p.open.full)
	}
	p.open = &sharedBatch{full: make(chan struct{}), answered: make(chan struct{})}
	p.open.Add(message)
	go p.dispatch(context.WithoutCancel(ctx), p.open)
	return p.open, 0
}

func (p *Publisher) dispatch(ctx context.Context, batch *sharedBatch) {
	select {
	case <-batch.full:
	case <-p.destination.client.config.Clock.After(p.options.Linger):
	}
	p.slots <- struct{}{}
	p.mu.Lock()
	if p.open == batch {
		p.open = nil
	}
	p.mu.Unlock()
	batch.outcomes = make([]publishOutcome, len(batch.Messages))
	p.send(ctx, batch.Messages, batch.outcomes)
	<-p.slots
	close(batch.answered)
}

// send halves a batch that is refused for its content, until the fault stands alone.
func (p *Publisher) send(ctx context.Context, messages []wire.Outgoing, outcomes []publishOutcome) {
	result, err := p.destination.PublishBatch(ctx, wire.PublishRequest{Messages: messages, Spread: p.options.Spread}, "")
	if half := len(messages) / 2; half > 0 && (errors.Is(err, problem.InvalidRequest) || errors.Is(err, problem.TooLarge)) {
		p.send(ctx, messages[:half], outcomes[:half])
		p.send(ctx, messages[half:], outcomes[half:])
		return
	}
	for i := range outcomes {
		if outcomes[i].err = err; err == nil {
			outcomes[i].id = result.IDs[i]
		}
	}
}
