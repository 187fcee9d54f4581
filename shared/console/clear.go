package console

import (
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// ticked reads the chosen queues, leaving out a child whose base was chosen too.
func (v *visit) ticked() ([]wire.Listed, error) {
	names := v.query["queue"]
	if len(names) == 0 || len(names) > wire.MaxListNames {
		return nil, problem.New(problem.InvalidRequest, "tick 1 to %d queues to clear", wire.MaxListNames)
	}
	found, err := client.Collect(v.api.Destinations(v.ctx, wire.Queue, wire.ListRequest{Names: names}))
	if err == nil && len(found) == 0 {
		err = problem.New(problem.QueueNotFound, "those queues no longer exist")
	}
	chosen := map[string]bool{}
	for _, listed := range found {
		chosen[listed.Name] = true
	}
	var queues []wire.Listed
	for _, listed := range found {
		if !chosen[listed.Base] {
			queues = append(queues, listed)
		}
	}
	return queues, err
}

func (v *visit) confirmClear() error {
	queues, err := v.ticked()
	if err != nil {
		return err
	}
	var pending int64
	for i := range queues {
		status, err := v.statusOf(queues[i].Destination)
		if err != nil {
			return err
		}
		queues[i].Status, pending = &status, pending+status.Pending
	}
	return v.confirm("Clear "+english.Plural(len(queues), "queue", "")+"?", confirmation{
		Text:   "This erases their waiting, in-flight and delayed messages, and any that arrive before you confirm. It cannot be undone.",
		Button: "Clear " + messages(pending), Back: v.URL(""), Counts: queues,
	})
}

func (v *visit) clear() error {
	queues, err := v.ticked()
	if err != nil {
		return err
	}
	var removed int64
	for i, listed := range queues {
		result, err := v.api.Queue(listed.Name).Purge(v.ctx, hasChildren(listed.Destination))
		if err != nil {
			refusal := v.explain(err)
			return problem.New(refusal.Code, "%d of %d queues were cleared, then %s failed: %s", i, len(queues), listed.Name, refusal.Detail)
		}
		removed += result.Removed
	}
	// In the whole list a queue can move to another page as its level falls.
	return v.done(v.URL("", "cleared", strings.Join(v.query["queue"], ",")), "Clearing %s from %s.", messages(removed), english.Plural(len(queues), "queue", ""))
}
