package manifest

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// owner is the queue that a child or a dead-letter queue is deleted with, and otherwise n itself.
func (p *planner) owner(n name) name {
	return name{n.kind, cmp.Or(p.existing[n].Base, p.existing[n].DeadLetterOf, n.name)}
}

// needed returns what the file declares or refers to.
func (p *planner) needed() map[name]bool {
	needed := map[name]bool{}
	for n, declared := range p.destinations {
		for _, target := range append(targets(declared.settings), n) {
			needed[p.owner(target)] = true
		}
	}
	for l := range p.filters {
		needed[p.owner(name{wire.Queue, l.queue})] = true
		for n := range p.existing {
			if n.kind == wire.Topic && catalog.Matches(l.topic, n.name) {
				needed[n] = true
			}
		}
	}
	return needed
}

func (p *planner) undeclared(ctx context.Context) ([]Change, error) {
	var changes []Change
	for _, l := range sortedLinks(p.links) {
		if _, declared := p.filters[l]; !declared {
			changes = append(changes, Change{Action: Delete, Kind: subscription, Name: l.String(), Loss: "delete the subscription " + l.String(), link: l})
		}
	}
	needed := p.needed()
	for _, n := range sortedNames(p.existing) {
		if needed[n] || p.owner(n) != n {
			continue
		}
		holds, err := p.holds(ctx, n)
		if err != nil {
			return nil, err
		}
		changes = append(changes, Change{Action: Delete, Kind: string(n.kind), Name: n.name, Loss: fmt.Sprintf("delete the %s %s", n.kind, n.name), Holds: holds})
	}
	return changes, nil
}

func (p *planner) holds(ctx context.Context, n name) (string, error) {
	if n.kind == wire.Queue {
		return Contents(ctx, p.api, n.name)
	}
	if count := p.outsiders[n.name]; count > 0 {
		return output.Count(count, "subscriber") + " of other projects", nil
	}
	return "", nil
}

// Contents says what deleting a queue would lose with its children and its dead-letter queue, or "" for nothing.
func Contents(ctx context.Context, api *client.Client, queue string) (string, error) {
	status, err := api.Queue(queue).FamilyStatus(ctx)
	if err != nil {
		return "", err
	}
	var parts []string
	if status.Pending > 0 {
		parts = append(parts, output.Count(status.Pending, "message"))
	}
	// The status counts the dead letters of whichever queue they go to, which may outlive this one.
	for dead, err := range api.Destinations(ctx, wire.Queue, wire.ListRequest{Names: []string{queue + ".dead"}, Status: true}) {
		if err != nil {
			return "", err
		}
		if dead.DeadLetterOf == queue && dead.Status != nil && dead.Status.Pending > 0 {
			parts = append(parts, output.Count(dead.Status.Pending, "dead letter"))
		}
	}
	return strings.Join(parts, " and "), nil
}
