package sqsapi_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

var record = `{"id":1,"lines":[` + strings.Repeat(`{"sku":"A-1000","quantity":2},`, 33) + `null]}`

// BenchmarkCycle sends, receives and deletes 1 KB records through each API's own
// Go client. The two take turns, so that other load on the machine slows both alike.
func BenchmarkCycle(b *testing.B) {
	for _, store := range []struct {
		name  string
		fresh func(testing.TB) table.Table
	}{{"embedded", tabletest.Bolt}, {"dynalite", tabletest.Dynamo}} {
		for _, size := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/batch=%d", store.name, size), func(b *testing.B) {
				e := startWith(b, server.Options{Table: store.fresh(b)})
				cycles := [2]func() error{nativeCycle(e, size), sqsCycle(e, size)}
				var spent [2]time.Duration
				for b.Loop() {
					for i, cycle := range cycles {
						started := time.Now()
						require.NoError(b, cycle())
						spent[i] += time.Since(started)
					}
				}
				b.ReportMetric(float64(b.N*size)/spent[0].Seconds(), "native-messages/s")
				b.ReportMetric(float64(b.N*size)/spent[1].Seconds(), "sqs-messages/s")
				b.ReportMetric(100*spent[0].Seconds()/spent[1].Seconds(), "%-of-native")
			})
		}
	}
}

func nativeCycle(e endpoint, size int) func() error {
	e.create("native", nil)
	ctx, q := e.t.Context(), e.native("native")
	messages := slices.Repeat([]wire.Outgoing{{Body: wire.JSON(record)}}, size)
	return func() error {
		if _, err := q.Publish(ctx, messages...); err != nil {
			return err
		}
		leased, err := q.Lease(ctx, wire.LeaseRequest{Max: size})
		if err != nil {
			return err
		}
		return second(q.Ack(ctx, wire.AckRequest{Receipts: client.Receipts(leased.Messages)}))
	}
}

func sqsCycle(e endpoint, size int) func() error {
	ctx, q := e.t.Context(), e.create("q", nil)
	send := &sqs.SendMessageBatchInput{QueueUrl: q}
	for i := range size {
		send.Entries = append(send.Entries, types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: &record})
	}
	return func() error {
		if _, err := e.SendMessageBatch(ctx, send); err != nil {
			return err
		}
		received, err := e.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: q, MaxNumberOfMessages: int32(size)})
		if err != nil {
			return err
		}
		remove := &sqs.DeleteMessageBatchInput{QueueUrl: q}
		for i, message := range received.Messages {
			remove.Entries = append(remove.Entries, types.DeleteMessageBatchRequestEntry{Id: send.Entries[i].Id, ReceiptHandle: message.ReceiptHandle})
		}
		return second(e.DeleteMessageBatch(ctx, remove))
	}
}
