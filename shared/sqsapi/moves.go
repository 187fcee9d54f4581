package sqsapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/sqsapi/move"
)

// inlineMove is how long the request that starts a task works on it before the schedule takes over.
const inlineMove = 2 * time.Second

const maxMoveRate = 500

type startMoveRequest struct {
	SourceArn                    string
	DestinationArn               string
	MaxNumberOfMessagesPerSecond *int
}

type taskHandle struct{ TaskHandle string }

type listMovesRequest struct {
	SourceArn  string
	MaxResults *int
}

type moveEntry struct {
	TaskHandle                        string `json:",omitempty" xml:",omitempty"`
	Status                            move.Status
	SourceArn                         string
	DestinationArn                    string `json:",omitempty" xml:",omitempty"`
	MaxNumberOfMessagesPerSecond      int    `json:",omitzero" xml:",omitempty"`
	ApproximateNumberOfMessagesMoved  int64
	ApproximateNumberOfMessagesToMove int64
	FailureReason                     string `json:",omitempty" xml:",omitempty"`
	StartedTimestamp                  int64
}

type listMovesReply struct {
	Results []moveEntry `xml:"ListMessageMoveTasksResultEntry"`
}

type cancelMoveReply struct{ ApproximateNumberOfMessagesMoved int64 }

func (c *call) tasks() move.Tasks { return move.Tasks{Services: c.Services} }

// openARN admits only the queue's own project, as a task names other queues.
func (c *call) openARN(ctx context.Context, parameter, arn string, need auth.Need) (sqsQueue, error) {
	ref, ok := c.resolveARN(arn)
	if !ok {
		return sqsQueue{}, invalid(parameter, arn, "Must be the ARN of a queue")
	}
	if err := c.caller.CanInProject(need, ref.Project); err != nil {
		return sqsQueue{}, err
	}
	q, err := c.openRef(ctx, ref, need)
	if api.IsMissing(err) {
		return q, noSuchResource.new("The resource that you specified for the %s parameter doesn't exist.", parameter)
	}
	return q, err
}

func (c *call) startMove(ctx context.Context, request startMoveRequest) (taskHandle, error) {
	source, err := c.openARN(ctx, "SourceArn", request.SourceArn, auth.Manage)
	if err = cmp.Or(err, checkRange("MaxNumberOfMessagesPerSecond", request.MaxNumberOfMessagesPerSecond, 1, maxMoveRate)); err != nil {
		return taskHandle{}, err
	}
	if err := c.checkDeadLetterQueue(ctx, source); err != nil {
		return taskHandle{}, err
	}
	task := move.Task{ID: rand.Text(), Pattern: c.caller.Queues, PerSecond: *cmp.Or(request.MaxNumberOfMessagesPerSecond, new(0))}
	if request.DestinationArn != "" {
		into, err := c.openARN(ctx, "DestinationArn", request.DestinationArn, auth.Manage)
		if err != nil {
			return taskHandle{}, err
		}
		if task.Into = into.Name; into.Project != source.Project || into.Ordered != source.Ordered || into.Name == source.Name {
			return taskHandle{}, invalid("DestinationArn", request.DestinationArn, "Must be another queue of the same type and project as the source")
		}
	}
	err = c.tasks().Start(ctx, source.Record, task, inlineMove)
	if errors.Is(err, move.ErrBusy) {
		return taskHandle{}, invalidValue.new("There is already a task running. Only one active task is allowed for a source queue arn at a given time.")
	}
	if err == nil {
		c.audit(ctx, source.Ref, "redrive", "to "+cmp.Or(task.Into, "their queues"))
	}
	return taskHandle{c.taskHandle(source.Ref, task.ID)}, err
}

func (c *call) checkDeadLetterQueue(ctx context.Context, q sqsQueue) error {
	if q.DeadLetterOf != "" {
		return nil
	}
	sources, err := c.list(ctx, catalog.Queue(q.Project, ""), paging{MaxResults: new(1)}, func(source catalog.Record) bool {
		return source.DeadLetterQueue == q.Name || deadLetterTarget(source) == q.Name
	})
	if err == nil && len(sources.QueueURLs) == 0 {
		return invalidValue.new("Source queue must be configured as a Dead Letter Queue.")
	}
	return err
}

func (c *call) taskHandle(source catalog.Ref, id string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(id + " " + c.arn(source.Project, source.Name)))
}

func (c *call) listMoves(ctx context.Context, request listMovesRequest) (reply listMovesReply, err error) {
	source, err := c.openARN(ctx, "SourceArn", request.SourceArn, auth.Inspect)
	if err = cmp.Or(err, checkRange("MaxResults", request.MaxResults, 1, move.Kept)); err != nil {
		return reply, err
	}
	tasks, err := c.tasks().List(ctx, source.Record)
	for _, task := range tasks[:min(len(tasks), *cmp.Or(request.MaxResults, new(1)))] {
		entry := moveEntry{
			Status: task.Status, SourceArn: c.arn(source.Project, source.Name), FailureReason: task.Failure, StartedTimestamp: task.StartedAt.UnixMilli(),
			ApproximateNumberOfMessagesMoved: task.Moved, ApproximateNumberOfMessagesToMove: task.ToMove, MaxNumberOfMessagesPerSecond: task.PerSecond,
		}
		if task.Into != "" {
			entry.DestinationArn = c.arn(source.Project, task.Into)
		}
		if task.Status == move.Running {
			entry.TaskHandle = c.taskHandle(source.Ref, task.ID)
		}
		reply.Results = append(reply.Results, entry)
	}
	return reply, err
}

func (c *call) cancelMove(ctx context.Context, request taskHandle) (cancelMoveReply, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(request.TaskHandle)
	id, arn, found := strings.Cut(string(decoded), " ")
	if err != nil || !found {
		return cancelMoveReply{}, invalidValue.new("Value for parameter TaskHandle is invalid.")
	}
	source, err := c.openARN(ctx, "SourceArn", arn, auth.Manage)
	if err != nil {
		return cancelMoveReply{}, err
	}
	moved, err := c.tasks().Cancel(ctx, source.Record, id)
	if errors.Is(err, move.ErrNotRunning) {
		return cancelMoveReply{}, noSuchResource.new("Task does not exist.")
	}
	return cancelMoveReply{moved}, err
}
