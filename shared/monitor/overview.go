package monitor

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const (
	defaultOverview = 25
	maxOverview     = 100
	// maxMembers keeps a page of large families within Lambda's reply limit.
	maxMembers = 1000
)

// family is a destination followed by its children, if it has any.
type family struct {
	members []catalog.Record
	rank    int
	// counted is true of a dead-letter queue whose figure is on its queue's row, and which has no monitor to report.
	counted bool
}

// Overview lists the project's destinations that the caller sees, worst first.
// It reads the verdicts of all, and the figures only of the page.
func (m *Monitor) Overview(ctx context.Context, project string, query wire.OverviewQuery, sees func(wire.Destination) bool) (wire.Overview, error) {
	start, err := checkOverview(query)
	if err != nil {
		return wire.Overview{}, err
	}
	all, err := m.survey(ctx, project, query.Recent)
	if err != nil {
		return wire.Overview{}, err
	}
	visible := slices.DeleteFunc(slices.Clone(all.records), func(record catalog.Record) bool { return !sees(record.Destination) })
	families := slices.DeleteFunc(fold(visible), func(f *family) bool { return !f.fits(query) })
	rank(families, all.verdicts)
	var byRank [3]int
	for _, f := range families {
		byRank[f.rank]++
	}
	overview := wire.Overview{Total: len(families), Warnings: byRank[1], Alerts: byRank[2]}
	start = min(start, len(families))
	end := start
	for members := 0; end < min(start+cmp.Or(query.Limit, defaultOverview), len(families)) && members < maxMembers; end++ {
		members += len(families[end].members)
	}
	if end < len(families) {
		overview.Cursor = strconv.Itoa(end)
	}
	overview.Items = m.summarizeAll(ctx, families[start:end], all.verdicts)
	return overview, ctx.Err()
}

func checkOverview(query wire.OverviewQuery) (start int, err error) {
	start, err = strconv.Atoi(cmp.Or(query.Cursor, "0"))
	switch {
	case err != nil || start < 0:
		return 0, problem.New(problem.InvalidCursor, "cursor is not one that the overview gave; start again without it").At("cursor")
	case query.Limit < 0 || query.Limit > maxOverview:
		return 0, problem.Invalid("limit", "must be 1 to %d", maxOverview)
	case query.Kind != "" && query.Kind != wire.Queue && query.Kind != wire.Topic:
		return 0, problem.Invalid("kind", "must be queue or topic")
	case query.Scope != "" && query.Scope != "local" && query.Scope != "shared":
		return 0, problem.Invalid("scope", "must be local or shared")
	}
	return start, nil
}

// fold relies on a queue being listed before its children and its dead-letter
// queue. Where that queue is hidden, they stand alone.
func fold(records []catalog.Record) []*family {
	var families []*family
	byBase := map[catalog.Ref]*family{}
	for _, record := range records {
		own := byBase[catalog.Queue(record.Project, record.Base)]
		if own == nil {
			own = &family{counted: byBase[catalog.Queue(record.Project, record.DeadLetterOf)] != nil && !record.Monitor.On()}
			families, byBase[record.Ref] = append(families, own), own
		}
		own.members = append(own.members, record)
	}
	return families
}

func (f *family) fits(query wire.OverviewQuery) bool {
	search := strings.ToLower(strings.TrimSpace(query.Search))
	if query.Kind != "" && f.members[0].Kind != query.Kind || query.Scope != "" && f.members[0].Shared != (query.Scope == "shared") {
		return false
	}
	if search == "" && len(query.Names) == 0 {
		return !f.counted || query.Scope == "shared"
	}
	return slices.ContainsFunc(f.members, func(member catalog.Record) bool {
		return (len(query.Names) == 0 || slices.Contains(query.Names, member.Name)) &&
			(strings.Contains(strings.ToLower(member.Name), search) || strings.Contains(strings.ToLower(member.Team), search))
	})
}

func rank(families []*family, verdicts map[string]*wire.MonitorStatus) {
	for _, f := range families {
		for _, member := range f.members {
			if own := verdicts[member.Annex]; own != nil {
				f.rank = max(f.rank, own.Level.Rank())
			}
		}
	}
	slices.SortStableFunc(families, func(a, b *family) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(a.members[0].Name, b.members[0].Name))
	})
}

// summarizeAll still lists a destination that cannot be read, with its monitor's verdict.
func (m *Monitor) summarizeAll(ctx context.Context, families []*family, verdicts map[string]*wire.MonitorStatus) []wire.Summary {
	var reads errgroup.Group
	reads.SetLimit(concurrentReads)
	members := make([][]wire.Summary, len(families))
	for i, f := range families {
		members[i] = make([]wire.Summary, len(f.members))
		for j, record := range f.members {
			reads.Go(func() error {
				summary, err := m.Summarize(ctx, record)
				if isGone(err) {
					summary.Error = "it has been deleted"
				} else if err != nil {
					m.Logger.WarnContext(ctx, "figures missing from an overview", "destination", record.Ref.String(), "error", err)
					summary.Status.Monitor, summary.Error = verdicts[record.Annex], explain(err)
				}
				members[i][j] = summary
				return nil
			})
		}
	}
	_ = reads.Wait() // No read returns an error.
	summaries := make([]wire.Summary, len(families))
	for i, own := range members {
		if summaries[i] = own[0]; len(own) > 1 {
			summaries[i] = combine(own[0].Destination, own)
		}
	}
	return summaries
}
