package sqsapi_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/sqsapi/move"
	"github.com/sluice/sluice/shared/wire"
)

const arnPrefix = "arn:aws:sqs:eu-west-1:default:"

func redriveTo(name string) string {
	return `{"deadLetterTargetArn":"` + arnPrefix + name + `","maxReceiveCount":1}`
}

func TestANewQueueHasSQSsDefaultsAndDropsNothing(t *testing.T) {
	e := start(t)
	q := e.create("q", nil)
	require.Equal(t, e.URL+"/sqs/default/q", *q)
	now := strconv.FormatInt(e.clock.Now().Unix(), 10)
	require.Equal(t, attributes{
		"ApproximateNumberOfMessages": "0", "ApproximateNumberOfMessagesDelayed": "0", "ApproximateNumberOfMessagesNotVisible": "0",
		"CreatedTimestamp": now, "LastModifiedTimestamp": now, "DelaySeconds": "0", "MaximumMessageSize": "1048576", "QueueArn": arnPrefix + "q",
		"ReceiveMessageWaitTimeSeconds": "0", "SqsManagedSseEnabled": "false", "VisibilityTimeout": "30",
	}, e.attributes(q))
	native := servertest.Decode[wire.Destination](t, e.Admin(t, "GET queues/q", ""))
	require.Zero(t, native.MaxDeliveries+native.ExpireSeconds)
}

func TestCreatingAgainSucceedsOnlyWithTheSameAttributes(t *testing.T) {
	e := start(t)
	settings := attributes{"VisibilityTimeout": "5", "ReceiveMessageWaitTimeSeconds": "7"}
	q := e.create("q", settings)
	worker := e.as(wire.DefaultProject, wire.RoleConsumer, "")
	require.Equal(t, q, worker.create("q", settings))
	require.Equal(t, q, e.create("q", attributes{"FifoQueue": "false"}))
	for name := range settings {
		var exists *types.QueueNameExists
		require.ErrorAs(t, second(e.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("q"), Attributes: attributes{name: "6"}})), &exists)
	}
	require.Equal(t, "AccessDenied", code(t, second(worker.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("other")}))))
}

func TestWhatIsNotSupportedIsRefusedByName(t *testing.T) {
	e := start(t)
	q := e.create("q", nil)
	before := e.Contents(t)
	for _, name := range []string{"Policy", "RedriveAllowPolicy", "KmsMasterKeyId", "KmsDataKeyReusePeriodSeconds", "ContentBasedDeduplication", "Colour", "DelaySeconds"} {
		given := attributes{"VisibilityTimeout": "9", name: "x"}
		require.ErrorContains(t, second(e.SetQueueAttributes(t.Context(), &sqs.SetQueueAttributesInput{QueueUrl: q, Attributes: given})), name)
		require.ErrorContains(t, second(e.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("other"), Attributes: given})), name)
	}
	require.ErrorContains(t, second(e.RemovePermission(t.Context(), &sqs.RemovePermissionInput{QueueUrl: q, Label: new("l")})), "RemovePermission is not supported")
	require.ErrorContains(t, second(e.StartMessageMoveTask(t.Context(), &sqs.StartMessageMoveTaskInput{SourceArn: new(arnPrefix + "q"), MaxNumberOfMessagesPerSecond: new(int32(501))})), "MaxNumberOfMessagesPerSecond")
	require.ErrorContains(t, second(e.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("q"), Tags: attributes{"team": "x"}})), "different tags")
	require.Equal(t, before, e.Contents(t))
}

func TestQueuesAreListedTaggedPurgedAndDeleted(t *testing.T) {
	e := start(t)
	ctx := t.Context()
	created, err := e.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new("a1"), Tags: attributes{"team": "x", "tier": "1"}})
	require.NoError(t, err)
	q, urls := created.QueueUrl, []string{*created.QueueUrl, *e.create("a2", nil), *e.create("a3", nil)}
	e.create("b", nil)
	var listed []string
	for pages := sqs.NewListQueuesPaginator(e.Client, &sqs.ListQueuesInput{QueueNamePrefix: new("a"), MaxResults: new(int32(2))}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		require.NoError(t, err)
		listed = append(listed, page.QueueUrls...)
	}
	require.Equal(t, urls, listed)

	require.NoError(t, second(e.TagQueue(ctx, &sqs.TagQueueInput{QueueUrl: q, Tags: attributes{"tier": "2", "empty": ""}})))
	require.NoError(t, second(e.UntagQueue(ctx, &sqs.UntagQueueInput{QueueUrl: q, TagKeys: []string{"team"}})))
	tags, err := e.ListQueueTags(ctx, &sqs.ListQueueTagsInput{QueueUrl: q})
	require.NoError(t, err)
	require.Equal(t, attributes{"tier": "2", "empty": ""}, tags.Tags)

	e.sendText(new("https://sqs.eu-west-1.amazonaws.com/123456789012/a1"), "by its old URL")
	require.Equal(t, "1", e.attributes(q)["ApproximateNumberOfMessages"])
	require.NoError(t, second(e.PurgeQueue(ctx, &sqs.PurgeQueueInput{QueueUrl: q})))
	require.Empty(t, e.receive(q))

	e.sendText(q, "m")
	require.NoError(t, second(e.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: q})))
	var missing *types.QueueDoesNotExist
	require.ErrorAs(t, second(e.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: new("a1")})), &missing)
	require.Equal(t, "AWS.SimpleQueueService.NonExistentQueue", missing.ErrorCode())
	tags, err = e.ListQueueTags(ctx, &sqs.ListQueueTagsInput{QueueUrl: e.create("a1", nil)})
	require.NoError(t, err)
	require.Empty(t, tags.Tags)
	require.Contains(t, e.Admin(t, "GET audit", "").Body, `"action":"queue.purge"`)
}

// withDeadLetters gives a queue whose messages have all gone to the queue "dead".
func (e endpoint) withDeadLetters(count int) (source, dead *string) {
	e.t.Helper()
	dead = e.create("dead", nil)
	source = e.create("source", attributes{"RedrivePolicy": redriveTo("dead")})
	for i := range count {
		e.send(sqs.SendMessageInput{QueueUrl: source, MessageBody: new(fmt.Sprint("m", i)), MessageAttributes: typedAttributes})
	}
	e.receive(source)
	e.clock.Advance(time.Minute)
	require.NoError(e.t, e.Tick(e.t.Context()))
	return source, dead
}

func (e endpoint) latestMove() types.ListMessageMoveTasksResultEntry {
	e.t.Helper()
	out, err := e.ListMessageMoveTasks(e.t.Context(), &sqs.ListMessageMoveTasksInput{SourceArn: new(arnPrefix + "dead")})
	require.NoError(e.t, err)
	require.Len(e.t, out.Results, 1)
	return out.Results[0]
}

func TestARedrivePolicyDeadLettersAndAMoveTaskBringsBack(t *testing.T) {
	e := start(t)
	ctx := t.Context()
	source, dead := e.withDeadLetters(3)
	require.JSONEq(t, redriveTo("dead"), e.attributes(source)["RedrivePolicy"])
	sources, err := e.ListDeadLetterSourceQueues(ctx, &sqs.ListDeadLetterSourceQueuesInput{QueueUrl: dead})
	require.NoError(t, err)
	require.Equal(t, []string{*source}, sources.QueueUrls)
	require.Empty(t, e.receive(source))
	letter := e.receive(dead)[0]
	require.Equal(t, arnPrefix+"source", letter.Attributes["DeadLetterQueueSourceArn"])
	require.Equal(t, typedAttributes, letter.MessageAttributes)

	e.clock.Advance(time.Minute)
	require.ErrorContains(t, second(e.StartMessageMoveTask(ctx, &sqs.StartMessageMoveTaskInput{SourceArn: new(arnPrefix + "source")})), "Dead Letter Queue")
	require.NoError(t, second(e.StartMessageMoveTask(ctx, &sqs.StartMessageMoveTaskInput{SourceArn: new(arnPrefix + "dead")})))
	task := e.latestMove()
	require.Equal(t, "COMPLETED", *task.Status)
	require.EqualValues(t, 3, task.ApproximateNumberOfMessagesMoved)
	back := e.receive(source)
	require.Equal(t, []string{"m0", "m1", "m2"}, bodies(back))

	require.NoError(t, second(e.SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{QueueUrl: source, Attributes: attributes{"RedrivePolicy": ""}})))
	require.NotContains(t, e.attributes(source), "RedrivePolicy")
	e.sendText(source, "kept")
	for range 3 {
		e.clock.Advance(time.Minute)
		require.Contains(t, bodies(e.receive(source)), "kept")
	}
	require.ErrorContains(t, second(e.SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{QueueUrl: source, Attributes: attributes{"RedrivePolicy": redriveTo("missing")}})), "does not exist")
}

func TestAnUnfinishedMoveTaskCanBeCancelledOrIsFinishedByTheSchedule(t *testing.T) {
	e := start(t)
	ctx := t.Context()
	e.withDeadLetters(2)
	elsewhere := e.create("elsewhere", nil)
	leaveRunning := func(id string) {
		dead, err := e.Engine.Describe(ctx, catalog.Queue(wire.DefaultProject, "dead"))
		require.NoError(t, err)
		require.NoError(t, move.Tasks{Services: e.Services}.Start(ctx, dead, move.Task{ID: id, Into: "elsewhere"}, 0))
	}
	leaveRunning("first")
	require.ErrorContains(t, second(e.StartMessageMoveTask(ctx, &sqs.StartMessageMoveTaskInput{SourceArn: new(arnPrefix + "dead")})), "already a task running")
	cancel := &sqs.CancelMessageMoveTaskInput{TaskHandle: e.latestMove().TaskHandle}
	require.NoError(t, second(e.CancelMessageMoveTask(ctx, cancel)))
	require.Equal(t, "ResourceNotFoundException", code(t, second(e.CancelMessageMoveTask(ctx, cancel))))
	require.NoError(t, e.Tick(ctx))
	require.Empty(t, e.receive(elsewhere))

	leaveRunning("second")
	require.NoError(t, e.Tick(ctx))
	require.Equal(t, "COMPLETED", *e.latestMove().Status)
	require.Len(t, e.receive(elsewhere), 2)
}

func TestEveryActionChecksTheKeysRoleProjectAndPattern(t *testing.T) {
	e := start(t)
	source, _ := e.withDeadLetters(1)
	on := `"QueueUrl":"` + *source + `"`
	entries := func(fields string) string { return on + `,"Entries":[{"Id":"a",` + fields + `}]` }
	for action, c := range map[string]struct{ roles, parameters string }{
		"SendMessage":                  {"ap", on + `,"MessageBody":"m"`},
		"SendMessageBatch":             {"ap", entries(`"MessageBody":"m"`)},
		"ReceiveMessage":               {"ac", on},
		"DeleteMessage":                {"ac", on + `,"ReceiptHandle":"r"`},
		"DeleteMessageBatch":           {"ac", entries(`"ReceiptHandle":"r"`)},
		"ChangeMessageVisibility":      {"ac", on + `,"ReceiptHandle":"r","VisibilityTimeout":1`},
		"ChangeMessageVisibilityBatch": {"ac", entries(`"ReceiptHandle":"r"`)},
		"GetQueueUrl":                  {"apcv", `"QueueName":"source","QueueOwnerAWSAccountId":"default"`},
		"GetQueueAttributes":           {"apcv", on},
		"ListQueueTags":                {"apcv", on},
		"ListDeadLetterSourceQueues":   {"apcv", on},
		"ListMessageMoveTasks":         {"apcv", `"SourceArn":"` + arnPrefix + `source"`},
		"StartMessageMoveTask":         {"a", `"SourceArn":"` + arnPrefix + `source"`},
		"SetQueueAttributes":           {"a", on},
		"TagQueue":                     {"a", on + `,"Tags":{"a":"b"}`},
		"UntagQueue":                   {"a", on + `,"TagKeys":["a"]`},
		"PurgeQueue":                   {"a", on},
		"DeleteQueue":                  {"a", on},
	} {
		e.create("source", nil)
		body := "{" + c.parameters + "}"
		require.Equal(t, 403, e.as(wire.DefaultProject, wire.RoleAdmin, "other*").post(t, action, body).Status, action)
		for _, role := range []wire.Role{wire.RoleViewer, wire.RoleConsumer, wire.RolePublisher, wire.RoleAdmin} {
			outsider := e.as("away", role, "")
			local := outsider.post(t, action, body)
			require.GreaterOrEqual(t, local.Status, 400, "%s by %s", action, role)
			require.Equal(t, outsider.post(t, action, strings.ReplaceAll(body, "source", "never")).Body, local.Body)
			answer := e.as(wire.DefaultProject, role, "").post(t, action, body)
			require.Equal(t, !strings.Contains(c.roles, string(role[:1])), answer.Status == 403, "%s by %s: %s", action, role, answer.Body)
		}
	}
}

func TestAnotherProjectUsesASharedQueueAndLearnsOfNoOther(t *testing.T) {
	e := start(t)
	source, _ := e.withDeadLetters(0)
	e.Admin(t, "PATCH queues/source", `{"shared":true}`)
	outsider := e.as("away", wire.RoleAdmin, "")
	outsider.sendText(source, "m")
	require.Len(t, outsider.receive(source), 1)
	require.NotContains(t, outsider.attributes(source), "RedrivePolicy")
	require.JSONEq(t, "{}", outsider.post(t, "ListQueues", "").Body)
	require.Equal(t, "AccessDenied", code(t, second(outsider.PurgeQueue(t.Context(), &sqs.PurgeQueueInput{QueueUrl: source}))))
}
