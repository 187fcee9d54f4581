package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// clearedShownFor is how long the result of a purge stays in the list.
	clearedShownFor = 15 * time.Minute
	maxCleared      = 200
)

type homePage struct {
	wire.Overview
	Filtered bool
}

// row is one line of the list. The rows of a base's children follow it.
type row struct {
	wire.Summary
	Link, DeadLink, ID string
	Clearable, Fold    bool
	Purge              *wire.PurgeStatus
}

func (v *visit) home() error {
	query := wire.OverviewQuery{Search: v.Param("search"), Cursor: v.Param("cursor"), Recent: v.refreshing()}
	switch show := v.Param("show"); show {
	case "queues", "topics":
		query.Kind = wire.Kind(strings.TrimSuffix(show, "s"))
	case "local", "shared":
		query.Scope = show
	}
	if cleared := v.Param("cleared"); cleared != "" {
		query.Kind, query.Names = wire.Queue, strings.Split(cleared, ",")
	}
	overview, err := v.api.Overview(v.ctx, query)
	if err != nil {
		return err
	}
	return v.render("home", "Queues and topics", homePage{overview, query.Search+string(query.Kind)+query.Scope+query.Cursor != ""})
}

// Rows lays out a destination and its children.
func (v *visit) Rows(summary wire.Summary) []row {
	rows := make([]row, 0, 1+len(summary.Children))
	for i, member := range append([]wire.Summary{summary}, summary.Children...) {
		d := member.Destination
		one := row{Summary: member, Link: v.About(d, "destination"), DeadLink: v.About(d, "dead"), Fold: i > 0}
		one.Purge = v.RecentPurge(member.Status)
		one.ID = fmt.Sprintf("%s-%d-%x", d.Kind, min(i, 1), d.Name) // htmx puts ids in selectors, where a dot would mean a class.
		one.Clearable = d.Kind == wire.Queue && v.May("manage") && (i == 0 || d.Base != "")
		rows = append(rows, one)
	}
	return rows
}

// RecentPurge is nil once a purge is old news.
func (v *visit) RecentPurge(status wire.Status) *wire.PurgeStatus {
	if purge := status.Purge; purge != nil && (purge.InProgress || v.Clock.Now().Sub(purge.FinishedAt) < clearedShownFor) {
		return purge
	}
	return nil
}

func (v *visit) sharedWithUs() error {
	shared, err := client.Collect(v.api.Shared(v.ctx))
	if err != nil {
		return err
	}
	return v.render("shared", "Shared by other projects", shared)
}

func (v *visit) projects() error {
	projects, err := client.Collect(v.api.Projects(v.ctx))
	if err != nil {
		return err
	}
	return v.render("projects", "Projects", projects)
}

func hasChildren(d wire.Destination) bool { return d.Base == "" && d.Children > 1 }

// status covers the children of a base.
func (v *visit) statusOf(d wire.Destination) (wire.Status, error) {
	if hasChildren(d) {
		return v.api.Queue(d.Name).FamilyStatus(v.ctx)
	}
	return v.api.Destination(d.Kind, d.Name).Status(v.ctx)
}

// ticked reads the chosen queues, leaving out a child whose base was chosen too.
func (v *visit) ticked() ([]wire.Listed, error) {
	names := v.query["queue"]
	if len(names) == 0 || len(names) > maxCleared {
		return nil, problem.New(problem.InvalidRequest, "tick 1 to %d queues to clear", maxCleared)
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

func messages(count int64) string {
	return fmt.Sprint(humanize.Comma(count), " ", english.PluralWord(int(count), "message", ""))
}
