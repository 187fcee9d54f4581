package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/wire"
)

const declared = `
x-watched: &watched
  monitor: {intervalSeconds: 60, backlog: {warn: 10, alert: 100}}
queues:
  billing:
    <<: *watched
    leaseSeconds: 30
    children: 2
    deadLetterQueue: failures
  billing01: {team: night}
  failures:
  failures.dead:
topics:
  orders.eu:
    replaySeconds: 60
    subscriptions:
      billing: {filter: body.total > 0}
  "audit.*":
    subscriptions:
      failures:
`

func TestApplyMakesTheProjectMatchAndThenHasNothingToDo(t *testing.T) {
	for _, project := range []string{"default", "limited"} {
		t.Run(project, func(t *testing.T) {
			s := newShell(t)
			s.variables["SLUICE_PROJECT"] = project
			s.ok("project create", project)
			require.Contains(t, s.piping(declared).ok("apply -f - --dry-run"), "+ create queue billing\n    children: 2\n")
			require.Empty(t, decode[[]wire.Listed](s, "queue list"))
			require.Contains(t, s.piping(declared).ok("apply -f -"), "Applied 7 changes.")
			windows := "\ufeff" + strings.ReplaceAll(declared, "\n", "\r\n")
			require.Equal(t, "Nothing to change.\n", s.piping(windows).ok("apply -f - --prune"))

			s.ok("publish billing 1")
			s.ok("queue edit billing --active=false")
			edited := strings.NewReplacer("    leaseSeconds: 30\n", "", "warn: 10, ", "", "> 0", "> 5").Replace(declared)
			require.Equal(t, `~ edit queue billing
    leaseSeconds: 30 -> 70
    monitor.backlog.warn: 10 -> none
~ edit subscription orders.eu -> billing
    filter: "body.total > 0" -> "body.total > 5"
Applied 2 changes.
`, s.piping(edited).ok("apply -f -"))
			require.Equal(t, "Nothing to change.\n", s.piping(edited).ok("apply -f -"))
			require.False(t, s.settings("billing").Active)
			require.EqualValues(t, 1, s.status("billing").Pending)
			s.piping(strings.Replace(edited, "    replaySeconds: 60\n", "", 1)).fails("shorten the replay window", "apply -f -")
		})
	}
}

func TestApplyDeletesOnlyWithPruneAndConsent(t *testing.T) {
	s := newShell(t).piping("queues: {kept: }")
	for _, line := range []string{"queue create kept", "queue create old --children 2", "topic create news", "topic subscribe news kept", "publish old01 1", "publish kept 1"} {
		s.ok(line)
	}
	s.ok("work kept --limit 1 -- sh -c", "exit 65")
	s.ok("publish old.dead 1")
	require.Contains(t, s.ok("apply -f -"), "keep queue old, which is not declared")
	s.fails("the queue old has 1 message and 1 dead letter; nothing was changed", "apply -f - --prune --yes")
	s.fails("--yes", "apply -f - --prune --force")
	require.Len(t, decode[[]wire.Subscription](s, "topic subscriptions news"), 1)

	require.Contains(t, s.ok("apply -f - --prune --force --yes"), "Applied 3 changes.")
	require.Empty(t, decode[[]wire.Listed](s, "topic list"))
	require.Len(t, decode[[]wire.Listed](s, "queue list"), 2)
	require.EqualValues(t, 1, s.status("kept.dead").Pending)
}

func TestApplyNamesTheLineOfAMistakeAndChangesNothing(t *testing.T) {
	s := newShell(t)
	for text, message := range map[string]string{
		"":                                           "declares no queues",
		"queue:\n  a:\n":                             `"queue" is not a section`,
		"queues:\n  - a\n":                           "line 2: queues must be lines of name: value",
		"queues:\n  a:\n  a:\n":                      `"a" already defined`,
		"queues:\n  a:\n\tteam: x\n":                 "line 3",
		"queues:\n  a:\n  b c:\n":                    `line 3: the name "b c" must be`,
		"queues:\n  a:\n---\nqueues: {b: }":          "more than one YAML document",
		"queues:\n  a:\n    leaseseconds: 1":         "line 3: leaseseconds is not a known field",
		"queues:\n  a:\n  b:\n    leaseSeconds: 30s": "line 4: leaseSeconds must be a whole number",
	} {
		s.piping(text).fails(message, "apply -f - --prune --yes")
	}
	require.Empty(t, decode[[]wire.Listed](s, "queue list"))
}
