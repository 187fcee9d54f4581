package client

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/wire"
)

// settlement is what to tell the server about a handled message. Equal ones share a request.
type settlement struct {
	outcome wire.Outcome
	seconds int
	timed   bool
	reason  string
}

func (s settlement) request(receipts []string) wire.AckRequest {
	ack := wire.AckRequest{Receipts: receipts, Outcome: s.outcome, Reason: s.reason}
	if s.timed {
		ack.Seconds = &s.seconds
	}
	return ack
}

var released = settlement{outcome: wire.OutcomeRelease}

// directive is a handler's error that picks the outcome.
type directive struct {
	settlement
	cause error
}

func (d *directive) Error() string { return fmt.Sprint(d.cause) }

func (d *directive) Unwrap() error { return d.cause }

// Reject is for a handler to return. It dead-letters the message now, with cause as the reason.
func Reject(cause error) error {
	return &directive{settlement{outcome: wire.OutcomeExpire}, cause}
}

// RetryAfter is for a handler to return. It fails the message and sets the wait in place of the queue's backoff.
func RetryAfter(wait time.Duration, cause error) error {
	return &directive{settlement{outcome: wire.OutcomeCancel, seconds: wholeSeconds(wait), timed: true}, cause}
}

// Postpone is for a handler to return. It puts the message back for a while without spending a delivery.
func Postpone(wait time.Duration) error {
	return &directive{settlement{outcome: wire.OutcomeRelease, seconds: wholeSeconds(wait), timed: true}, errors.New("postponed")}
}

func wholeSeconds(d time.Duration) int { return int(math.Ceil(max(d, 0).Seconds())) }

func settlementOf(err error) settlement {
	if err == nil {
		return settlement{outcome: wire.OutcomeDone}
	}
	result := settlement{outcome: wire.OutcomeCancel}
	if chosen, ok := errors.AsType[*directive](err); ok {
		result = chosen.settlement
	}
	if result.outcome != wire.OutcomeRelease {
		reason := err.Error()
		result.reason = strings.ToValidUTF8(reason[:min(len(reason), wire.MaxReasonBytes)], "")
	}
	return result
}
