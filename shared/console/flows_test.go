package console_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const markup = `<img src=x onerror=alert(1)><script>alert(1)</script>`

func TestFlowsInChromiumBehindAStage(t *testing.T) {
	s := start(t)
	b := newBrowser(t, behindRESTAPI(t, s))
	for _, flow := range []struct {
		name string
		run  func(*testing.T, *browser, site)
	}{
		{"sign in", signIn}, {"create and edit", createAndEdit}, {"publish and browse", publishAndBrowse}, {"history", history},
		{"search and clear", searchAndClear}, {"redrive a group", redriveAGroup}, {"subscribe", subscribe},
		{"rules and keys", rulesAndKeys}, {"phone", phone}, {"delete and sign out", deleteAndSignOut},
	} {
		if !t.Run(flow.name, func(t *testing.T) { flow.run(t, b.in(t), s) }) {
			return // Each flow builds on those before it.
		}
	}
}

func signIn(_ *testing.T, b *browser, s site) {
	b.open("")
	b.sees("h1", "Sign in")
	b.await(`document.activeElement.id === "key"`)
	b.do(chromedp.KeyEvent("wrong\r"))
	b.sees("#key-note", "wrong or was revoked")
	b.open("/console/signin#key=" + s.AdminKey)
	b.sees("main", "No queues yet")
	b.await(`location.pathname === "/prod/console/" && !location.hash && !document.cookie`)
}

func createAndEdit(t *testing.T, b *browser, s site) {
	b.follow("#new-queue")
	b.fill("name", "orders", "team", markup[:20], "monitor.intervalSeconds", "2", "monitor.backlog.warn", "2", "monitor.backlog.alert", "50")
	b.click(`[name="monitor.trackHistory"]`)
	b.follow("#save")
	b.sees(`[id="monitor.intervalSeconds-note"].error`, "5")
	b.fill("monitor.intervalSeconds", "60")
	b.follow("#save")
	b.sees(".banner.ok", "Created queue orders")

	b.follow(`.tabs [href*=settings]`)
	_, err := s.api.Queue("orders").Edit(t.Context(), client.Patch{"leaseSeconds": 33})
	require.NoError(t, err)
	b.fill("team", "checkout", "priority", "body.")
	b.follow("#save")
	b.sees("details[open] #priority-note.error", "column")
	b.fill("priority", "")
	b.follow("#save")
	b.follow("#pause")
	b.sees("h1", "Paused")

	saved, err := s.api.Queue("orders").Get(t.Context())
	require.NoError(t, err)
	require.Equal(t, "checkout", saved.Team)
	require.Equal(t, 33, saved.LeaseSeconds, "the form undid someone else's edit")
	require.False(t, saved.Active)
	require.Equal(t, &wire.Monitor{IntervalSeconds: 60, Backlog: &wire.Threshold{Warn: 2, Alert: 50}, TrackHistory: true}, saved.Monitor)
	b.follow("#pause")
}

func publishAndBrowse(_ *testing.T, b *browser, _ site) {
	b.follow(`.tabs [href*=publish]`)
	b.fill("body", "not JSON")
	b.follow("#save")
	b.sees("#body-note.error", "Must be JSON")
	for _, body := range []string{`{"n": 9007199254740993, "text": "` + markup + `"}`, `{"n": 2}`} {
		b.fill("body", body, "attributes", `{"note": "`+markup+`"}`)
		b.follow("#save")
		b.sees(".banner.ok", "Published message")
	}
	b.follow(`.tabs [href*=messages]`)
	b.do(chromedp.SendKeys(chromedp.CSS("#filter"), "body.n >\r"))
	b.sees("#filter-note.error", "column 9")
	b.fill("filter", "body.n > 2")
	b.follow("#apply")
	b.click(".message summary")
	b.sees(".message pre", `"n": 9007199254740993`)
	b.sees(".message pre", markup)
	b.sees(".message .facts", markup)
	b.await(`document.querySelectorAll(".message").length === 1 && !document.querySelector("main img, main script")`)
}

func history(t *testing.T, b *browser, s site) {
	for range 3 {
		s.now.Advance(time.Minute)
		require.NoError(t, s.Tick(t.Context()))
	}
	b.follow(`.tabs [href*=destination]`)
	b.sees(".verdict", "the warning threshold is 2")
	b.follow("#days-30")
	b.await(`document.querySelector("#chart canvas") && JSON.parse(chart.dataset.plot).values.join() === "2,2,2" && JSON.parse(chart.dataset.plot).alert === 50`)
	s.publish(t, "orders", `3`)
	b.refresh()
	b.sees("#waiting", "3")
	b.follow("#samples")
	b.await(`document.querySelectorAll("tbody tr").length === 3`)
	b.follow(`.side [href*=alerts]`)
	b.sees("tbody", "The backlog is 2 messages")
	b.fill("level", "alert")
	b.follow("#apply")
	b.sees("main", "No alert matches")
}

func searchAndClear(t *testing.T, b *browser, s site) {
	for i := range 30 {
		s.Admin(t, fmt.Sprintf("PUT queues/filler-%02d", i), "")
	}
	s.Admin(t, "PUT queues/events", `{"children":2}`)
	s.publish(t, "events02", `1`, `2`)
	s.publish(t, "filler-00", `1`)
	b.open("/console/")
	b.sees("tbody", "orders")
	b.await(`document.querySelectorAll("tbody").length === 25 && !document.querySelector(".child").checkVisibility()`)
	b.click(".fold")
	b.click(`[value=orders]`)
	b.click(`[value=events]`)
	b.refresh()
	b.await(`document.querySelector(".child").checkVisibility() && document.activeElement.value === "events"`)
	b.follow("#clear")
	b.sees("#confirm", "Clear 5 messages")
	b.sees("tbody", "events and its 2 children\t2")
	b.follow("#confirm")
	b.sees("tbody", "Clearing in progress")
	for range 3 {
		s.now.Advance(4 * time.Minute)
		require.NoError(t, s.Tick(t.Context()))
	}
	b.refresh()
	b.sees("table", "Cleared 3")
	b.sees("table", "Cleared 2")
	require.EqualValues(t, 1, s.pending(t, "filler-00"))

	b.follow("#everything")
	b.follow("#next")
	b.sees("table", "filler-29")
	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "CHECKOUT"))
	b.sees(".summary", "1 in all")
	b.refresh()
	b.sees("tbody", "orders")
}

func redriveAGroup(t *testing.T, b *browser, s site) {
	s.publish(t, "orders", `{"tenant":"a \"b\"\n"}`, `{"tenant":"a \"b\"\n"}`, `{"tenant":"a \"b\"\n"}`, `{}`, `7`, `{"tenant":"c"}`)
	leased, err := s.api.Queue("orders").Lease(t.Context(), wire.LeaseRequest{Max: 6})
	require.NoError(t, err)
	_, err = s.api.Queue("orders").Ack(t.Context(), wire.AckRequest{Receipts: client.Receipts(leased.Messages), Outcome: wire.OutcomeExpire, Reason: markup})
	require.NoError(t, err)

	b.open("/console/dead?queue=orders")
	b.sees("tbody", "forced_expire\t6")
	b.fill("by", "body.tenant", "then", "dead.detail")
	b.follow("#apply")
	b.sees("tbody", markup)
	for _, count := range []string{"3", "2"} {
		b.follow("tbody tr:first-child .redrive")
		b.sees("#confirm", "Redrive "+count+" messages")
		b.follow("#confirm")
		b.sees(".banner.ok", "Redrove "+count+" messages")
	}
	require.EqualValues(t, 5, s.pending(t, "orders"))
	require.EqualValues(t, 1, s.pending(t, "orders.dead"))
}

func subscribe(t *testing.T, b *browser, s site) {
	b.open("/console/create?kind=topic")
	b.fill("name", "news")
	b.follow("#save")
	b.follow(`.tabs [href*=subscribers]`)
	b.fill("queue", "filler-01", "filter", "has(body.hello)")
	b.follow("#save")
	b.follow(`.tabs [href*=publish]`)
	b.follow("#save")
	b.sees(".banner.ok", "Published to 1 subscriber.")
	require.EqualValues(t, 1, s.pending(t, "filler-01"))
	b.follow(`.tabs [href*=subscribers]`)
	b.follow(`[href*=unsubscribe]`)
	b.follow("#confirm")
	b.sees("main", "No subscribers")
}

func rulesAndKeys(t *testing.T, b *browser, s site) {
	b.follow(`.side [href*=rules]`)
	b.follow("#new-rule")
	b.fill("name", "pager", "webhook", "nonsense")
	b.follow("#save")
	b.sees("#webhook-note.error", "URL")
	b.fill("webhook", s.URL+"/hook")
	b.click(`[name="levels.ok"]`)
	b.follow("#save")
	b.sees(".secret", "whsec_")
	b.follow(`tbody [href*="/rule?"]`)
	b.fill("team", "checkout")
	b.follow("#save")
	rule, err := s.api.NotificationRule(t.Context(), "pager")
	require.NoError(t, err)
	require.Equal(t, wire.NotificationSettings{Team: "checkout", Levels: []wire.Level{wire.LevelAlert, wire.LevelWarning}, Webhook: s.URL + "/hook"}, rule.NotificationSettings)
	b.follow(`[href*=unrule]`)
	b.follow("#confirm")
	b.sees("main", "Nobody is notified yet")

	b.follow(`.side [href*=keys]`)
	b.fill("name", "billing", "role", "consumer")
	b.follow("#save")
	b.sees(".secret", "Token")
	b.follow(`[href*=revoke]`)
	b.follow("#confirm")
	b.follow(`.side [href*=audit]`)
	b.sees("tbody tr", "key.revoke")
}

func phone(_ *testing.T, b *browser, _ site) {
	b.do(chromedp.EmulateViewport(375, 700))
	defer b.do(chromedp.EmulateViewport(1280, 900))
	for _, page := range []string{"", "destination?queue=orders", "messages?queue=orders", "dead?queue=orders", "settings?queue=orders", "clear?queue=orders", "alerts"} {
		b.open("/console/" + page)
		b.await(`document.documentElement.scrollWidth <= 375`)
		b.await(`[...document.querySelectorAll("input:not([type=hidden]), select")].every((field) => field.labels.length || field.ariaLabel)`)
	}
}

func deleteAndSignOut(t *testing.T, b *browser, s site) {
	b.open("/console/messages?queue=orders")
	b.click(".message summary")
	b.follow(`[href*=discard]`)
	b.follow("#confirm")
	b.follow(`.tabs [href*=settings]`)
	b.follow("#delete")
	b.sees("tbody", "orders\t4")
	b.follow("#confirm")
	b.sees(".banner.ok", "Deleted queue orders")
	_, err := s.api.Queue("orders").Get(t.Context())
	require.True(t, client.Missing(err))

	b.follow(".who button")
	b.open("/console/keys")
	b.sees("h1", "Sign in")
}
