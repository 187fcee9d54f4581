package console

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// scanTime leaves room to answer within API Gateway's timeout.
	scanTime  = 12 * time.Second
	maxGroups = 100
)

var fieldPath = regexp.MustCompile(`^(body|attributes|dead)((?:\.[A-Za-z_]\w*)+)$`)

type deadPage struct {
	// Queue holds the dead letters.
	Queue   wire.Destination
	By      []string
	Groups  []deadGroup
	Total   int64
	Hidden  int
	Partial bool
	Error   string
}

type deadGroup struct {
	Key   []gjson.Result
	Count int64
	// Filter selects the group; empty if no filter can.
	Filter string
}

func (v *visit) deadLetters() error {
	q, err := v.queue()
	if err != nil {
		return err
	}
	page := deadPage{Queue: *v.Subject}
	if v.Subject.DeadLetterOf == "" && v.Param("own") == "" {
		page.Queue.Name = cmp.Or(v.Subject.DeadLetterQueue, q.Name())
	}
	page.By = slices.DeleteFunc([]string{cmp.Or(strings.TrimSpace(v.Param("by")), "dead.reason"), strings.TrimSpace(v.Param("then"))},
		func(expression string) bool { return expression == "" })
	groups, err := v.group(&page)
	// A dead-letter queue is made only when it is first needed.
	if page.Error, err = v.expressionError(err); err != nil && !client.Missing(err) {
		return err
	}
	for i, group := range groups {
		if page.Total += group.Count; i >= maxGroups {
			page.Hidden++
			continue
		}
		shown := deadGroup{Count: group.Count, Filter: groupFilter(page.By, group.Key)}
		for _, key := range group.Key {
			shown.Key = append(shown.Key, gjson.ParseBytes(key))
		}
		page.Groups = append(page.Groups, shown)
	}
	return v.render("dead", q.Name(), page)
}

func (v *visit) group(page *deadPage) ([]wire.Group, error) {
	var merged client.Groups
	stop := v.Clock.Now().Add(scanTime)
	for stretch, err := range v.api.Queue(page.Queue.Name).ViewPages(v.ctx, wire.ViewRequest{View: wire.View{GroupBy: page.By}}) {
		if err != nil {
			return nil, err
		}
		merged.Add(stretch.Groups)
		if page.Partial = stretch.Cursor != "" && v.Clock.Now().After(stop); page.Partial {
			break
		}
	}
	return merged.Sorted(), nil
}

// groupFilter relies on a view's keys being JSON that is also a CEL literal.
func groupFilter(by []string, key []wire.JSON) string {
	const maxFilterBytes = 1024
	terms := make([]string, len(by))
	for i, expression := range by {
		switch path := fieldPath.FindStringSubmatch(expression); {
		case key[i].Kind() != 'n' && path != nil:
			terms[i] = fmt.Sprintf("%s == %s", expression, key[i])
		case key[i].Kind() != 'n':
			terms[i] = fmt.Sprintf("dyn(%s) == %s", expression, key[i])
		case path != nil:
			terms[i] = fmt.Sprintf("dyn(%s)%s.orValue(null) == null", path[1], strings.ReplaceAll(path[2], ".", ".?"))
		default:
			return "" // The group holds the messages on which the expression failed.
		}
	}
	if filter := strings.Join(terms, " && "); len(filter) <= maxFilterBytes {
		return filter
	}
	return ""
}

// sendBack stops after scanTime, and then leaves a cursor in the result.
func (v *visit) sendBack(dryRun bool) (total wire.RedriveResult, err error) {
	q, err := v.queue()
	if err != nil {
		return total, err
	}
	stop := v.Clock.Now().Add(scanTime)
	for stretch, err := range q.Redrive(v.ctx, wire.RedriveRequest{Filter: v.Param("filter"), DryRun: dryRun}) {
		if err != nil {
			return total, err
		}
		total = wire.RedriveResult{Moved: total.Moved + stretch.Moved, Skipped: total.Skipped + stretch.Skipped, Cursor: stretch.Cursor}
		if v.Clock.Now().After(stop) {
			break
		}
	}
	return total, nil
}

// backToGroups returns to the page that a redrive was started from.
func (v *visit) backToGroups() string {
	if back := strings.TrimPrefix(v.Param("back"), "./"); back != "" && ownPage.MatchString(back) {
		return "./" + back
	}
	return v.About(*v.Subject, "dead", "own", "true")
}

func (v *visit) confirmRedrive() error {
	found, err := v.sendBack(true)
	if err != nil {
		return err
	}
	count, which := messages(int64(found.Moved)), "All dead letters in "+v.Subject.Name
	if found.Cursor != "" {
		count = "at least " + count
	}
	if filter := v.Param("filter"); filter != "" {
		which = "The dead letters in " + v.Subject.Name + " that match " + filter
	}
	return v.confirm("Redrive "+count+"?", confirmation{
		Text:   which + " go back to the queues that they came from, to be delivered again." + skipped(found),
		Button: "Redrive " + count, Back: v.backToGroups(), Safe: true,
	})
}

func (v *visit) redrive() error {
	moved, err := v.sendBack(false)
	if err != nil {
		return err
	}
	rest := skipped(moved)
	if moved.Cursor != "" {
		rest += " Time ran out: redrive again for the rest, or use sluice redrive."
	}
	return v.done(v.backToGroups(), "Redrove %s.%s", messages(int64(moved.Moved)), rest)
}

func skipped(result wire.RedriveResult) string {
	if result.Skipped == 0 {
		return ""
	}
	return " Left in place, with no queue to go back to: " + messages(int64(result.Skipped)) + "."
}
