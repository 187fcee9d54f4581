package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"sync"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

type order struct {
	Country string `json:"country"`
	Total   int    `json:"total"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newQueue stands for a deployment. A program gives client.New its own URL and key.
func newQueue(settings client.Patch) (queue client.Queue, stop func()) {
	key := auth.NewSecret()
	local := httptest.NewServer(must(server.New(server.Options{Table: memory.New(), AdminKey: key})))
	queue = must(client.New(client.Config{URL: local.URL, Key: key})).Queue("orders")
	must(queue.Put(context.Background(), settings))
	return queue, local.Close
}

func Example() {
	ctx := context.Background()
	orders, stop := newQueue(client.Patch{"capacity": 1})
	defer stop()

	message := must(client.Encode(order{"SE", 25}))
	must(orders.Publish(ctx, message))
	_, err := orders.Publish(ctx, message)
	fmt.Println("full:", errors.Is(err, problem.QueueFull))

	leased := must(orders.Lease(ctx, wire.LeaseRequest{Max: 10})).Messages
	fmt.Println(string(leased[0].Body))
	fmt.Println(must(orders.Ack(ctx, wire.AckRequest{Receipts: client.Receipts(leased)})))
	// Output:
	// full: true
	// {"country":"SE","total":25}
	// [ok]
}

func ExampleQueue_Work() {
	ctx := context.Background()
	orders, stop := newQueue(nil)
	defer stop()
	must(orders.Publish(ctx, must(client.Encode(order{"SE", 25})), must(client.Encode("not an order"))))

	err := orders.Work(ctx, func(_ context.Context, message wire.Message) error {
		var o order
		if err := json.Unmarshal(message.Body, &o); err != nil {
			return client.Reject(err) // No retry can help.
		}
		fmt.Println("charging", o.Total)
		return nil
	}, client.WorkerOptions{Limit: 2})

	status := must(orders.Status(ctx))
	fmt.Println(status.Consumed, "done,", status.Dead, "dead, error:", err)
	// Output:
	// charging 25
	// 1 done, 1 dead, error: <nil>
}

func ExamplePublisher() {
	ctx := context.Background()
	orders, stop := newQueue(nil)
	defer stop()

	publisher := orders.Publisher(client.PublisherOptions{})
	var requests sync.WaitGroup
	for total := range 100 {
		requests.Go(func() { must(publisher.Publish(ctx, must(client.Encode(order{"SE", total})))) })
	}
	requests.Wait()
	fmt.Println(must(orders.Status(ctx)).Waiting)
	// Output: 100
}

func ExampleQueue_View() {
	ctx := context.Background()
	orders, stop := newQueue(nil)
	defer stop()
	for _, o := range []order{{"SE", 25}, {"JP", 7}, {"SE", 5}} {
		must(orders.Publish(ctx, must(client.Encode(o))))
	}

	view := wire.View{GroupBy: []string{"body.country"}, Sum: []string{"body.total"}}
	for _, group := range must(orders.View(ctx, wire.ViewRequest{View: view})) {
		fmt.Println(group.Key[0], group.Count, group.Sum[0])
	}
	// Output:
	// "SE" 2 30
	// "JP" 1 7
}
