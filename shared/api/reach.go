package api

import (
	"context"
	"slices"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

// mostChildren caps the names checked for a count that the engine has yet to validate.
const mostChildren = 64

func (s *Scope) reachChildren(ctx context.Context, asked bool) error {
	if !asked {
		return nil
	}
	return s.api.ReachSettings(ctx, s.Caller, s.Ref, nil)
}

// ReachSettings refuses to let a key that has a pattern act through a queue on
// others beyond it: the queue's children, and what a patch, if given, names.
func (s Services) ReachSettings(ctx context.Context, caller auth.Caller, ref catalog.Ref, patch wire.Patch) error {
	if caller.Queues == "" || ref.Kind != wire.Queue {
		return nil
	}
	var given wire.Destination
	if patch != nil {
		if err := wire.UnmarshalRequest(patch, &given); err != nil {
			return err
		}
	}
	current, err := s.Engine.Describe(ctx, ref)
	if err != nil && !IsMissing(err) {
		return err
	}
	if current.Base != "" {
		current.Children = 1
	}
	return caller.Reach(append(childNames(ref, max(current.Children, given.Children)), routedTo(ref, given.Settings)...)...)
}

func childNames(base catalog.Ref, children int) []string {
	var names []string
	for n := 1; children > 1 && n <= min(children, mostChildren); n++ {
		names = append(names, base.Child(n).Name)
	}
	return names
}

// routedTo leaves out a queue's own dead-letter queue, which it has without asking.
func routedTo(ref catalog.Ref, settings wire.Settings) []string {
	var names []string
	if settings.DeadLetterQueue != ref.DeadLetters().Name {
		names = append(names, settings.DeadLetterQueue)
	}
	for _, route := range settings.OnExpire {
		names = append(names, route.Queue, route.Topic)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// shownTo hides, from another project, the settings that name destinations which may be local.
func shownTo(caller auth.Caller, d wire.Destination) wire.Destination {
	if caller.Outside(d.Project) {
		d.DeadLetterQueue, d.DeadLetterOf, d.OnExpire = "", "", nil
	}
	return d
}

// hideOrigin keeps a shared dead-letter queue from naming the queues that feed it.
func hideOrigin(message *wire.Message) {
	if message.Dead != nil {
		dead := *message.Dead
		dead.Queue, dead.ID = "", ""
		message.Dead = &dead
	}
}
