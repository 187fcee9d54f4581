//go:build linux

package stacktest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"
)

var errExited = errors.New("the process exited")

// process is a child that dies with the test binary at the latest.
type process struct {
	*exec.Cmd
	exited chan struct{}
}

func (f *Function) spawn(variable, program string, args ...string) (process, error) {
	p := process{exec.Command(program, args...), make(chan struct{})}
	p.Env = append(slices.Clone(f.environment), variable)
	p.Stdout, p.Stderr, p.WaitDelay = &f.log, &f.log, time.Second
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.Start(); err != nil {
		return p, err
	}
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	return p, nil
}

// signal ignores the one possible error, that the process has gone.
func (p process) signal(signal syscall.Signal) { _ = p.Process.Signal(signal) }

var residentPeak = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakKiB does not use getrusage, in which a child starts at its parent's peak.
func (p process) peakKiB() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	found := residentPeak.FindSubmatch(status)
	if found == nil {
		return 0, errors.Join(errExited, err)
	}
	return strconv.Atoi(string(found[1]))
}

// runtime is a bootstrap and the runtime API that it polls. Between
// invocations the process is frozen, as on Lambda.
type runtime struct {
	process
	api     *httptest.Server
	ready   chan struct{} // closed at its first request for an event
	events  chan invocation
	results chan result
}

type invocation struct {
	payload  []byte
	deadline time.Time
}

type result struct {
	body   []byte
	failed bool
}

func (f *Function) start() (*runtime, error) {
	r := &runtime{ready: make(chan struct{}), events: make(chan invocation, 1), results: make(chan result, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", r.next)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/{outcome}", func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		r.results <- result{body, err != nil || request.PathValue("outcome") != "response"}
		w.WriteHeader(http.StatusAccepted)
	})
	r.api = httptest.NewServer(mux)
	var err error
	if r.process, err = f.spawn("AWS_LAMBDA_RUNTIME_API="+r.api.Listener.Addr().String(), f.bootstrap); err != nil {
		r.api.Close()
	}
	return r, err
}

func (r *runtime) next(w http.ResponseWriter, request *http.Request) {
	select {
	case <-r.ready:
	default:
		close(r.ready)
	}
	select {
	case event := <-r.events:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", rand.Text())
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(event.deadline.UnixMilli(), 10))
		_, _ = w.Write(event.payload)
	case <-request.Context().Done():
	}
}

func (r *runtime) invoke(ctx context.Context, payload []byte) ([]byte, error) {
	r.signal(syscall.SIGCONT)
	defer r.signal(syscall.SIGSTOP)
	deadline, _ := ctx.Deadline()
	r.events <- invocation{payload, deadline}
	select {
	case got := <-r.results:
		if got.failed {
			return nil, fmt.Errorf("function error: %s", got.body)
		}
		return got.body, nil
	case <-r.exited:
		return nil, errExited
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *runtime) kill() {
	r.signal(syscall.SIGKILL)
	<-r.exited
	r.api.Close()
}

// ColdStart starts a new instance, and returns how long it took to ask for an event.
func (f *Function) ColdStart() (time.Duration, error) {
	began := time.Now()
	r, err := f.start()
	if err != nil {
		return 0, err
	}
	defer r.kill()
	select {
	case <-r.ready:
		return time.Since(began), nil
	case <-r.exited:
		return 0, errExited
	}
}
