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

func TestAnImportKeepsOrderAndTypesAndDeletesOnlyWhatIsStored(t *testing.T) {
	from, to := startWith(t, server.Options{}), start(t)
	from.Engine.Drain()
	for _, variable := range append(tabletest.AWSEnvironment(from.URL), "AWS_ACCESS_KEY_ID="+from.key.ID, "AWS_SECRET_ACCESS_KEY="+from.key.Secret) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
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
