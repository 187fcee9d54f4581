// Package audit keeps, per project, which key changed what and when.
package audit

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// indexPartition lists entries by age, so that those of a deleted project are pruned too.
	indexPartition = "audit"
	attrEntry      = "entry"
	maxDetailBytes = 2048
)

// A sort key is the time, a count that orders one process's entries, and a random part.
var sortKeyShape = regexp.MustCompile(`^\d{15}\.\d{10}\.[A-Z2-7]{8}$`)

// Log is the audit list of every project.
type Log struct {
	table    table.Table
	clock    clock.Clock
	recorded atomic.Uint32
}

// New reads nothing until it is used.
func New(t table.Table, c clock.Clock) *Log { return &Log{table: t, clock: c} }

// Record adds an entry, stamped with the time. A long detail is cut short.
func (l *Log) Record(ctx context.Context, project string, entry wire.AuditEntry) error {
	entry.At = l.clock.Now()
	if len(entry.Detail) > maxDetailBytes {
		entry.Detail = strings.ToValidUTF8(entry.Detail[:maxDetailBytes], "") + "…"
	}
	encoded, err := wire.Marshal(entry)
	if err != nil {
		return err
	}
	sortKey := fmt.Sprintf("%s.%010d.%.8s", stamp(entry.At), l.recorded.Add(1), rand.Text())
	return l.table.Put(ctx, table.Key{PK: partition(project), SK: sortKey}, table.Item{
		attrEntry:         table.Bytes(encoded),
		table.AttrIndexPK: table.String(indexPartition),
		table.AttrIndexSK: table.String(sortKey),
	})
}

// List reads up to limit entries, newest first. It leaves out those of an
// earlier project of the same name.
func (l *Log) List(ctx context.Context, project wire.Project, cursor string, limit int) (wire.List[wire.AuditEntry], error) {
	list := wire.List[wire.AuditEntry]{Items: []wire.AuditEntry{}}
	span := table.Span{Partition: partition(project.Name), From: stamp(project.CreatedAt), Descending: true, Limit: limit + 1}
	if cursor != "" {
		if !sortKeyShape.MatchString(cursor) {
			return list, problem.New(problem.InvalidCursor, "cursor is not from the audit list; start again without it").At("cursor")
		}
		span.After = table.Cursor{Key: table.Key{PK: span.Partition, SK: cursor}}
	}
	for row, err := range table.EachRow(ctx, l.table, span) {
		var entry wire.AuditEntry
		if err == nil {
			err = wire.Unmarshal(row.Item[attrEntry].Bytes(), &entry)
		}
		if err != nil {
			return list, fmt.Errorf("list audit entries: %w", err)
		}
		if len(list.Items) == limit {
			list.Cursor = cursor
			break
		}
		list.Items, cursor = append(list.Items, entry), row.Key.SK
	}
	return list, nil
}

// Prune deletes the entries older than keep, and says how many. If it is cut
// short, the next run carries on.
func (l *Log) Prune(ctx context.Context, keep time.Duration) (int, error) {
	pruned := 0
	for entry, err := range table.EachEntry(ctx, l.table, table.Span{Partition: indexPartition, To: stamp(l.clock.Now().Add(-keep))}) {
		if err == nil {
			err = l.table.Delete(ctx, entry.Key)
		}
		if err != nil {
			return pruned, fmt.Errorf("prune audit entries: %w", err)
		}
		pruned++
	}
	return pruned, nil
}

func partition(project string) string { return "audit/" + project }

func stamp(t time.Time) string { return fmt.Sprintf("%015d", max(t.UnixMilli(), 0)) }
