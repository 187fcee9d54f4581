package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

type site struct {
	*servertest.Server
	now *clock.Fake
	api *client.Client
}

func start(t testing.TB) site {
	now := clock.NewFake(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
	s := servertest.Start(t, server.Options{Clock: now})
	api, err := client.New(client.Config{URL: s.URL, Key: s.AdminKey})
	require.NoError(t, err)
	return site{s, now, api}
}

func (s site) publish(t testing.TB, queue string, bodies ...string) {
	s.Admin(t, "POST queues/"+queue+"/messages", `{"messages":[{"body":`+strings.Join(bodies, `},{"body":`)+`}]}`)
}

func (s site) pending(t *testing.T, queue string) int64 {
	status, err := s.api.Queue(queue).Status(t.Context())
	require.NoError(t, err)
	return status.Pending
}

// request takes a line such as "POST clear?queue=q", and headers as name and value.
func (s site) request(line, form string, headers ...string) *httptest.ResponseRecorder {
	method, page, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, "/console/"+page, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, r)
	return answer
}

// session returns the value of a Cookie header.
func (s site) session(t testing.TB, key string) string {
	cookie, _, _ := strings.Cut(s.request("POST signin", "key="+key).Header().Get("Set-Cookie"), ";")
	require.NotEmpty(t, cookie)
	return cookie
}

func TestTheCookieIsNoKeyAndEnds(t *testing.T) {
	s := start(t)
	set := s.request("POST signin", "key="+s.AdminKey, "X-Forwarded-Proto", "https").Header().Get("Set-Cookie")
	require.Contains(t, set, "; HttpOnly; Secure; SameSite=Lax")
	require.NotContains(t, set, s.AdminKey)

	cookie := s.session(t, s.AdminKey)
	require.Equal(t, http.StatusOK, s.request("GET alerts", "", "Cookie", cookie).Code)
	require.Equal(t, "signin?next=alerts", s.request("GET alerts", "", "Cookie", cookie+"AA").Header().Get("Location"))
	s.now.Advance(12 * time.Hour)
	require.Equal(t, "signin", s.request("GET ", "", "Cookie", cookie, "HX-Request", "true").Header().Get("HX-Redirect"))
}

func TestRevokingAKeyEndsItsSession(t *testing.T) {
	s := start(t)
	key := s.NewKey(t, "default", wire.KeyRequest{Role: wire.RoleViewer})
	cookie := s.session(t, key.Token)
	s.Admin(t, "DELETE keys/"+key.ID, "")
	require.Equal(t, "signin", s.request("GET ", "", "Cookie", cookie).Header().Get("Location"))
}

func TestSigningInLeadsOnlyToTheConsole(t *testing.T) {
	s := start(t)
	for next, want := range map[string]string{"alerts?level=ok": "./alerts?level=ok", "//elsewhere.example": "./", "https://elsewhere.example": "./", "../v1": "./"} {
		require.Equal(t, want, s.request("POST signin?next="+url.QueryEscape(next), "key="+s.AdminKey).Header().Get("Location"))
	}
}

func TestAnotherSiteCannotPostOrFrame(t *testing.T) {
	s := start(t)
	s.Admin(t, "PUT queues/q", "")
	s.publish(t, "q", "1")
	cookie := s.session(t, s.AdminKey)
	for header, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://elsewhere.example"} {
		require.Equal(t, http.StatusForbidden, s.request("POST clear?queue=q", "", "Cookie", cookie, header, value).Code)
		require.Equal(t, http.StatusForbidden, s.request("POST signin", "key="+s.AdminKey, header, value).Code)
	}
	policy := s.request("GET clear?queue=q", "", "Cookie", cookie).Header().Get("Content-Security-Policy")
	require.Contains(t, policy, "frame-ancestors 'none'")
	require.NotContains(t, policy, "unsafe")
	require.EqualValues(t, 1, s.pending(t, "q"))

	require.Equal(t, http.StatusSeeOther, s.request("POST clear?queue=q", "", "Cookie", cookie, "Sec-Fetch-Site", "same-origin").Code)
	require.Zero(t, s.pending(t, "q"))
}

func TestRolesApply(t *testing.T) {
	s := start(t)
	s.Admin(t, "PUT queues/q", `{"shared":true}`)
	s.Admin(t, "PUT queues/private", "")
	s.publish(t, "q", "1")
	viewer := s.session(t, s.NewKey(t, "default", wire.KeyRequest{Role: wire.RoleViewer}).Token)
	publisher := s.session(t, s.NewKey(t, "default", wire.KeyRequest{Role: wire.RolePublisher}).Token)
	outsider := s.session(t, s.NewKey(t, "away", wire.KeyRequest{Role: wire.RoleAdmin}).Token)
	for _, c := range []struct {
		cookie, line string
		status       int
	}{
		{viewer, "GET messages?queue=q", 200}, {viewer, "POST clear?queue=q", 403}, {viewer, "POST delete?queue=q", 403},
		{viewer, "POST pause?queue=q", 403}, {viewer, "POST publish?queue=q", 403}, {viewer, "GET keys", 403}, {viewer, "GET audit", 403},
		{publisher, "GET messages?queue=q", 403}, {publisher, "GET dead?queue=q", 403}, {publisher, "GET destination?queue=q", 200},
		{outsider, "GET destination?queue=q&project=default", 200}, {outsider, "GET destination?queue=private&project=default", 404},
		{outsider, "POST clear?queue=q&project=default", 403}, {outsider, "GET ?project=default", 403},
	} {
		require.Equal(t, c.status, s.request(c.line, "body=1", "Cookie", c.cookie).Code, c.line)
	}
	require.EqualValues(t, 1, s.pending(t, "q"))
	require.NotContains(t, s.request("GET ", "", "Cookie", viewer).Body.String(), "Clear")
	shared := s.request("GET shared", "", "Cookie", outsider).Body.String()
	require.Contains(t, shared, "project=default&amp;queue=q")
	require.NotContains(t, shared, "private")
	require.Contains(t, s.request("GET projects", "", "Cookie", s.session(t, s.AdminKey)).Body.String(), "?project=away")
}

func TestFormsEditOnlyWhatTheyShould(t *testing.T) {
	s := start(t)
	s.Admin(t, "PUT queues/q", `{"team":"a","monitor":{"intervalSeconds":60},"onExpire":{"time_limit":{"discard":true}}}`)
	cookie := s.session(t, s.AdminKey)
	require.Contains(t, s.request("POST create", "name=q&team=b", "Cookie", cookie).Body.String(), "This name is taken")
	require.Contains(t, s.request("POST settings?queue=q", "capacity=many", "Cookie", cookie).Body.String(), "Must be a whole number")

	edit := url.Values{"was.monitor.intervalSeconds": {"60"}, "was.onExpire": {`{"time_limit":{"discard":true}}`}, "onExpire": {`{"max_cancels":{"alert":true}}`}}
	require.Equal(t, http.StatusSeeOther, s.request("POST settings?queue=q", edit.Encode(), "Cookie", cookie).Code)
	saved, err := s.api.Queue("q").Get(t.Context())
	require.NoError(t, err)
	require.Equal(t, "a", saved.Team)
	require.Nil(t, saved.Monitor)
	require.Equal(t, map[wire.Reason]wire.Expiry{wire.MaxCancels: {Alert: true}}, saved.OnExpire)
}

func TestABaseShowsTheFiguresAndTheAlertOfItsChildren(t *testing.T) {
	s := start(t)
	s.Admin(t, "PUT queues/q", `{"children":2,"shared":true,"monitor":{"intervalSeconds":60,"backlog":{"alert":2}}}`)
	s.publish(t, "q", "1")
	s.publish(t, "q02", "2", "3")
	require.NoError(t, s.Tick(t.Context()))
	page := s.request("GET destination?queue=q", "", "Cookie", s.session(t, s.AdminKey)).Body.String()
	require.Contains(t, page, `<dd id="waiting">3</dd>`)
	require.Contains(t, page, "q02: The backlog is 2 messages")

	outsider := s.session(t, s.NewKey(t, "away", wire.KeyRequest{Role: wire.RoleViewer}).Token)
	page = s.request("GET destination?queue=q&project=default", "", "Cookie", outsider).Body.String()
	require.Contains(t, page, `<dd id="waiting">1</dd>`)
	require.Contains(t, page, "of the base alone")
}

func TestDeletingAQueueShowsTheDeadLettersThatGoWithIt(t *testing.T) {
	s := start(t)
	s.Admin(t, "PUT queues/q", "{}")
	s.publish(t, "q", "1", "2", "3")
	q := s.api.Queue("q")
	leased, err := q.Lease(t.Context(), wire.LeaseRequest{Max: 3})
	require.NoError(t, err)
	_, err = q.Ack(t.Context(), wire.AckRequest{Receipts: client.Receipts(leased.Messages), Outcome: wire.OutcomeExpire})
	require.NoError(t, err)
	page := s.request("GET delete?queue=q", "", "Cookie", s.session(t, s.AdminKey)).Body.String()
	require.Regexp(t, `q\.dead</th>\s*<td class="n">3<`, page)
}

func TestSamplesDownloadAsCSV(t *testing.T) {
	s := start(t)
	s.Admin(t, "PUT topics/t", `{"monitor":{"intervalSeconds":60,"trackHistory":true}}`)
	require.NoError(t, s.Tick(t.Context()))
	answer := s.request("GET export?topic=t", "", "Cookie", s.session(t, s.AdminKey))
	require.Equal(t, "attachment; filename=t.csv", answer.Header().Get("Content-Disposition"))
	require.Contains(t, answer.Body.String(), "\n2026-03-01T00:00:00Z,ok,false,0,")
}

func BenchmarkHomeWith1000Queues(b *testing.B) {
	s := start(b)
	for i := range 1000 {
		s.Admin(b, fmt.Sprintf("PUT queues/q%04d", i), `{"monitor":{"intervalSeconds":60,"backlog":{"warn":1}}}`)
		s.publish(b, fmt.Sprintf("q%04d", i), "1")
	}
	require.NoError(b, s.Tick(b.Context()))
	for _, mode := range [][2]string{{"load", ""}, {"refresh", "true"}} {
		b.Run(mode[0], func(b *testing.B) {
			ctx, meter := table.WithMeter(b.Context())
			r := httptest.NewRequestWithContext(ctx, http.MethodGet, "/console/", nil)
			r.Header.Set("Cookie", s.session(b, s.AdminKey))
			r.Header.Set("HX-Request", mode[1])
			for b.Loop() {
				answer := httptest.NewRecorder()
				s.ServeHTTP(answer, r)
				require.Equal(b, http.StatusOK, answer.Code)
			}
			b.ReportMetric(float64(meter.Usage().Calls)/float64(b.N), "calls/op")
			b.ReportMetric(meter.Usage().ReadUnits/float64(b.N), "RU/op")
		})
	}
}
