//go:build linux

package infra_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/infra/declared"
	"github.com/sluice/sluice/infra/stacktest"
	"github.com/sluice/sluice/localstack/e2etest"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func TestTheSuitePassesOnEachFront(t *testing.T) {
	for name, load := range map[string]assembly{"http": overHTTP, "rest": overREST} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cloud := stacktest.NewCloud(t)
			cloud.AddKey(customerKey)
			stack := deploy(t, cloud, east, load(t, "Sluice"))
			e2etest.Run(t, target(stack))
			require.Empty(t, unused(stack))
		})
	}
}

// unused finds lost routes, which admin would otherwise serve unnoticed.
func unused(stack *stacktest.Stack) (names []string) {
	for _, name := range []string{"publish", "lease", "ack", "purge", "admin"} {
		if stack.Function(name).Invocations.Load() == 0 {
			names = append(names, name)
		}
	}
	return names
}

func TestTheBinariesRunUnderTheRuntimeInterfaceEmulator(t *testing.T) {
	cloud := stacktest.NewCloud(t)
	cloud.Emulator = stacktest.InstallEmulator(t)
	stack := deploy(t, cloud, east, overHTTP(t, "Sluice"))
	e2etest.Check(t, target(stack), "round trip")
	require.Empty(t, unused(stack))
	require.NoError(t, stack.Tick())
}

func TestDeclaredDestinationsAreMadeAndOutliveTheStack(t *testing.T) {
	t.Parallel()
	template := overHTTP(t, "Sluice")
	stack := deploy(t, stacktest.NewCloud(t), east, template)
	stack.Notify(template.IDs("Custom::SluiceDestinations")[0], cfn.RequestDelete)

	c := connect(t, stack)
	billing, err := c.Queue("billing").Get(t.Context())
	require.NoError(t, err)
	require.Equal(t, 5, billing.LeaseSeconds)
	subscription, err := c.Topic("orders").Subscription(t.Context(), "billing")
	require.NoError(t, err)
	require.Equal(t, "body.total > 0", subscription.Filter)
}

func TestEachAlarmBecomesOneAlertExceptTheAlarmFunctionsOwn(t *testing.T) {
	t.Parallel()
	cloud := stacktest.NewCloud(t)
	stack := deploy(t, cloud, east, overHTTP(t, "Sluice"))
	c, topic := connect(t, stack), "arn:aws:sns:"+west+":"+stacktest.Account+":pager"
	_, err := c.PutNotificationRule(t.Context(), "all", client.Patch{"snsTopic": topic})
	require.NoError(t, err)

	for _, name := range stack.Alarms() {
		before := stack.Function("alarm").Invocations.Load()
		require.NoError(t, stack.Raise(name))
		relayed := stack.Function("alarm").Invocations.Load() > before
		require.Equal(t, !strings.HasSuffix(name, "alarm function errors"), relayed, name)
	}
	require.NoError(t, stack.Tick())
	alerts, err := client.Collect(c.Alerts(t.Context(), wire.AlertQuery{}))
	require.NoError(t, err)
	require.Len(t, alerts, len(stack.Alarms())-1)
	require.Len(t, cloud.Published(), len(alerts))
}

func TestTheMonitorFeedsCloudWatchAndItsAlarmsGoWithTheStack(t *testing.T) {
	t.Parallel()
	template := overHTTP(t, "Sluice")
	stack := deploy(t, stacktest.NewCloud(t), east, template)
	putQueue(t, connect(t, stack), "watched", client.Patch{"monitor": client.Patch{"intervalSeconds": 5, "backlog": client.Patch{"alert": 10}}})
	require.False(t, stack.HasData("Sluice: monitor silent"))
	require.NoError(t, stack.Tick())
	require.True(t, stack.HasData("Sluice: monitor silent"))

	removal := template.IDs(declared.QueueAlarmsResource)[0]
	stack.Notify(removal, cfn.RequestUpdate)
	require.Positive(t, stack.QueueAlarms())
	stack.Notify(removal, cfn.RequestDelete)
	require.Zero(t, stack.QueueAlarms())
	monitor, _ := find(t, template, "AWS::Lambda::Function", "Description:Sluice monitor")
	require.Contains(t, template.Resources[monitor].DependsOn, removal, "the monitor must go first")
}

// The table was restored under a customer's key, which the new stack is not told of.
func TestAnExistingTableServesUnlessItsReplicasAreEventual(t *testing.T) {
	t.Parallel()
	cloud, template := stacktest.NewCloud(t), restored(t, "Sluice")
	cloud.AddTable(east, "restored", customerKey)
	cloud.AddSecret(formerRoot)
	stack := deploy(t, cloud, east, template)
	e2etest.Check(t, target(stack), "round trip")

	check := template.IDs(declared.TableCheckResource)[0]
	cloud.AddEventualReplica("restored", west)
	answer := stack.Ask(check, cfn.RequestUpdate)
	require.Equal(t, "FAILED", answer.Status)
	require.Contains(t, answer.Reason, "two regions can win one lease")
	for _, id := range template.IDs("AWS::IAM::Policy") {
		if !strings.Contains(id, "Setup") {
			require.Contains(t, template.Resources[id].DependsOn, check, "%s must not change before the check has passed", id)
		}
	}
}

func TestLongPollsLeaveHalfOfANewAccountsConcurrency(t *testing.T) {
	t.Parallel()
	cloud := stacktest.NewCloud(t)
	cloud.Quota = 10
	template := overHTTP(t, "Sluice")
	for _, id := range template.IDs("AWS::Lambda::Function") {
		require.NotContains(t, template.Resources[id].Properties, "ReservedConcurrentExecutions", "such an account cannot reserve any")
	}
	q := putQueue(t, connect(t, deploy(t, cloud, east, template)), "idle", client.Patch{})

	outcomes := make(chan error, cloud.Quota)
	for range cloud.Quota {
		go func() {
			result, err := q.Lease(t.Context(), wire.LeaseRequest{WaitSeconds: wire.MaxWaitSeconds})
			if err == nil && len(result.Messages) == 0 {
				err = errors.New("the poll ran out")
			}
			outcomes <- err
		}()
	}
	for range cloud.Quota / 2 {
		err := <-outcomes
		require.ErrorIs(t, err, problem.Overloaded)
		refusal, _ := problem.As(err)
		require.Equal(t, http.StatusTooManyRequests, refusal.Status)
	}
	for range cloud.Quota / 2 {
		_, err := q.Publish(t.Context(), wire.Outgoing{Body: wire.JSON(`1`)})
		require.NoError(t, err)
	}
	for range cloud.Quota / 2 {
		require.NoError(t, <-outcomes)
	}
}
