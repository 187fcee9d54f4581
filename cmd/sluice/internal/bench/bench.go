// Package bench measures a full publish, lease and ack through the HTTP API.
package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// Options describe a workload.
type Options struct {
	Feature        string `json:"feature"`
	Messages       int    `json:"messages"`
	Size           int    `json:"size"`
	Incompressible bool   `json:"incompressible"`
	Clients        int    `json:"clients"`
	Batch          int    `json:"batch"`
	// Backlog is how many more messages wait in the queue throughout.
	Backlog int `json:"backlog"`
	// Rate, if set, publishes this many messages a second to consumers that are waiting.
	Rate int `json:"rate,omitzero"`
}

// Target is what to measure.
type Target struct {
	// Servers are dealt to the clients in turn.
	Servers []client.Config
	// Erase, if set, lets the retention windows pass, erases, and returns what that cost.
	Erase func(context.Context) (wire.Usage, error)
}

// Result is a workload's figures. Each message arrived once and intact.
type Result struct {
	Options
	Seconds           float64   `json:"seconds"`
	MessagesPerSecond float64   `json:"messagesPerSecond"`
	Publish           Operation `json:"publish"`
	Lease             Operation `json:"lease"`
	Ack               Operation `json:"ack"`
	// Total is the three operations, without Erase.
	Total Cost  `json:"total"`
	Erase *Cost `json:"erase,omitzero"`
	// Transit is from the start of a publish to the end of its lease, at a steady Rate.
	Transit *Latency `json:"publishToLease,omitzero"`
}

// Check refuses a workload that cannot run.
func (o Options) Check() error {
	const maxMessages, maxClients = 20_000_000, 1024
	switch {
	case !slices.Contains(Features(), o.Feature):
		return fmt.Errorf("the feature must be one of %s", strings.Join(Features(), ", "))
	case o.Messages < 1 || o.Backlog < 0 || o.Messages > maxMessages || o.Backlog > maxMessages:
		return fmt.Errorf("messages must be 1 to %d, and the backlog 0 to as many", maxMessages)
	case o.Size < 1 || o.Size > wire.MaxMessageBytes-wire.MaxKeyBytes:
		return fmt.Errorf("the size must be 1 to %d bytes", wire.MaxMessageBytes-wire.MaxKeyBytes)
	case o.Clients < 1 || o.Clients > maxClients || o.Batch < 1 || o.Batch > wire.MaxBatch:
		return fmt.Errorf("clients must be 1 to %d, and the batch 1 to %d", maxClients, wire.MaxBatch)
	case o.Rate < 0 || o.Rate > 0 && o.Backlog > 0:
		return errors.New("a steady rate must be positive, and takes no backlog")
	}
	return nil
}

type run struct {
	Options
	feature feature
	name    string
	clients []*client.Client
	meter   *meter
	ledger  *ledger
	// numbered is how many records have been given to publishers.
	numbered int
}

// Run measures one workload on a queue of its own, which it deletes afterwards.
func Run(ctx context.Context, target Target, options Options) (result Result, err error) {
	if err := options.Check(); err != nil {
		return result, err
	}
	r, err := newRun(target, options)
	if err != nil {
		return result, err
	}
	defer func() {
		err = errors.Join(err, r.tearDown(context.WithoutCancel(ctx)))
		if err == nil && target.Erase != nil {
			_, err = target.Erase(ctx) // so that the next run does not pay for this one's remains
		}
	}()
	if err := r.setUp(ctx); err != nil {
		return result, err
	}
	if result, err = r.measure(ctx); err != nil {
		return result, err
	}
	if target.Erase != nil {
		usage, err := target.Erase(ctx)
		if err != nil {
			return result, fmt.Errorf("erase: %w", err)
		}
		result.Erase = &Cost{}
		result.Erase.add(usage, options.Messages)
	}
	return result, r.verify(ctx)
}

func newRun(target Target, options Options) (*run, error) {
	total := options.Messages
	if options.Backlog > 0 {
		total += options.Messages + options.Backlog
	}
	r := &run{
		Options: options, feature: features[slices.Index(Features(), options.Feature)], name: "bench-" + strings.ToLower(rand.Text()[:8]) + "-q",
		meter: &meter{transport: client.NewTransport(), messages: options.Messages}, ledger: &ledger{entries: make([]ledgerEntry, total)},
	}
	for i := range options.Clients {
		config := target.Servers[i%len(target.Servers)]
		config.Transport = r.meter
		api, err := client.New(config)
		if err != nil {
			return nil, err
		}
		r.clients = append(r.clients, api)
	}
	return r, nil
}

func (r *run) setUp(ctx context.Context) error {
	api := r.clients[0]
	if _, err := api.Queue(r.name).Put(ctx, r.feature.settings); err != nil {
		return err
	}
	if r.feature.topic {
		if _, err := api.Topic(r.name).Put(ctx, nil); err != nil {
			return err
		}
		if _, err := api.Topic(r.name).Subscribe(ctx, r.name, ""); err != nil {
			return err
		}
	}
	if r.Backlog == 0 {
		return nil
	}
	// The timed leases take from the front, so that must be published as the timed messages are.
	if err := r.publish(ctx, r.Messages, r.Batch, 0); err != nil {
		return err
	}
	return r.publish(ctx, r.Backlog, wire.MaxBatch, 0)
}

func (r *run) measure(ctx context.Context) (Result, error) {
	r.meter.on.Store(true)
	defer r.meter.on.Store(false)
	result, started := Result{Options: r.Options}, time.Now()
	var err error
	if r.Rate > 0 {
		both, running := errgroup.WithContext(ctx)
		both.Go(func() error { return r.publish(running, r.Messages, r.Batch, r.Rate) })
		both.Go(func() error { return r.consume(running, r.Messages, r.Batch) })
		err = both.Wait()
		result.Transit = new(latencyOf(r.ledger.transits))
	} else if err = r.publish(ctx, r.Messages, r.Batch, 0); err == nil {
		time.Sleep(r.feature.pause)
		started = started.Add(r.feature.pause)
		err = r.consume(ctx, r.Messages, r.Batch)
	}
	result.Seconds = time.Since(started).Seconds()
	result.MessagesPerSecond = float64(r.Messages) / result.Seconds
	result.Publish, result.Lease, result.Ack = r.meter.summary(r.meter.publish), r.meter.summary(r.meter.lease), r.meter.summary(r.meter.ack)
	result.Total = r.meter.total
	return result, err
}

// verify drains the backlog, then holds the queue's own counts against the ledger.
func (r *run) verify(ctx context.Context) error {
	if err := r.consume(ctx, r.ledger.missing(), wire.MaxBatch); err != nil {
		return err
	}
	status, err := r.clients[0].Queue(r.name).FamilyStatus(ctx)
	if err != nil {
		return err
	}
	dead := int64(0)
	if r.feature.outcome == wire.OutcomeExpire {
		dead = int64(len(r.ledger.entries))
	}
	if status.Pending != 0 || status.Dead != dead {
		return fmt.Errorf("every message arrived, yet the queue has %d pending and %d dead, not 0 and %d", status.Pending, status.Dead, dead)
	}
	return nil
}

func (r *run) tearDown(ctx context.Context) error {
	api := r.clients[0]
	made := []client.Destination{api.Queue(r.name).Destination, api.Queue(r.name + ".dead").Destination}
	if r.feature.topic {
		made = append(made, api.Topic(r.name).Destination)
	}
	for _, destination := range made {
		if err := destination.Delete(ctx, true); err != nil && !client.Missing(err) {
			return fmt.Errorf("delete the %s %s: %w", destination.Kind(), destination.Name(), err)
		}
	}
	return nil
}
