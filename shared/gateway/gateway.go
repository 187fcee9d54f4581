// Package gateway runs an http.Handler as a Lambda function behind API Gateway
// (payloads 2.0 and 1.0) or a Function URL.
package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// MaxReplyBytes is Lambda's limit on a reply, once encoded.
const MaxReplyBytes = 6 << 20

// answerTime is kept back from the function's deadline, so that a slow request
// gets an error that says what to do and not the gateway's bare 500.
const answerTime = 500 * time.Millisecond

// Function implements lambda.Handler.
type Function struct{ Handler http.Handler }

// Invoke serves one event. It fails only if the event is not an HTTP request.
func (f Function) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	var e event
	if err := wire.Unmarshal(payload, &e); err != nil {
		return nil, errNotHTTP // The decoder's own error could quote a message.
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-answerTime))
		defer cancel()
	}
	request, err := e.request(edge.WithRequestID(ctx, e.RequestContext.RequestID))
	if err != nil {
		return nil, err
	}
	answer := &recorder{header: http.Header{}}
	f.Handler.ServeHTTP(answer, request)
	return answer.encode(e.isVersion2())
}

type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header { return r.header }

func (r *recorder) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

// reply has the fields of both payload versions; each ignores or refuses the other's.
type reply struct {
	StatusCode        int               `json:"statusCode"`
	Headers           map[string]string `json:"headers,omitempty"`
	Cookies           []string          `json:"cookies,omitempty"`
	MultiValueHeaders http.Header       `json:"multiValueHeaders,omitempty"`
	Body              string            `json:"body"`
	IsBase64Encoded   bool              `json:"isBase64Encoded"`
}

// encode sends text as text, unless escaping it would pass the limit where base64 does not.
func (r *recorder) encode(version2 bool) ([]byte, error) {
	out := r.head(version2)
	if utf8.Valid(r.Bytes()) {
		out.Body = r.String()
		if encoded, err := wire.Marshal(out); len(encoded) <= MaxReplyBytes {
			return encoded, err
		}
	}
	out.Body, out.IsBase64Encoded = base64.StdEncoding.EncodeToString(r.Bytes()), true
	if encoded, err := wire.Marshal(out); len(encoded) <= MaxReplyBytes {
		return encoded, err
	}
	refusal := problem.New(problem.TooLarge, "the answer is larger than Lambda's limit of 6 MB; ask for less with limit, select or a filter")
	body, err := wire.Marshal(refusal)
	if err != nil {
		return nil, fmt.Errorf("encode refusal: %w", err)
	}
	r.status, r.Buffer = refusal.Status, *bytes.NewBuffer(body)
	r.header.Set("Content-Type", "application/problem+json")
	return r.encode(version2)
}

func (r *recorder) head(version2 bool) reply {
	out := reply{StatusCode: cmp.Or(r.status, http.StatusOK)}
	r.header.Del("Content-Length") // The gateway sets its own.
	if !version2 {
		out.MultiValueHeaders = r.header
		return out
	}
	out.Headers = make(map[string]string, len(r.header))
	for name, values := range r.header {
		if name == "Set-Cookie" {
			out.Cookies = values
		} else {
			out.Headers[name] = strings.Join(values, ",")
		}
	}
	return out
}
