package app_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/api/site"
	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/app/chores"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/gateway"
	"github.com/sluice/sluice/shared/sqsapi"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

// The samples in events/ were made with this key at this time.
const sampleKey = "sample-admin-key-0123456789"

var sampleTime = time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC)

// deployment is an environment with a table and a stand-in for Secrets Manager.
type deployment struct {
	clock    *clock.Fake
	adminKey atomic.Value
	fetches  atomic.Int32
}

func deploy(t *testing.T) *deployment {
	t.Helper()
	d := &deployment{clock: clock.NewFake(sampleTime)}
	d.adminKey.Store(sampleKey)
	secrets := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.fetches.Add(1)
		value := d.adminKey.Load()
		if asked, _ := io.ReadAll(r.Body); strings.Contains(string(asked), `"root"`) {
			value = "the-root-secret-of-this-test"
		}
		_, _ = fmt.Fprintf(w, `{"SecretString":%q}`, value)
	}))
	t.Cleanup(secrets.Close)
	for _, variable := range append(tabletest.AWSEnvironment(tabletest.DynamoEndpoint(t)),
		"AWS_ENDPOINT_URL_SECRETS_MANAGER="+secrets.URL, app.EnvTable+"="+tabletest.DynamoTable(t),
		app.EnvAdminKeySecret+"=admin", app.EnvRootSecret+"=root", app.EnvLogLevel+"=error",
	) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return d
}

// instance starts a function with nothing remembered.
func (d *deployment) instance(t *testing.T) api.Services {
	t.Helper()
	env, err := app.Load(t.Context(), d.clock)
	require.NoError(t, err)
	return env.Services
}

func sample(t *testing.T, name string, replacements ...string) []byte {
	t.Helper()
	event, err := os.ReadFile("../../events/" + name + ".json")
	require.NoError(t, err)
	return []byte(strings.NewReplacer(replacements...).Replace(string(event)))
}

func invoke(t *testing.T, handler http.Handler, event []byte, status int) string {
	t.Helper()
	encoded, err := gateway.Function{Handler: handler}.Invoke(t.Context(), event)
	require.NoError(t, err)
	var reply events.APIGatewayV2HTTPResponse
	require.NoError(t, wire.Unmarshal(encoded, &reply))
	require.Equal(t, status, reply.StatusCode, reply.Body)
	return reply.Body
}

func TestTheSampleEventsRunAQueuesLife(t *testing.T) {
	d := deploy(t)
	require.Contains(t, invoke(t, site.New(d.instance(t)), sample(t, "admin"), 201), `"leaseSeconds":120`)
	publish := api.New(d.instance(t), api.MountPublish)
	invoke(t, publish, sample(t, "publish"), 200)
	invoke(t, publish, sample(t, "publish-rest"), 200)
	invoke(t, publish, sample(t, "lease"), 404)
	sqs := sqsapi.New(d.instance(t))
	require.Contains(t, invoke(t, sqs, sample(t, "sqs"), 200), `"MessageId"`)
	require.Contains(t, invoke(t, sqs, sample(t, "sqs-query"), 200), "<MessageId>")

	var leased wire.LeaseResult
	require.NoError(t, wire.Unmarshal([]byte(invoke(t, api.New(d.instance(t), api.MountLease), sample(t, "lease"), 200)), &leased))
	var bodies []string
	for _, message := range leased.Messages {
		bodies = append(bodies, string(message.Body))
	}
	require.Equal(t, []string{`{"order":1001}`, `{"order":1002}`, `{"order":1003}`, `"order 1004"`}, bodies)
	require.JSONEq(t, `{"results":["ok"]}`, invoke(t, api.New(d.instance(t), api.MountAck), sample(t, "ack", "RECEIPT", leased.Messages[0].Receipt), 200))
	require.Contains(t, invoke(t, api.New(d.instance(t), api.MountPurge), sample(t, "purge"), 200), `"removed":3`)

	services := d.instance(t)
	for range 3 {
		d.clock.Advance(services.Retention)
		_, err := lambda.NewHandler(func(ctx context.Context) error { return chores.Retention(ctx, services) }).Invoke(t.Context(), sample(t, "retention"))
		require.NoError(t, err)
	}
	status, err := services.Engine.Status(t.Context(), catalog.Queue(wire.DefaultProject, "orders"), false)
	require.NoError(t, err)
	require.False(t, status.Purge.InProgress)
	audit, err := services.Audit.List(t.Context(), wire.Project{Name: wire.DefaultProject}, "", 10)
	require.NoError(t, err)
	require.Empty(t, audit.Items)
}

func TestSecretsAreFetchedOnlyWhenNeededAndFollowRotation(t *testing.T) {
	d := deploy(t)
	key, err := d.instance(t).Keys.Create(t.Context(), wire.DefaultProject, wire.KeyRequest{Name: "k", Role: wire.RoleAdmin})
	require.NoError(t, err)
	d.fetches.Store(0)
	admin := site.New(d.instance(t))
	invoke(t, admin, sample(t, "admin", sampleKey, key.Token), 201)
	require.Zero(t, d.fetches.Load())

	const rotated = "the-admin-key-after-rotation"
	invoke(t, admin, sample(t, "admin"), 200)
	d.adminKey.Store(rotated)
	invoke(t, admin, sample(t, "admin", sampleKey, rotated), 401)
	require.EqualValues(t, 1, d.fetches.Load())
	d.clock.Advance(app.SecretLifetime)
	invoke(t, admin, sample(t, "admin", sampleKey, rotated), 200)
	invoke(t, admin, sample(t, "admin"), 401)
}

func TestABadEnvironmentIsNamed(t *testing.T) {
	for name, value := range map[string]string{app.EnvTable: "", app.EnvRetentionDays: "0", app.EnvLogLevel: "loud"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(app.EnvTable, "table")
			t.Setenv(name, value)
			_, err := app.Load(t.Context(), clock.System{})
			require.ErrorContains(t, err, name)
		})
	}
}
