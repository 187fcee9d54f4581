package processes_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// faultyProxy stands between the SDK and the emulator.
type faultyProxy struct {
	url     string
	forward *httputil.ReverseProxy
	active  atomic.Bool
	faults  atomic.Int64
	late    sync.WaitGroup
}

func startProxy(t *testing.T, emulator string) *faultyProxy {
	t.Helper()
	target, err := url.Parse(emulator)
	require.NoError(t, err)
	p := &faultyProxy{forward: httputil.NewSingleHostReverseProxy(target)}
	p.forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	listener := httptest.NewServer(p)
	t.Cleanup(func() {
		listener.Close()
		p.late.Wait()
	})
	p.url = listener.URL
	return p
}

func (p *faultyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := r.Clone(context.WithoutCancel(r.Context()))
	request.Body = io.NopCloser(bytes.NewReader(body))
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"__type":"com.amazonaws.dynamodb.v20120810#%s","message":"injected"}`, code)
	}
	applyUnheard := func() { p.forward.ServeHTTP(httptest.NewRecorder(), request) }
	faults := []func(){
		func() { refuse(http.StatusBadRequest, "ThrottlingException") },
		func() { refuse(http.StatusBadRequest, "ReplicatedWriteConflictException") },
		func() { applyUnheard(); refuse(http.StatusInternalServerError, "InternalServerError") },
		func() { applyUnheard(); panic(http.ErrAbortHandler) },
		// The SDK does not retry this one, so the request stops here as in a crash.
		func() { applyUnheard(); refuse(http.StatusBadRequest, "InjectedCrash") },
		func() {
			p.late.Go(func() { time.Sleep(rand.N(300 * time.Millisecond)); applyUnheard() })
			panic(http.ErrAbortHandler)
		},
	}
	const oneIn = 12
	if p.active.Load() && strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".BatchGetItem") && rand.IntN(oneIn) == 0 {
		faults = []func(){func() { p.readOnlyTheLastKey(w, request, body) }}
	} else if !p.active.Load() || rand.IntN(oneIn) > 0 {
		p.forward.ServeHTTP(w, request)
		return
	}
	p.faults.Add(1)
	faults[rand.IntN(len(faults))]()
}

// readOnlyTheLastKey answers a batch read with its other keys unprocessed.
func (p *faultyProxy) readOnlyTheLastKey(w http.ResponseWriter, request *http.Request, body []byte) {
	type keysByTable map[string]struct {
		Keys           []json.RawMessage
		ConsistentRead bool
	}
	var asked struct{ RequestItems keysByTable }
	var reply struct {
		Responses       json.RawMessage
		UnprocessedKeys keysByTable
	}
	_ = json.Unmarshal(body, &asked)
	unprocessed := keysByTable{}
	for name, last := range asked.RequestItems {
		rest := last
		if rest.Keys, last.Keys = last.Keys[:len(last.Keys)-1], last.Keys[len(last.Keys)-1:]; len(rest.Keys) > 0 {
			unprocessed[name] = rest
		}
		asked.RequestItems[name] = last
	}
	body, _ = json.Marshal(asked)
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	answer := httptest.NewRecorder()
	p.forward.ServeHTTP(answer, request)
	_ = json.Unmarshal(answer.Body.Bytes(), &reply)
	reply.UnprocessedKeys = unprocessed
	w.WriteHeader(answer.Code)
	_ = json.NewEncoder(w).Encode(reply)
}
