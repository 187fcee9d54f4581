package figures_test

import (
	"net/url"
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

type viaHTTP struct{ *scene }

func get[Answer any](v viaHTTP, path string) Answer {
	return servertest.Decode[Answer](v.t, v.Admin(v.t, "GET "+path, ""))
}

func post[Answer any](v viaHTTP, path string, request any) Answer {
	return servertest.Decode[Answer](v.t, v.Admin(v.t, "POST "+path, string(must(wire.Marshal(request))(v.t))))
}

// follow calls step with each cursor that it returns.
func follow(step func(cursor string) string) {
	for cursor := step(""); cursor != ""; {
		cursor = step(cursor)
	}
}

func countItems[Item any](v viaHTTP, path string) (count int) {
	follow(func(cursor string) string {
		page := get[wire.List[Item]](v, path+"&limit=1000&cursor="+url.QueryEscape(cursor))
		count += len(page.Items)
		return page.Cursor
	})
	return count
}

func (v viaHTTP) publish(to catalog.Ref, messages []wire.Outgoing, perRequest int) {
	for some := range slices.Chunk(messages, perRequest) {
		post[wire.PublishResult](v, string(to.Kind)+"s/"+to.Name+"/messages", wire.PublishRequest{Messages: some})
	}
}

func (v viaHTTP) lease(request wire.LeaseRequest) wire.LeaseResult {
	leased := post[wire.LeaseResult](v, "queues/q/leases", request)
	post[wire.AckResult](v, "queues/q/acks", wire.AckRequest{Receipts: client.Receipts(leased.Messages)})
	return leased
}

func (v viaHTTP) take(most int) []wire.Message { return v.lease(wire.LeaseRequest{Max: most}).Messages }

func (v viaHTTP) browse(filter string) int {
	return countItems[wire.Message](v, "queues/q/messages?filter="+url.QueryEscape(filter))
}

func (v viaHTTP) viewDead(by, then string) (count int) {
	follow(func(cursor string) string {
		result := post[wire.ViewResult](v, "queues/q.dead/view", wire.ViewRequest{View: wire.View{GroupBy: []string{by, then}}, Cursor: cursor})
		count += total(result.Groups)
		return result.Cursor
	})
	return count
}

func (v viaHTTP) redrive() {
	follow(func(cursor string) string {
		return post[wire.RedriveResult](v, "queues/q.dead/redrive", wire.RedriveRequest{Cursor: cursor}).Cursor
	})
}

func (v viaHTTP) replay() {
	follow(func(cursor string) string {
		return post[wire.ReplayResult](v, "queues/q/replay", wire.ReplayRequest{Into: q.Name, Cursor: cursor}).Cursor
	})
}

func (v viaHTTP) pending() int { return int(get[wire.Status](v, "queues/q/status").Pending) }

func (v viaHTTP) purge(queues []string) {
	for _, name := range queues {
		v.Admin(v.t, "POST queues/"+name+"/purge", "")
	}
}

func (v viaHTTP) peakOf30Days() int { return peak(get[wire.History](v, "queues/q/history?days=30")) }

func (v viaHTTP) csvOf30Days() (rows string) {
	follow(func(cursor string) string {
		answer := v.Admin(v.t, "GET queues/q/samples.csv?days=30&cursor="+url.QueryEscape(cursor), "")
		rows += answer.Body
		return answer.Header.Get(wire.HeaderCursor)
	})
	return rows
}

func (v viaHTTP) alerts() int { return countItems[wire.Alert](v, "alerts?") }

func (v viaHTTP) destinations() int { return get[wire.Overview](v, "overview").Total }

func total(groups []wire.Group) (count int) {
	for _, group := range groups {
		count += int(group.Count)
	}
	return count
}

func peak(past wire.History) (most int) {
	for _, sample := range past.Items {
		most = max(most, int(sample.Pending))
	}
	return most
}
