// Package declared holds the queues and topics that a stack declares, and what
// the construct and its setup function must agree on.
package declared

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

// The custom resources, with their properties and attributes.
const (
	QuotaResource      = "Custom::SluiceQuota"
	LongPollsAttribute = "LongPolls"

	DestinationsResource = "Custom::SluiceDestinations"
	URLProperty          = "URL"
	DocumentProperty     = "Document"

	TableCheckResource = "Custom::SluiceTableCheck"
	TableProperty      = "Table"

	QueueAlarmsResource = "Custom::SluiceQueueAlarms"
	DeploymentProperty  = "Deployment"
)

// Settings are a destination's settings, by their names in the API.
type Settings = client.Patch

// Destinations belong to the default project. A deployment creates and edits
// them, and never deletes one.
type Destinations struct {
	Queues map[string]Settings `json:"queues"`
	Topics map[string]Topic    `json:"topics"`
}

// Topic is a declared topic.
type Topic struct {
	Settings Settings `json:"settings"`
	// Subscribers maps a queue's name to its filter; an empty one takes every message.
	Subscribers map[string]string `json:"subscribers"`
}

type destination struct {
	kind wire.Kind
	name string
}

func (d Destinations) settings() map[destination]Settings {
	all := map[destination]Settings{}
	for name, settings := range d.Queues {
		all[destination{wire.Queue, name}] = settings
	}
	for name, topic := range d.Topics {
		all[destination{wire.Topic, name}] = topic.Settings
	}
	return all
}

// Check refuses the names, settings and filters that would otherwise fail a deployment at its very end.
func (d Destinations) Check() error {
	empty := catalog.NewStore(memory.New(), clock.System{}, rand.Uint64)
	for at, settings := range d.settings() {
		text, err := json.Marshal(patch(nil, settings))
		if err == nil {
			_, err = empty.Prepare(context.Background(), catalog.Ref{Project: wire.DefaultProject, Kind: at.kind, Name: at.name}, text, true)
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", at.kind, at.name, err)
		}
	}
	for name, topic := range d.Topics {
		for queue, filter := range topic.Subscribers {
			if _, err := rule.CompileFilter("filter", filter); err != nil {
				return fmt.Errorf("topic %s: subscriber %s: %w", name, queue, err)
			}
		}
	}
	return nil
}

// Apply turns what was declared before into d. A setting or subscriber that is
// no longer declared is undone; one that never was is left alone.
func (d Destinations) Apply(ctx context.Context, c *client.Client, before Destinations) error {
	pending, former := d.settings(), before.settings()
	// Settings can name other destinations, so go round for as long as some succeed.
	for len(pending) > 0 {
		var refusals []error
		tried := len(pending)
		for at, settings := range pending {
			_, err := c.Destination(at.kind, at.name).Put(ctx, patch(former[at], settings))
			if err == nil {
				delete(pending, at)
				continue
			}
			if refusals = append(refusals, fmt.Errorf("%s %s: %w", at.kind, at.name, err)); client.Temporary(err) {
				return errors.Join(refusals...)
			}
		}
		if len(refusals) == tried {
			return errors.Join(refusals...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Topics)) {
		if err := subscribe(ctx, c.Topic(name), before.Topics[name].Subscribers, d.Topics[name].Subscribers); err != nil {
			return fmt.Errorf("topic %s: %w", name, err)
		}
	}
	return nil
}

// patch sets what is declared now, and restores the default of what no longer is, at any depth.
func patch(before, now map[string]any) Settings {
	changes := Settings{}
	for name := range before {
		changes[name] = nil
	}
	for name, value := range now {
		changes[name] = value
		if group, isGroup := value.(map[string]any); isGroup {
			former, _ := before[name].(map[string]any)
			changes[name] = patch(former, group)
		}
	}
	return changes
}

func subscribe(ctx context.Context, topic client.Topic, before, now map[string]string) error {
	for queue, filter := range now {
		if _, err := topic.Subscribe(ctx, queue, filter); err != nil {
			return fmt.Errorf("subscribe %s: %w", queue, err)
		}
	}
	for queue := range before {
		if _, kept := now[queue]; kept {
			continue
		}
		err := topic.Unsubscribe(ctx, queue)
		if err != nil && !errors.Is(err, problem.NotFound) && !errors.Is(err, problem.QueueNotFound) {
			return fmt.Errorf("unsubscribe %s: %w", queue, err)
		}
	}
	return nil
}
