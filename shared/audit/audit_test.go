package audit_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/audit"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

func targets(t *testing.T, log *audit.Log, project wire.Project) (all []string) {
	t.Helper()
	for cursor := ""; ; {
		page, err := log.List(t.Context(), project, cursor, 2)
		require.NoError(t, err)
		require.True(t, len(page.Items) == 2 || page.Cursor == "")
		for _, entry := range page.Items {
			all = append(all, entry.Target)
		}
		if cursor = page.Cursor; cursor == "" {
			return all
		}
	}
}

func TestEntriesAreListedNewestFirstAndPrunedByAge(t *testing.T) {
	tabletest.Each(t, func(t *testing.T, tbl table.Table) {
		now := clock.NewFake(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
		log := audit.New(tbl, now)
		record := func(project string, names ...string) {
			for _, name := range names {
				require.NoError(t, log.Record(t.Context(), project, wire.AuditEntry{Target: name}))
			}
		}
		record("a", "1", "2", "3")
		record("b", "other")
		now.Advance(48 * time.Hour)
		record("a", "4", "5")
		require.Equal(t, []string{"5", "4", "3", "2", "1"}, targets(t, log, wire.Project{Name: "a"}))
		require.Equal(t, []string{"5", "4"}, targets(t, log, wire.Project{Name: "a", CreatedAt: now.Now()}), "a namesake's entries show")

		pruned, err := log.Prune(t.Context(), 24*time.Hour)
		require.NoError(t, err)
		require.Equal(t, 4, pruned)
		require.Equal(t, []string{"5", "4"}, targets(t, log, wire.Project{Name: "a"}))
		require.Empty(t, targets(t, log, wire.Project{Name: "b"}))
	})
}

func TestALongDetailIsCutAndABadCursorRefused(t *testing.T) {
	log := audit.New(memory.New(), clock.System{})
	require.NoError(t, log.Record(t.Context(), "a", wire.AuditEntry{Detail: strings.Repeat("€", 1<<20)}))
	page, err := log.List(t.Context(), wire.Project{Name: "a"}, "", 1)
	require.NoError(t, err)
	require.Less(t, len(page.Items[0].Detail), 2100)
	require.True(t, utf8.ValidString(page.Items[0].Detail))

	_, err = log.List(t.Context(), wire.Project{Name: "a"}, "nonsense", 1)
	require.ErrorIs(t, err, problem.InvalidCursor)
}
