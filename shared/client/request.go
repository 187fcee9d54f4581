package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// maxAnswerBytes is well above any answer of the API.
const maxAnswerBytes = 64 << 20

var (
	// ErrUnreachable marks a call whose last attempt got no answer.
	ErrUnreachable = errors.New("no answer")
	// ErrMayHaveApplied marks a failed call of which some attempt got a 5xx or no
	// answer. A refusal without it changed nothing.
	ErrMayHaveApplied = errors.New("the call may have taken effect")
)

// unsure adds ErrMayHaveApplied to an error, and keeps its text.
type unsure struct{ error }

func (u unsure) Unwrap() []error { return []error{u.error, ErrMayHaveApplied} }

// Temporary reports whether the call that returned err may succeed if repeated.
func Temporary(err error) bool {
	if refusal, ok := problem.As(err); ok {
		return refusal.Status == http.StatusTooManyRequests || refusal.Status >= http.StatusInternalServerError
	}
	return errors.Is(err, ErrUnreachable)
}

type request struct {
	method         string
	path           []string
	query          url.Values
	body           any
	idempotencyKey string
	// unrepeatable requests are sent again only when the server surely did nothing.
	unrepeatable bool
}

type answer struct {
	body   []byte
	header http.Header
}

func (a answer) retryAfter() time.Duration {
	seconds, _ := strconv.Atoi(a.header.Get("Retry-After"))
	return time.Duration(max(seconds, 0)) * time.Second
}

// call sends a request and decodes its answer.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	var result T
	got, err := c.send(ctx, r)
	if err != nil {
		return result, err
	}
	if err := wire.Unmarshal(got.body, &result); err != nil {
		return result, fmt.Errorf("%s did not answer as Sluice does; check the URL: %w", c.config.URL, err)
	}
	return result, nil
}

func get[T any](ctx context.Context, c *Client, path []string, query url.Values) (T, error) {
	return call[T](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

func (c *Client) remove(ctx context.Context, path []string, query url.Values) error {
	_, err := c.send(ctx, request{method: http.MethodDelete, path: path, query: query})
	return err
}

func (c *Client) send(ctx context.Context, r request) (answer, error) {
	address, payload, err := c.encode(r)
	if err != nil {
		return answer{}, err
	}
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, MaxInterval: 5 * time.Second, Multiplier: 2, RandomizationFactor: 0.5,
	}
	giveUp := c.config.Clock.Now().Add(c.config.RetryFor)
	for mayHaveApplied := false; ; {
		got, err := c.attempt(ctx, r, address, payload)
		if err == nil || mayHaveApplied && r.method == http.MethodDelete && Missing(err) {
			return got, nil
		}
		stated, refused := problem.As(err)
		if mayHaveApplied = mayHaveApplied || !refused || stated.Status >= http.StatusInternalServerError; mayHaveApplied {
			err = unsure{err}
		}
		pause := pauses.NextBackOff() + got.retryAfter()
		if !Temporary(err) || r.unrepeatable && mayHaveApplied || c.config.Clock.Now().Add(pause).After(giveUp) {
			return answer{}, err
		}
		select {
		case <-c.config.Clock.After(pause):
		case <-ctx.Done():
			return answer{}, fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

// Missing reports whether err says that a queue, topic, message or anything else does not exist.
func Missing(err error) bool {
	refusal, ok := problem.As(err)
	return ok && refusal.Status == http.StatusNotFound
}

func (c *Client) encode(r request) (address string, payload []byte, err error) {
	address = c.config.URL
	for _, segment := range r.path {
		// These would address another route.
		if segment == "" || segment == "." || segment == ".." {
			return "", nil, problem.Invalid("name", "must not be %q", segment)
		}
		address += "/" + url.PathEscape(segment)
	}
	if query := r.query.Encode(); query != "" {
		address += "?" + query
	}
	if r.body != nil {
		payload, err = wire.Marshal(r.body)
	}
	return address, payload, err
}

func (c *Client) attempt(ctx context.Context, r request, address string, payload []byte) (answer, error) {
	limited, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	outgoing, err := http.NewRequestWithContext(limited, r.method, address, bytes.NewReader(payload))
	if err != nil {
		return answer{}, err
	}
	outgoing.Header.Set("Authorization", "Bearer "+c.config.Key)
	if payload != nil {
		outgoing.Header.Set("Content-Type", contentType(payload))
	}
	if r.idempotencyKey != "" {
		outgoing.Header.Set(wire.HeaderIdempotencyKey, r.idempotencyKey)
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return answer{}, c.unanswered(ctx, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	var body bytes.Buffer
	body.Grow(int(min(max(response.ContentLength, 0), maxAnswerBytes)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(response.Body, maxAnswerBytes)); err != nil {
		return answer{}, c.unanswered(ctx, err)
	}
	got := answer{body.Bytes(), response.Header}
	if response.StatusCode >= http.StatusMultipleChoices {
		return got, refusal(response.StatusCode, got.body)
	}
	return got, nil
}

// contentType has a large request reach Lambda as base64, which always fits.
// An HTTP API would escape JSON instead, and a character can then take six bytes.
func contentType(payload []byte) string {
	const fitsEscaped = 1_000_000
	if len(payload) > fitsEscaped {
		return "application/octet-stream"
	}
	return "application/json"
}

func (c *Client) unanswered(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w from %s: %w", ErrUnreachable, c.config.URL, cause)
}

// gatewayCodes classify the answers that a gateway or proxy gives by itself.
var gatewayCodes = map[int]problem.Code{
	http.StatusUnauthorized:          problem.Unauthorized,
	http.StatusForbidden:             problem.Forbidden,
	http.StatusNotFound:              problem.NotFound,
	http.StatusRequestEntityTooLarge: problem.TooLarge,
	http.StatusTooManyRequests:       problem.Overloaded,
}

func refusal(status int, body []byte) *problem.Error {
	var stated problem.Error
	if wire.Unmarshal(body, &stated) == nil && stated.Code != "" {
		stated.Status = status
		return &stated
	}
	code, known := gatewayCodes[status]
	if !known {
		code = problem.InvalidRequest
		if status >= http.StatusInternalServerError {
			code = problem.Unavailable
		}
	}
	detail := fmt.Sprintf("HTTP %d from something other than Sluice: %.200q", status, strings.TrimSpace(string(body)))
	return &problem.Error{Status: status, Code: code, Detail: detail}
}

// params builds a query from names and values in turn, leaving out zero values.
func params(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if value := pairs[i+1]; value != "" {
			query.Set(pairs[i], value)
		}
	}
	return query
}

func flagParam(on bool) string {
	if on {
		return "true"
	}
	return ""
}

func countParam(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
