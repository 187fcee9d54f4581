package api_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/wire"
)

func TestBadInputGetsAStableCodeAndChangesNothing(t *testing.T) {
	s := start(t, server.Options{})
	s.Admin(t, "PUT queues/other", "")
	s.Admin(t, "POST queues/q/messages", oneMessage)
	s.Admin(t, "POST queues/other/messages", oneMessage)
	own, foreign := lease(t, s, "q", "")[0].Receipt, lease(t, s, "other", "")[0].Receipt
	before := s.Contents(t)
	for _, c := range []struct {
		line, body string
		code       problem.Code
		names      string
	}{
		{"POST queues/q/messages", `{"messages":[{"body":1}`, problem.InvalidRequest, "not valid JSON"},
		{"POST queues/q/messages", oneMessage + "x", problem.InvalidRequest, "not valid JSON"},
		{"POST queues/q/messages", "{\"messages\":[{\"body\":\"\xff\"}]}", problem.InvalidRequest, "UTF-8"},
		{"POST queues/q/messages", `[]`, problem.InvalidRequest, "object"},
		{"POST queues/q/messages", "", problem.InvalidRequest, "messages"},
		{"POST queues/q/messages", `{"messages":[{"body":1},{"body":2,"prio":1}]}`, problem.InvalidRequest, "messages[1].prio"},
		{"POST queues/q/messages", `{"messages":[{"body":1},{"body":2,"priority":"1"}]}`, problem.InvalidRequest, "messages[1].priority"},
		{"POST queues/q/messages", `{"messages":[{"body":1},{}]}`, problem.InvalidRequest, "messages[1]"},
		{"POST queues/missing/messages", oneMessage, problem.QueueNotFound, "missing"},
		{"POST topics/q/messages", oneMessage, problem.TopicNotFound, "q"},
		{"POST queues/q/leases", `{"max":-1}`, problem.InvalidRequest, "max"},
		{"POST queues/q/leases", `{"filter":"body.a =="}`, problem.InvalidExpression, "filter"},
		{"POST queues/q/acks", `{"receipts":["` + own + `","forged"]}`, problem.InvalidReceipt, "receipts[1]"},
		{"POST queues/q/acks", `{"receipts":["` + own + `","` + foreign + `"]}`, problem.InvalidReceipt, "receipts[1]"},
		{"POST queues/q/acks", `{"receipts":["` + own + `"],"outcome":"nack"}`, problem.InvalidRequest, "outcome"},
		{"POST queues/q/purge", `{"dryRun":true}`, problem.InvalidRequest, "dryRun"},
		{"POST queues/q/purge?dryRun=true", "", problem.InvalidRequest, "dryRun"},
		{"POST queues/q/purge?children=perhaps", "", problem.InvalidRequest, "children"},
		{"GET queues?limit=many", "", problem.InvalidRequest, "limit"},
		{"GET queues/q/messages?cursor=nonsense", "", problem.InvalidCursor, "cursor"},
		{"GET queues/q/messages?filter=a%zz", "", problem.InvalidRequest, "query"},
		{"GET queues/q/messages?select=a&select=b", "", problem.InvalidRequest, "select is given more than once"},
		{"POST queues/q/messages", `{"messages":[` + repeated(`{"body":1}`, wire.MaxBatch+1) + `]}`, problem.TooLarge, "messages"},
		{"GET keys?cursor=nonsense", "", problem.InvalidCursor, "cursor"},
		{"GET keys/nonsense", "", problem.NotFound, "key"},
		{"POST keys", `{"name":"k","role":"root"}`, problem.InvalidRequest, "role"},
		{"POST keys", `{"name":"k","role":"admin","queues":"a[b"}`, problem.InvalidRequest, "queues"},
		{"POST /v1/projects/missing/keys", `{"name":"k","role":"admin"}`, problem.ProjectNotFound, "missing"},
		{"GET /v1/projects/missing/queues", "", problem.ProjectNotFound, "missing"},
		{"PUT /v1/projects/a%2Fb", "", problem.InvalidRequest, "project"},
		{"PUT queues/a%2Fb", "", problem.InvalidRequest, "name"},
		{"PUT queues/q", `{"leaseSecond":5}`, problem.InvalidRequest, "leaseSecond"},
		{"PUT queues/q", `5`, problem.InvalidRequest, "object"},
		{"PATCH queues/missing", "", problem.QueueNotFound, "missing"},
		{"GET queues/q/leases", "", problem.MethodNotAllowed, "POST"},
		{"GET queues/q/nothing", "", problem.NotFound, "route"},
	} {
		require.Contains(t, s.Send(t, s.AdminKey, c.line, c.body).Refused(t, c.code).Detail, c.names, c.line)
		require.Equal(t, before, s.Contents(t), "%s %s", c.line, c.body)
	}
}

func repeated(item string, n int) string { return strings.TrimSuffix(strings.Repeat(item+",", n), ",") }

func TestEachLimitTakesItsValueAndRefusesTheNext(t *testing.T) {
	s := start(t, server.Options{})
	s.Admin(t, "POST queues/q/messages", `{"messages":[`+repeated(`{"body":1}`, 50)+`]}`)
	s.Admin(t, "PUT queues/barriers", "")
	receipt := `"` + lease(t, s, "q", "")[0].Receipt + `"`
	type request struct{ line, body, idempotencyKey string }
	text := func(n int) string { return strings.Repeat("x", n) }
	post := func(path, format string, value func(int) string) func(int) request {
		return func(n int) request { return request{line: path, body: fmt.Sprintf(format, value(n))} }
	}
	number := func(n int) string { return fmt.Sprint(n) }
	message := func(format string, value func(int) string) func(int) request {
		return post("POST queues/q/messages", `{"messages":[{`+format+`}]}`, value)
	}
	for _, c := range []struct {
		name  string
		limit int
		build func(n int) request
	}{
		{"waitSeconds", wire.MaxWaitSeconds, post("POST queues/q/leases", `{"waitSeconds":%s}`, number)},
		{"leaseSeconds", wire.MaxLeaseSeconds, post("POST queues/q/leases", `{"leaseSeconds":%s}`, number)},
		{"consumer", wire.MaxKeyBytes, post("POST queues/q/leases", `{"consumer":"%s"}`, text)},
		{"max", wire.MaxBatch, post("POST queues/q/leases", `{"max":%s}`, number)},
		{"receipts", wire.MaxBatch, post("POST queues/q/acks", `{"receipts":[%s]}`, func(n int) string { return repeated(receipt, n) })},
		{"request bytes", wire.MaxRequestBytes, post("POST queues/q/messages", oneMessage+"%s", func(n int) string { return strings.Repeat(" ", n-len(oneMessage)) })},
		{"messages", wire.MaxBatch, post("POST queues/q/messages", `{"messages":[%s]}`, func(n int) string { return repeated(`{"body":1}`, n) })},
		{"message bytes", wire.MaxMessageBytes, message(`"body":"%s"`, func(n int) string { return text(n - 2) })},
		{"nesting", wire.MaxNesting, message(`"body":%s`, func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) })},
		{"priority", wire.MaxPriority, message(`"body":1,"priority":%s`, number)},
		{"delaySeconds", wire.MaxDelaySeconds, message(`"body":1,"delaySeconds":%s`, number)},
		{"key", wire.MaxKeyBytes, message(`"body":1,"key":"%s"`, text)},
		{"dedupId", wire.MaxKeyBytes, message(`"body":1,"dedupId":"%s"`, text)},
		{"attributes", wire.MaxAttributes, message(`"body":1,"attributes":{%s}`, func(n int) (members string) {
			for i := range n {
				members += fmt.Sprintf(`,"a%d":"v"`, i)
			}
			return members[1:]
		})},
		{"Idempotency-Key", wire.MaxKeyBytes, func(n int) request { return request{"POST queues/q/messages", oneMessage, text(n)} }},
		{"barriers", wire.MaxBarriers, post("POST queues/barriers/messages", `{"messages":[%s]}`, func(n int) string { return repeated(`{"body":1,"barrier":true}`, n) })},
		{"queue's leaseSeconds", wire.MaxLeaseSeconds, post("PUT queues/tuned", `{"leaseSeconds":%s}`, number)},
		{"queue's delaySeconds", wire.MaxDelaySeconds, post("PUT queues/tuned", `{"delaySeconds":%s}`, number)},
		{"backoffSeconds", wire.MaxDelaySeconds, post("PUT queues/tuned", `{"backoffSeconds":{"max":%s}}`, number)},
		{"replaySeconds", wire.MaxDelaySeconds, post("PUT queues/tuned", `{"replaySeconds":%s}`, number)},
		{"children", 64, post("PUT queues/family", `{"children":%s}`, number)},
		{"expression", 1024, post("POST queues/q/view", `{"filter":"key == '%s'"}`, func(n int) string { return text(n - len("key == ''")) })},
		{"view expressions", 16, post("POST queues/q/view", `{"sum":[%s]}`, func(n int) string { return repeated(`"body"`, n) })},
		{"select", 100, post("POST queues/q/leases", `{"select":[%s]}`, func(n int) string { return repeated(`"a"`, n) })},
		{"browse limit", wire.MaxListLimit, func(n int) request { return request{line: "GET queues/q/messages?limit=" + number(n)} }},
		{"overview limit", 100, func(n int) request { return request{line: "GET overview?limit=" + number(n)} }},
		{"csv limit", 15_000, func(n int) request { return request{line: "GET queues/q/samples.csv?limit=" + number(n)} }},
		{"dedupSeconds", wire.MaxDedupSeconds, post("PATCH queues/q", `{"dedupSeconds":%s}`, number)},
		{"queue name", wire.MaxNameLength, func(n int) request { return request{line: "PUT queues/" + text(n)} }},
		{"project name", wire.MaxNameLength, func(n int) request { return request{line: "PUT /v1/projects/" + text(n)} }},
		{"key name", wire.MaxNameLength, post("POST keys", `{"role":"viewer","name":"%s"}`, text)},
		{"list limit", wire.MaxListLimit, func(n int) request { return request{line: "GET queues?limit=" + number(n)} }},
		{"audit limit", wire.MaxListLimit, func(n int) request { return request{line: "GET audit?limit=" + number(n)} }},
		{"names", wire.MaxListNames, func(n int) request { return request{line: "GET queues?names=" + repeated("q", n)} }},
	} {
		t.Run(c.name, func(t *testing.T) {
			before, over, at := s.Contents(t), c.build(c.limit+1), c.build(c.limit)
			answer := s.Send(t, s.AdminKey, over.line, over.body, wire.HeaderIdempotencyKey, over.idempotencyKey)
			require.Contains(t, []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge}, answer.Status, "%.200s", answer.Body)
			require.Contains(t, strings.ReplaceAll(answer.Body, ",", ""), number(c.limit), "the refusal names the limit")
			require.Equal(t, before, s.Contents(t))
			s.Admin(t, at.line, at.body, wire.HeaderIdempotencyKey, at.idempotencyKey)
		})
	}
}

func TestEachCountLimitTakesItsLastAndRefusesTheNext(t *testing.T) {
	s := start(t, server.Options{})
	s.Admin(t, "PUT topics/t", "")
	for i := range 101 {
		s.Admin(t, fmt.Sprint("PUT queues/q", i), "")
	}
	for _, c := range []struct {
		line, body string
		limit      int
	}{
		{"PUT topics/t/subscriptions/q%d", "", 100},
		{"PUT topics/p%d*/subscriptions/q", "", 100},
		{"PUT queues/q/views/v%d", "", 100},
		{"PUT notifications/r%d", `{"webhook":"https://example.invalid/hook"}`, 50},
	} {
		for i := range c.limit {
			s.Admin(t, fmt.Sprintf(c.line, i), c.body)
		}
		refusal := s.Send(t, s.AdminKey, fmt.Sprintf(c.line, c.limit), c.body).Refused(t, problem.Conflict)
		require.Contains(t, refusal.Detail, fmt.Sprint(c.limit), c.line)
		// One that exists can still be edited.
		s.Admin(t, fmt.Sprintf(c.line, 0), c.body)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestHugeRequestsAreRefusedInLittleMemory(t *testing.T) {
	s := start(t, server.Options{})
	for name, body := range map[string]io.Reader{
		"no length and no end":     endless{},
		"a million empty messages": strings.NewReader(`{"messages":[` + repeated("{}", 1_300_000) + `]}`),
		"a million levels":         strings.NewReader(`{"messages":[{"body":` + strings.Repeat("[", 1_000_000)),
	} {
		request := httptest.NewRequest(http.MethodPost, "/v1/projects/default/queues/q/messages", body)
		request.Header.Set("Authorization", "Bearer "+s.AdminKey)
		answer := httptest.NewRecorder()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s.ServeHTTP(answer, request)
		runtime.ReadMemStats(&after)
		require.Contains(t, []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge}, answer.Code, name)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(64<<20), name)
	}
}

func TestAClientThatSendsEverythingBeforeReadingGetsItsRefusal(t *testing.T) {
	s := start(t, server.Options{})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/v1/projects/default/queues/q/messages", bytes.NewReader(make([]byte, 4*wire.MaxRequestBytes)))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+s.AdminKey)
	connection, err := net.Dial("tcp", request.Host)
	require.NoError(t, err)
	defer connection.Close()
	require.NoError(t, request.Write(connection))
	response, err := http.ReadResponse(bufio.NewReader(connection), request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusRequestEntityTooLarge, response.StatusCode)
}
