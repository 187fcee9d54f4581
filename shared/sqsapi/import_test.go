package sqsapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/sqsapi/drain"
	"github.com/sluice/sluice/shared/table/tabletest"
)

func (e endpoint) native(name string) client.Queue {
	e.t.Helper()
	c, err := client.New(client.Config{URL: e.URL, Key: e.key.Token, RetryFor: -1})
	require.NoError(e.t, err)
	return c.Queue(name)
}

// startSource gives an endpoint with no long polls, and puts its key in the environment.
func startSource(t *testing.T) endpoint {
	t.Helper()
	from := startWith(t, server.Options{})
	from.Engine.Drain()
	for _, variable := range append(tabletest.AWSEnvironment(from.URL), "AWS_ACCESS_KEY_ID="+from.key.ID, "AWS_SECRET_ACCESS_KEY="+from.key.Secret) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return from
}

func (e endpoint) importFrom(queue *string, name string) (drain.Report, error) {
	e.t.Helper()
	source, err := drain.Open(e.t.Context(), *queue)
	require.NoError(e.t, err)
	return source.Into(e.t.Context(), e.native(name), drain.Options{})
}

func TestAnImportKeepsBodiesExactly(t *testing.T) {
	from, to := startSource(t), start(t)
	old, fresh := from.create("old", nil), to.create("new", nil)
	want := []string{"{\"a\":1}\n", " [ 1 ]\r\n", "\t7", "null", ` "q" `, " "}
	for _, body := range want {
		from.sendText(old, body)
	}
	require.NoError(t, second(to.importFrom(old, "new")))
	require.Contains(t, to.Admin(t, "GET queues/new/messages", "").Body, `"body":{"a":1}`)
	got := to.receive(fresh)
	require.Equal(t, want, bodies(got))
	require.Empty(t, got[0].MessageAttributes)
}

func TestAnImportGoesRoundAMessageThatIsTooLarge(t *testing.T) {
	from, to := startSource(t), start(t)
	old, fresh := from.fifo("old", attributes{"ContentBasedDeduplication": "true"}), to.fifo("new", attributes{})
	send := func(group, body string) string {
		return *from.send(sqs.SendMessageInput{QueueUrl: old, MessageGroupId: &group, MessageBody: &body}).MessageId
	}
	send("a", "before")
	large := send("a", "["+strings.Repeat(" ", 1<<20-5)+"]\n")
	send("a", "behind")
	send("b", "beside")
	report, err := to.importFrom(old, "new.fifo")
	require.ErrorContains(t, err, large)
	require.EqualValues(t, 2, report.Moved)
	require.ElementsMatch(t, []string{"before", "beside"}, bodies(to.receive(fresh)))
	require.Equal(t, "2", from.attributes(old)["ApproximateNumberOfMessagesNotVisible"])
}

func TestAnImportKeepsOrderAndTypesAndDeletesOnlyWhatIsStored(t *testing.T) {
	from, to := startSource(t), start(t)
	old, fresh := from.fifo("old", attributes{"ContentBasedDeduplication": "true"}), to.fifo("new", attributes{})
	var want []string
	for i := range 25 {
		want = append(want, fmt.Sprint("message ", i))
		from.send(sqs.SendMessageInput{QueueUrl: old, MessageGroupId: new("g"), MessageBody: &want[i], MessageAttributes: typedAttributes})
	}
	source, err := drain.Open(t.Context(), *old)
	require.NoError(t, err)

	_, err = source.Into(t.Context(), to.native("missing"), drain.Options{})
	require.ErrorIs(t, err, problem.QueueNotFound)
	to.create("plain", nil)
	_, err = source.Into(t.Context(), to.native("plain"), drain.Options{})
	require.ErrorContains(t, err, "would not keep its order")
	to.Admin(t, "PATCH queues/new.fifo", `{"capacity":15}`)
	report, err := source.Into(t.Context(), to.native("new.fifo"), drain.Options{Workers: 3})
	require.ErrorIs(t, err, problem.QueueFull)
	require.EqualValues(t, 10, report.Moved)
	require.Equal(t, "15", from.attributes(old)["ApproximateNumberOfMessages"])

	to.Admin(t, "PATCH queues/new.fifo", `{"capacity":null}`)
	report, err = source.Into(t.Context(), to.native("new.fifo"), drain.Options{Workers: 3})
	require.NoError(t, err)
	require.Equal(t, drain.Report{Moved: 15}, report)
	require.Empty(t, from.receive(old))

	var got []string
	for batch := to.receive(fresh); len(batch) > 0; batch = to.receive(fresh) {
		for _, message := range batch {
			require.Equal(t, typedAttributes, message.MessageAttributes)
			require.NoError(t, to.remove(fresh, message))
		}
		got = append(got, bodies(batch)...)
	}
	require.Equal(t, want, got)
}
