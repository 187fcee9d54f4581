package alert

import (
	"context"
	"fmt"
	"regexp"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// maxExamined bounds one call whose filter matches little.
	maxExamined = 10_000
	minRead     = 100
)

var idPattern = regexp.MustCompile(`^[0-9a-z]{9}-[0-9a-f]{16}$`)

// CheckLevel refuses what is not a level.
func CheckLevel(field string, level wire.Level) error {
	if level != wire.LevelOK && level.Rank() == 0 {
		return problem.Invalid(field, "must be ok, warning or alert")
	}
	return nil
}

// Fits reports whether an alert is about a name in a pattern and about a team.
// Either may be empty, for any. An alarm of the deployment fits no pattern.
func Fits(alert wire.Alert, pattern, team string) bool {
	return (pattern == "" || alert.Queue != "" && catalog.Matches(pattern, alert.Queue)) && (team == "" || team == alert.Team)
}

// List returns a project's alerts, newest first. The query's limit must be
// positive. within is the pattern that the caller is limited to, if any.
func (l *Log) List(ctx context.Context, project string, query wire.AlertQuery, within string) (wire.List[wire.Alert], error) {
	page := wire.List[wire.Alert]{Items: []wire.Alert{}}
	if err := checkQuery(query); err != nil {
		return page, err
	}
	span := projectSpan(project)
	span.From, span.Descending, span.Limit = l.oldestKept(project), true, max(query.Limit, minRead)+1
	if query.Cursor != "" {
		span.After = table.Cursor{Key: key(project, query.Cursor)}
	}
	examined, last := 0, ""
	for row, err := range table.EachRow(ctx, l.Table, span) {
		if err != nil {
			return page, fmt.Errorf("list alerts: %w", err)
		}
		stored, err := document.Decode[record](row.Key, row.Item)
		if err != nil {
			return page, err
		}
		alert := stored.Value.Alert
		wanted := Fits(alert, within, "") && Fits(alert, query.Queue, query.Team) && (query.Level == "" || query.Level == alert.Level)
		if examined++; examined > maxExamined || wanted && len(page.Items) == query.Limit {
			page.Cursor = last
			break
		}
		if last = alert.ID; wanted {
			page.Items = append(page.Items, alert)
		}
	}
	return page, nil
}

func checkQuery(query wire.AlertQuery) error {
	if query.Cursor != "" && !idPattern.MatchString(query.Cursor) {
		return problem.New(problem.InvalidCursor, "cursor is not one that the list of alerts gave; start again without it").At("cursor")
	}
	if query.Level != "" {
		if err := CheckLevel("level", query.Level); err != nil {
			return err
		}
	}
	if query.Queue != "" {
		return catalog.CheckPattern("queue", query.Queue)
	}
	return nil
}
