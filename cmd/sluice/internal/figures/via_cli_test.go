package figures_test

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/command"
	"github.com/sluice/sluice/cmd/sluice/internal/session"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

// viaCLI runs the command tree, so its times leave out starting a process.
type viaCLI struct {
	*scene
	journals string
}

func (v viaCLI) sluice(input []byte, args ...string) []byte {
	var out, remarks bytes.Buffer
	root := command.Root()
	root.SetArgs(append([]string{"--json", "--yes"}, args...))
	root.SetIn(bytes.NewReader(input))
	root.SetOut(&out)
	root.SetErr(&remarks)
	variables := map[string]string{"SLUICE_URL": v.URL, "SLUICE_KEY": v.AdminKey}
	ctx := session.With(v.ctx, session.Environment{
		Getenv:      func(name string) string { return variables[name] },
		SettingsDir: func() (string, error) { return v.journals, nil },
	})
	require.Zero(v.t, command.Execute(ctx, root), &remarks)
	return out.Bytes()
}

func printed[Answer any](v viaCLI, args ...string) (answer Answer) {
	require.NoError(v.t, wire.Unmarshal(v.sluice(nil, args...), &answer))
	return answer
}

func (v viaCLI) publish(to catalog.Ref, messages []wire.Outgoing, perRequest int) {
	args := []string{"publish", to.Name, fmt.Sprint("--topic=", to.Kind == wire.Topic)}
	var lines []byte
	for _, m := range messages {
		if perRequest > 1 {
			lines = append(append(lines, must(wire.Marshal(m))(v.t)...), '\n')
			continue
		}
		one := append(slices.Clone(args), string(m.Body))
		if m.DedupID != "" {
			one = append(one, "--dedup-id", m.DedupID, fmt.Sprint("--priority=", *m.Priority), fmt.Sprint("--delay=", *m.DelaySeconds))
		}
		v.sluice(nil, one...)
	}
	if lines != nil {
		v.sluice(lines, append(args, "--envelope", "--parallel=1", fmt.Sprint("--batch=", perRequest))...)
	}
}

func (v viaCLI) publishFile(path string) { v.sluice(nil, "publish", q.Name, "--file", path) }

// lease has no flag for the cursor.
func (v viaCLI) lease(request wire.LeaseRequest) wire.LeaseResult {
	return printed[wire.LeaseResult](v, "lease", q.Name, "--ack", "--filter", request.Filter, fmt.Sprint("--max=", request.Max))
}

func (v viaCLI) take(most int) []wire.Message { return v.lease(wire.LeaseRequest{Max: most}).Messages }

func (v viaCLI) work() {
	v.sluice(nil, "work", q.Name, fmt.Sprint("--limit=", v.size), "--concurrency=16", "--", "true")
}

func (v viaCLI) browse(filter string) int {
	return len(printed[[]wire.JSON](v, "browse", q.Name, "--filter", filter))
}

func (v viaCLI) viewDead(by, then string) int {
	return total(printed[wire.ViewResult](v, "view", q.DeadLetters().Name, "--group-by", by, "--group-by", then).Groups)
}

func (v viaCLI) redrive() { v.sluice(nil, "redrive", q.DeadLetters().Name) }

func (v viaCLI) replay() { v.sluice(nil, "replay", q.Name, "--into", q.Name) }

func (v viaCLI) pending() int { return int(printed[wire.Status](v, "status", q.Name).Pending) }

func (v viaCLI) purge(queues []string) { v.sluice(nil, append([]string{"purge"}, queues...)...) }

func (v viaCLI) peakOf30Days() int {
	return peak(printed[wire.History](v, "history", q.Name, "--days=30"))
}

func (v viaCLI) csvOf30Days() string {
	return string(v.sluice(nil, "history", q.Name, "--days=30", "--csv"))
}

func (v viaCLI) alerts() int { return len(printed[[]wire.Alert](v, "alerts", "--limit=0")) }

func (v viaCLI) destinations() int { return printed[wire.Overview](v, "top", "--once").Total }
