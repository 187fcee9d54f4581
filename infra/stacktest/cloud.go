//go:build linux

package stacktest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/smithy-go/encoding/cbor"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/crypt/kmstest"
	"github.com/sluice/sluice/shared/table/dynamo"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/table/tabletest/dynalite"
)

// Cloud is an account, in all its regions. Set its fields before deploying to it.
type Cloud struct {
	// Quota is each region's Lambda concurrency.
	Quota int
	// ConflictEvery fails one in so many writes with a replication conflict; 0 fails none.
	ConflictEvery int64
	// Emulator is the path of AWS's runtime interface emulator, to run functions under it instead.
	Emulator string

	t        testing.TB
	endpoint string
	dynamoDB string
	kms      kmstest.Service
	writes   atomic.Int64

	mu        sync.Mutex
	callers   map[string]*Function // by access key
	tables    map[string]string    // from each replica's ARN to its KMS key, if any
	eventual  map[string]string    // from a table's name to the region of such a replica
	keys      map[string]bool      // by ARN
	secrets   map[string]string    // by ARN
	alarms    map[string]cbor.Map  // by ARN
	metrics   map[string]bool
	published []string
	refusals  []string
}

// NewCloud returns an empty account that lasts as long as the test.
func NewCloud(t testing.TB) *Cloud {
	t.Helper()
	emulator, err := dynalite.Start(context.Background())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, emulator.Stop()) })
	c := &Cloud{
		Quota: 1000, t: t, dynamoDB: emulator.URL,
		callers: map[string]*Function{}, tables: map[string]string{}, eventual: map[string]string{}, keys: map[string]bool{},
		secrets: map[string]string{}, alarms: map[string]cbor.Map{}, metrics: map[string]bool{},
	}
	server := httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(server.Close)
	c.endpoint = server.URL
	return c
}

func (c *Cloud) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *Cloud) refuse(format string, args ...any) {
	c.locked(func() { c.refusals = append(c.refusals, fmt.Sprintf(format, args...)) })
}

// Refusals lists what AWS would have refused, even if the caller carried on.
func (c *Cloud) Refusals() (refusals []string) {
	c.locked(func() { refusals = slices.Compact(slices.Sorted(slices.Values(c.refusals))) })
	return refusals
}

// Published lists the topics of the messages sent to SNS.
func (c *Cloud) Published() (topics []string) {
	c.locked(func() { topics = slices.Clone(c.published) })
	return topics
}

// AddKey makes a KMS key that no stack owns.
func (c *Cloud) AddKey(arn string) { c.locked(func() { c.keys[arn] = true }) }

// AddTable makes a table that no stack owns, encrypted with a key of the account.
func (c *Cloud) AddTable(region, name, keyARN string) {
	require.NoError(c.t, dynamo.Create(c.t.Context(), tabletest.DynamoClient(c.dynamoDB), name))
	c.locked(func() { c.tables[arn("dynamodb", region, "table/"+name)] = keyARN })
}

// AddSecret makes a secret that no stack owns.
func (c *Cloud) AddSecret(arn string) { c.locked(func() { c.secrets[arn] = rand.Text() }) }

// AddEventualReplica makes a table's description show an eventually consistent replica.
func (c *Cloud) AddEventualReplica(name, region string) {
	c.locked(func() { c.eventual[name] = region })
}

// Table opens a table directly, past IAM.
func (c *Cloud) Table(name string) *dynamo.Table {
	return dynamo.New(tabletest.DynamoClient(c.dynamoDB), name)
}

// request is one call to AWS from a function.
type request struct {
	*http.Request
	body   []byte
	region string
}

// operation is a request understood: what IAM must allow, and what happens then.
type operation struct {
	calls []call
	serve http.HandlerFunc
}

var credentialScope = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/([^/]+)/`)

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if err != nil || scope == nil {
		fail(w, "IncompleteSignatureException")
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	var caller *Function
	c.locked(func() { caller = c.callers[scope[1]] })
	op, err := c.understand(scope[3], request{Request: r, body: body, region: scope[2]})
	if err != nil {
		c.refuse("%s: %v", caller.Name, err)
		fail(w, "ResourceNotFoundException")
		return
	}
	for _, needed := range op.calls {
		if !allows(caller.policy, needed) {
			c.refuse("%s may not %s on %s", caller.Name, needed.action, needed.resource)
			fail(w, "AccessDeniedException")
			return
		}
	}
	op.serve(w, r)
}

func (c *Cloud) understand(service string, r request) (operation, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch service {
	case "dynamodb":
		return c.tableOperation(r)
	case "kms":
		return c.keyOperation(r)
	case "secretsmanager":
		return c.secretOperation(r)
	case "monitoring":
		return c.cloudWatchOperation(r)
	case "sns":
		return c.topicOperation(r)
	case "lambda":
		return c.quotaOperation(r)
	default:
		return operation{}, fmt.Errorf("no stand-in for %s", service)
	}
}

func fail(w http.ResponseWriter, code string) {
	w.WriteHeader(http.StatusBadRequest)
	_ = json.NewEncoder(w).Encode(map[string]string{"__type": code})
}

func answer(body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(body) }
}
