//go:build linux

package stacktest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table/tabletest"
)

const maxPayloadBytes = 6 << 20

var (
	errThrottled = errors.New("the account's concurrency is used up")
	errStopped   = errors.New("the region is down")
)

// Function is a deployed function. Like Lambda, it starts an instance when all are busy.
type Function struct {
	// Name is the last word of its description: publish, lease and so on.
	Name string
	// Invocations counts the calls that have begun.
	Invocations atomic.Int64

	id          string
	stack       *Stack
	bootstrap   string
	environment []string
	timeout     time.Duration
	policy      []statement
	log         lockedBuffer

	mu        sync.Mutex
	all, idle []instance
}

// instance is one process, which serves one invocation at a time.
type instance interface {
	invoke(ctx context.Context, payload []byte) ([]byte, error)
	peakKiB() (int, error)
	kill()
}

func (s *Stack) function(id string) *Function {
	if f, made := s.functions[id]; made {
		return f
	}
	given := properties[struct {
		Description, Role string
		Timeout           int
		Environment       struct{ Variables map[string]string }
	}](s, id)
	accessKey := id + s.region
	f := &Function{
		Name: given.Description[strings.LastIndex(given.Description, " ")+1:],
		id:   id, stack: s, bootstrap: s.template.Bootstrap(id),
		timeout: time.Duration(given.Timeout) * time.Second, policy: s.policyOf(given.Role),
		environment: append(tabletest.AWSEnvironment(s.cloud.endpoint),
			"AWS_REGION="+s.region, "AWS_ACCESS_KEY_ID="+accessKey, "AWS_LAMBDA_FUNCTION_NAME="+id),
	}
	for name, value := range given.Environment.Variables {
		f.environment = append(f.environment, name+"="+value)
	}
	s.functions[id] = f
	s.cloud.locked(func() { s.cloud.callers[accessKey] = f })
	return f
}

// Function finds a function by name.
func (s *Stack) Function(name string) *Function {
	for _, f := range s.functions {
		if f.Name == name {
			return f
		}
	}
	require.FailNow(s.t, "the stack has no function "+name)
	return nil
}

// Log is all that the stack's functions have printed.
func (s *Stack) Log() string {
	var all strings.Builder
	for _, f := range s.functions {
		all.WriteString(f.log.String())
	}
	return all.String()
}

// Invoke sends an event as JSON, within Lambda's limits of concurrency, size and time.
func (f *Function) Invoke(event any) ([]byte, error) {
	payload, err := json.Marshal(event)
	if err != nil {
		return nil, err
	}
	if len(payload) > maxPayloadBytes {
		return nil, fmt.Errorf("an event of %d bytes is past Lambda's limit", len(payload))
	}
	defer f.stack.running.Add(-1)
	if f.stack.running.Add(1) > int64(f.stack.cloud.Quota) {
		return nil, errThrottled
	}
	f.Invocations.Add(1)
	worker, err := f.take()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), f.timeout)
	defer cancel()
	reply, err := worker.invoke(ctx, payload)
	if err == nil && len(reply) > maxPayloadBytes {
		err = fmt.Errorf("a reply of %d bytes is past Lambda's limit", len(reply))
	}
	if err != nil {
		worker.kill()
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.idle = append(f.idle, worker)
	return reply, nil
}

func (f *Function) take() (worker instance, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch last := len(f.idle) - 1; {
	case f.stack.stopped.Load():
		return nil, errStopped
	case last >= 0:
		worker, f.idle = f.idle[last], f.idle[:last]
		return worker, nil
	case f.stack.cloud.Emulator != "":
		worker, err = f.startEmulated()
	default:
		worker, err = f.start()
	}
	if err == nil {
		f.all = append(f.all, worker)
	}
	return worker, err
}

// Recycle ends the function's instances, and returns the most memory that any had resident, in MiB.
func (f *Function) Recycle() (peak float64) {
	defer f.kill()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, worker := range f.all {
		kib, err := worker.peakKiB()
		require.NoError(f.stack.t, err, f.Name)
		peak = max(peak, float64(kib)/1024)
	}
	return peak
}

func (f *Function) kill() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, worker := range f.all {
		worker.kill()
	}
	f.all, f.idle = nil, nil
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
