package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Action is what a change does.
type Action string

// The actions.
const (
	Create Action = "create"
	Edit   Action = "edit"
	Delete Action = "delete"
)

const subscription = "subscription"

// Change is one step of a plan.
type Change struct {
	Action Action `json:"action"`
	// Kind is queue, topic or subscription.
	Kind    string   `json:"kind"`
	Name    string   `json:"name"`
	Details []string `json:"details,omitempty"`
	// Loss names what cannot be undone, as in "delete the queue orders".
	Loss string `json:"loss,omitempty"`
	// Holds says what a destination to delete still has, which takes force.
	Holds string `json:"holds,omitempty"`

	patch  object
	link   link
	filter string
}

// Apply makes the change. force deletes a destination that has messages or subscribers.
func (c Change) Apply(ctx context.Context, api *client.Client, force bool) (err error) {
	switch destination := api.Destination(wire.Kind(c.Kind), c.Name); {
	case c.Kind == subscription && c.Action == Delete:
		err = api.Topic(c.link.topic).Unsubscribe(ctx, c.link.queue)
	case c.Kind == subscription:
		_, err = api.Topic(c.link.topic).Subscribe(ctx, c.link.queue, c.filter)
	case c.Action == Delete:
		err = destination.Delete(ctx, force)
	default:
		// A child or a dead-letter queue exists once its queue does.
		if _, err = destination.Put(ctx, c.patch); errors.Is(err, problem.NameTaken) && len(c.patch) == 0 {
			if _, missing := destination.Get(ctx); missing == nil {
				return nil
			}
		}
	}
	if err == nil || c.Action == Delete && client.Missing(err) {
		return nil
	}
	return fmt.Errorf("%s the %s %s: %w", c.Action, c.Kind, c.Name, err)
}

type planner struct {
	*Manifest
	api      *client.Client
	project  wire.Project
	existing map[name]wire.Destination
	// links has the project's subscriptions, and outsiders counts other projects' by topic.
	links     map[link]string
	outsiders map[string]int
	visited   map[name]bool
	changes   []Change
}

// Plan returns the changes in an order that works, and what is not declared:
// the deletions that pruning would add.
func (m *Manifest) Plan(ctx context.Context, api *client.Client) (changes, undeclared []Change, err error) {
	p := &planner{
		Manifest: m, api: api,
		existing: map[name]wire.Destination{}, links: map[link]string{}, outsiders: map[string]int{}, visited: map[name]bool{},
	}
	if err := cmp.Or(p.readDestinations(ctx), p.readSubscriptions(ctx)); err != nil {
		return nil, nil, err
	}
	for _, n := range sortedNames(m.destinations) {
		if err := p.visit(n); err != nil {
			return nil, nil, err
		}
	}
	p.planSubscriptions()
	undeclared, err = p.undeclared(ctx)
	return p.changes, undeclared, err
}

// sortedNames puts topics first, and a base before its children and its dead letters.
func sortedNames[T any](byName map[name]T) []name {
	return slices.SortedFunc(maps.Keys(byName), func(a, b name) int { return cmp.Or(cmp.Compare(b.kind, a.kind), cmp.Compare(a.name, b.name)) })
}

func sortedLinks(links map[link]string) []link {
	return slices.SortedFunc(maps.Keys(links), func(a, b link) int { return cmp.Compare(a.String(), b.String()) })
}

func (l link) String() string { return l.topic + " -> " + l.queue }

func (p *planner) readDestinations(ctx context.Context) (err error) {
	if p.project, err = p.api.Project(ctx); err != nil {
		return err
	}
	for _, kind := range []wire.Kind{wire.Queue, wire.Topic} {
		for listed, err := range p.api.Destinations(ctx, kind, wire.ListRequest{Paging: wire.Paging{Limit: wire.MaxListLimit}}) {
			if err != nil {
				return err
			}
			p.existing[name{kind, listed.Name}] = listed.Destination
		}
	}
	return nil
}

func (p *planner) readSubscriptions(ctx context.Context) error {
	for n := range p.existing {
		if n.kind != wire.Topic {
			continue
		}
		for s, err := range p.api.Topic(n.name).Subscriptions(ctx) {
			switch {
			case err != nil:
				return err
			case s.Project == p.project.Name:
				p.links[link{s.Topic, s.Queue}] = s.Filter
			default:
				p.outsiders[n.name]++
			}
		}
	}
	for l := range p.filters {
		if _, listed := p.links[l]; listed || !strings.Contains(l.topic, "*") {
			continue
		}
		// A pattern that fits no topic yet is in no topic's list.
		if s, err := p.api.Topic(l.topic).Subscription(ctx, l.queue); err == nil {
			p.links[l] = s.Filter
		} else if !client.Missing(err) {
			return err
		}
	}
	return nil
}

// targets are where a queue's dead letters go.
func targets(settings wire.Settings) []name {
	all := []name{{wire.Queue, settings.DeadLetterQueue}}
	for _, reason := range slices.Sorted(maps.Keys(settings.OnExpire)) {
		expiry := settings.OnExpire[reason]
		all = append(all, name{wire.Queue, expiry.Queue}, name{wire.Topic, expiry.Topic})
	}
	return all
}

// visit plans a destination after those that it sends to.
func (p *planner) visit(n name) error {
	declared, isDeclared := p.destinations[n]
	if !isDeclared || p.visited[n] {
		return nil
	}
	p.visited[n] = true
	for _, target := range targets(declared.settings) {
		if err := p.visit(target); err != nil {
			return err
		}
	}
	current, exists := p.existing[n]
	if !exists {
		_, details := difference("", nil, declared.given)
		p.changes = append(p.changes, Change{Action: Create, Kind: string(n.kind), Name: n.name, Details: details, patch: declared.given})
		return nil
	}
	change, err := edit(current, declared, p.project)
	if len(change.patch) > 0 {
		p.changes = append(p.changes, change)
	}
	return err
}

func (p *planner) planSubscriptions() {
	for _, l := range sortedLinks(p.filters) {
		change := Change{Action: Create, Kind: subscription, Name: l.String(), link: l, filter: p.filters[l]}
		before := object{"filter": ""}
		if filter, exists := p.links[l]; exists {
			change.Action, before["filter"] = Edit, filter
		}
		if _, change.Details = difference("", before, object{"filter": change.filter}); change.Action == Create || change.Details != nil {
			p.changes = append(p.changes, change)
		}
	}
}
