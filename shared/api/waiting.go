package api

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/wire"
)

// Lease is Engine.Lease within the limits on memory and on long polls. Past the latter a lease still
// gets what is there; if nothing is, it is told to back off.
func (s Services) Lease(ctx context.Context, ref catalog.Ref, request wire.LeaseRequest) (wire.LeaseResult, error) {
	ctx = queue.WithRoom(ctx, s.Gate.LeaseRoom(ctx))
	// A wait out of range is the engine's to refuse.
	if s.LongPolls == nil || request.WaitSeconds <= 0 || request.WaitSeconds > wire.MaxWaitSeconds {
		return s.Engine.Lease(ctx, ref, request)
	}
	mayWait, err := s.LongPolls.Hold(ctx, time.Duration(request.WaitSeconds)*time.Second)
	if err != nil {
		return wire.LeaseResult{}, err
	}
	if !mayWait {
		request.WaitSeconds = 0
	}
	result, err := s.Engine.Lease(ctx, ref, request)
	if err == nil && !mayWait && len(result.Messages) == 0 && result.Cursor == "" {
		err = problem.New(problem.Overloaded, "nothing is waiting, and the deployment has as many long polls as it allows; try again, or raise its longPolls or the account's Lambda concurrency")
	}
	return result, err
}
