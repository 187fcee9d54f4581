package console

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// ticked reads the chosen queues, leaving out a child whose base was chosen too.
func (v *visit) ticked(withStatus bool) ([]wire.Listed, error) {
	names := v.query["queue"]
	if len(names) == 0 || len(names) > wire.MaxListNames {
		return nil, problem.New(problem.InvalidRequest, "tick 1 to %d queues to clear", wire.MaxListNames)
	}
	found, err := client.Collect(v.api.Destinations(v.ctx, wire.Queue, wire.ListRequest{Names: names, Status: withStatus}))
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
	queues, err := v.ticked(true)
	if err != nil {
		return err
	}
	// The listing's status leaves out children, and is absent if it could not be read.
	err = fan.Each(v.ctx, len(queues), func(i int) error {
		if queues[i].Status != nil && !hasChildren(queues[i].Destination) {
			return nil
		}
		status, err := v.statusOf(queues[i].Destination)
		queues[i].Status = &status
		return err
	})
	if err != nil {
		return err
	}
	var pending int64
	for _, listed := range queues {
		pending += listed.Status.Pending
	}
	return v.confirm("Clear "+english.Plural(len(queues), "queue", "")+"?", confirmation{
		Text:   "This erases their waiting, in-flight and delayed messages, and any that arrive before you confirm. It cannot be undone.",
		Button: "Clear " + messages(pending), Back: v.URL(""), Counts: queues,
	})
}

func (v *visit) clear() error {
	queues, err := v.ticked(false)
	if err != nil {
		return err
	}
	results, failures := make([]wire.PurgeResult, len(queues)), make([]error, len(queues))
	err = fan.Each(v.ctx, len(queues), func(i int) error {
		results[i], failures[i] = v.api.Queue(queues[i].Name).Purge(v.ctx, hasChildren(queues[i].Destination))
		return failures[i]
	})
	if err != nil {
		return v.partlyCleared(queues, failures)
	}
	var removed int64
	for _, result := range results {
		removed += result.Removed
	}
	// In the whole list a queue can move to another page as its level falls.
	return v.done(v.URL("", "cleared", strings.Join(v.query["queue"], ",")), "Clearing %s from %s.", messages(removed), english.Plural(len(queues), "queue", ""))
}

// partlyCleared names each queue that failed, with its cause.
func (v *visit) partlyCleared(queues []wire.Listed, failures []error) error {
	var code problem.Code
	var causes []string
	for i, err := range failures {
		if err != nil {
			refusal := v.explain(err)
			code, causes = refusal.Code, append(causes, fmt.Sprintf("%s failed: %s.", queues[i].Name, refusal.Detail))
		}
	}
	return problem.New(code, "%d of %d queues were cleared. %s", len(queues)-len(causes), len(queues), strings.Join(causes, " "))
}
