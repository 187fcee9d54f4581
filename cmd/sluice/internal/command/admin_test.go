package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/command"
	"github.com/sluice/sluice/shared/wire"
)

func TestEveryCommandHasAnExampleWhoseFlagsExist(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		require.NotEmpty(t, cmd.Short, cmd.CommandPath())
		require.Contains(t, cmd.Example, cmd.CommandPath())
		for line := range strings.Lines(cmd.Example) {
			if _, rest, found := strings.Cut(line, cmd.CommandPath()+" "); found && !cmd.HasSubCommands() {
				own, _, _ := strings.Cut(rest, " | ")
				require.NoError(t, cmd.ParseFlags(strings.Fields(own)), line)
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(command.Root())
}

func TestSettingsFlagsChangeOnlyWhatIsGiven(t *testing.T) {
	s := newShell(t)
	s.ok("queue create q --lease 2m --max-deliveries 0 --replay 2d --backoff-max 60 --age-alert 1h --set onExpire.time_limit.discard=true")
	s.ok("queue edit q --active=false --team ops --reset replay --monitor-interval 10")
	s.ok("queue edit q --backlog-warn 5")
	require.Equal(t, wire.Settings{
		LeaseSeconds: 120, Delivery: wire.AtLeastOnce, BackoffSeconds: wire.Backoff{Min: 1, Max: 60}, DedupSeconds: 300,
		DeadLetterQueue: "q.dead", OnExpire: map[wire.Reason]wire.Expiry{wire.TimeLimit: {Discard: true}}, Children: 1, Team: "ops",
		Monitor: &wire.Monitor{IntervalSeconds: 10, AgeSeconds: &wire.Threshold{Alert: 3600}, Backlog: &wire.Threshold{Warn: 5}},
	}, s.settings("q"))
	require.Regexp(t, `monitor.backlog.warn +5`, s.ok("queue show q"))
	require.Regexp(t, `q +default +local +ops +paused, monitored`, s.ok("queue list"))

	s.fails("must be whole seconds", "queue edit q --lease soon")
	s.fails("leaseSeconds must be", "queue edit q --lease 13h")
	s.fails("queue_not_found", "queue edit absent --team ops")
	s.fails("unknown command", "queue crate q")
	s.fails(`{"code":"queue_not_found"`, "status absent --json")
}

func TestKeysAndProjects(t *testing.T) {
	s := newShell(t)
	s.ok("project create shop --capacity-limit 5")
	s.ok("project edit shop --auto-create")
	require.Regexp(t, `shop +5 +true`, s.ok("project list"))
	key := decode[wire.NewKey](s, "key create till --role publisher --queues sales* --project shop")
	require.NotEmpty(t, key.Secret)

	till := s
	till.variables = map[string]string{"SLUICE_URL": s.server.URL, "SLUICE_KEY": key.Token, "SLUICE_PROJECT": "shop"}
	till.piping("1\n").ok("publish sales")
	till.fails("forbidden", "lease sales")
	require.Equal(t, key.ID, decode[wire.Key](till, "key show").ID)
	require.Equal(t, wire.RoleConsumer, decode[wire.Key](s, "key edit till --role consumer --project shop").Role)
	s.ok("key delete till --yes --project shop")
	s.pass(time.Hour)
	till.fails("check SLUICE_KEY", "status sales")

	s.ok("queue delete sales --force --yes --project shop")
	s.ok("project delete shop --yes")
	s.fails("project_not_found", "project show shop")
}

func TestTheLocalServersKeyStaysOnThisMachine(t *testing.T) {
	s := newShell(t)
	delete(s.variables, "SLUICE_KEY")
	s.ok("queue list")
	s.fails("no key for http://sluice.invalid", "queue list --url http://sluice.invalid")
}

func TestTopicsAndSubscriptions(t *testing.T) {
	s := newShell(t)
	s.ok("topic create events")
	s.ok("queue create big")
	_, remark, _ := s.run("publish events 50 --topic")
	require.Contains(t, remark, "no subscriber")
	s.ok("topic subscribe events big --filter body>10")
	s.piping("5\n15\n").ok("publish events --topic")
	require.Equal(t, []string{"15"}, s.bodies("browse big"))
	require.Regexp(t, `big +default +events +1 +body>10`, s.ok("topic subscriptions events"))

	s.fails("has 1 subscriber", "topic delete events --yes")
	s.ok("topic unsubscribe events big --yes")
	s.ok("topic delete events --yes")
}

func TestAThresholdShowsInAlertsHistoryAndTop(t *testing.T) {
	s := newShell(t)
	s.ok("queue create calm")
	s.ok("queue create jam --backlog-alert 3 --track-history")
	require.NotEmpty(t, decode[wire.NotificationRule](s, "notification create pager --team other --levels alert --webhook", s.server.URL+"/hook").Secret)
	s.ok("notification edit pager --reset levels")
	require.Regexp(t, `pager +\* +other +all`, s.ok("notification list"))
	for range 5 {
		s.ok("publish jam 1")
		s.pass(time.Hour)
	}
	require.Regexp(t, `alert +jam`, s.ok("alerts --level alert"))
	require.Empty(t, decode[[]wire.Alert](s, "alerts --queue calm"))
	require.Regexp(t, `(?s)1 alert.*jam .* alert .*calm`, s.ok("top"))
	require.Regexp(t, `(?s)5 ?┤.*pending from .* peak 5`, s.ok("history jam"))
	require.Equal(t, 6, strings.Count(s.ok("history jam --csv"), "\n"))
	require.Contains(t, s.ok("history calm"), "--track-history")
	s.ok("notification delete pager --yes")
	s.fails("not_found", "notification edit pager --team x")
}

func TestNamesAreCompleted(t *testing.T) {
	s := newShell(t)
	s.ok("queue create orders")
	s.ok("queue create other")
	s.ok("topic create oracle")
	require.Equal(t, "orders\norders.dead\n:4\n", s.ok("__complete lease or"))
	require.Equal(t, "oracle\n:4\n", s.ok("__complete publish --topic or"))
}
