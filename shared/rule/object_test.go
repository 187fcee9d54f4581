package rule_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/wire"
)

func holds(t *testing.T, filter string, subject *rule.Subject) bool {
	t.Helper()
	expression, err := rule.CompileFilter("filter", filter)
	require.NoError(t, err)
	matched, err := expression.Matches(subject)
	require.NoError(t, err)
	return matched
}

func TestObjectsAreEqualByTheirLastMembersInAnyOrder(t *testing.T) {
	subject := rule.NewSubject(&wire.Message{Body: wire.JSON(`{
		"a": {"x": 0, "y": {"z": [1]}, "x": 1}, "b": {"y": {"z": [1.0]}, "x": 1},
		"deeper": {"x": 1, "y": {"z": [2]}}, "renamed": {"x": 1, "w": {"z": [1]}}, "fewer": {"x": 1}, "none": {}}`)})
	for _, filter := range []string{
		`body.a == body.b`, `body.a == {"x": 1, "y": {"z": [1]}}`, `{"x": 1} == body.fewer`, `body.none == {}`, `size(body.a) == 2`,
		`body.a != body.deeper`, `body.a != body.renamed`, `body.a != body.fewer`, `body.fewer != body.a`, `body.none != []`,
	} {
		require.True(t, holds(t, filter, subject), filter)
	}
}

func TestComparingTheMostNestedObjectsKeepsLittleMemory(t *testing.T) {
	element := strings.Repeat(`{"":`, wire.MaxNesting-1) + "0" + strings.Repeat("}", wire.MaxNesting-1) + ","
	body := fmt.Appendf(nil, "[%s0]", strings.Repeat(element, 100))
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	subject, before := rule.NewSubject(&wire.Message{Body: body}), live()
	require.True(t, holds(t, "body == body", subject))
	require.Less(t, live()-before, 50*len(body))
	runtime.KeepAlive(subject)
}
