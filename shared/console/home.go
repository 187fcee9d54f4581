package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// clearedShownFor is how long the result of a purge stays in the list.
const clearedShownFor = 15 * time.Minute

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

// statusOf covers the children of a base.
func (v *visit) statusOf(d wire.Destination) (wire.Status, error) {
	if hasChildren(d) {
		return v.api.Queue(d.Name).FamilyStatus(v.ctx)
	}
	return v.api.Destination(d.Kind, d.Name).Status(v.ctx)
}

func messages(count int64) string {
	return fmt.Sprint(humanize.Comma(count), " ", english.PluralWord(int(count), "message", ""))
}
