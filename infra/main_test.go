//go:build linux

package infra_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/infra"
	"github.com/sluice/sluice/infra/declared"
	"github.com/sluice/sluice/infra/stacktest"
	"github.com/sluice/sluice/localstack/e2etest"
	"github.com/sluice/sluice/shared/client"
)

const (
	east, west  = "us-east-1", "us-west-2"
	customerKey = "arn:aws:kms:" + east + ":" + stacktest.Account + ":key/customer"
	formerRoot  = "arn:aws:secretsmanager:" + east + ":" + stacktest.Account + ":secret:root-Ab12Cd"
)

// The deployments under test. Between them they use every option.
var (
	overHTTP = synthesized("http", infra.Config{Options: infra.Options{
		SQS: true, AlarmEmail: "ops@example.com",
		Destinations: declared.Destinations{
			Queues: map[string]declared.Settings{"billing": {"leaseSeconds": 5, "deadLetterQueue": "failed"}, "failed": nil},
			Topics: map[string]declared.Topic{"orders": {Subscribers: map[string]string{"billing": "body.total > 0"}}},
		},
	}})
	overREST = synthesized("rest", infra.Config{
		Options: infra.Options{Front: infra.REST, SQS: true, LongPolls: 100, RetentionDays: 7, RequestsPerSecond: 50},
		KeyARN:  customerKey, AlarmTopicARN: "arn:aws:sns:" + east + ":" + stacktest.Account + ":ops", LogRetention: "ONE_YEAR",
	})
	replicated = synthesized("replicated", infra.Config{Options: infra.Options{Regions: []string{east, west}, Witness: "us-east-2"}})
	restored   = synthesized("restored", infra.Config{Options: infra.Options{ExistingTable: "restored", ExistingRootSecret: formerRoot}})
)

var assemblies string

func TestMain(m *testing.M) {
	var err error
	if assemblies, err = os.MkdirTemp("", "sluice-assemblies"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(assemblies)
	defer jsii.Close()
	m.Run()
}

// cdk is held while calling the CDK, which serves one goroutine at a time.
var cdk sync.Mutex

func newApp(dir string) awscdk.App { return awscdk.NewApp(&awscdk.AppProps{Outdir: &dir}) }

// assembly loads a fresh copy of a stack's template. Synthesis, once, includes cdk-nag.
type assembly func(t testing.TB, stack string) *stacktest.Template

func synthesized(name string, config infra.Config) assembly {
	config.Architecture = runtime.GOARCH
	synthesize := sync.OnceValue(func() error {
		cdk.Lock()
		defer cdk.Unlock()
		_, err := infra.Synthesize(newApp(filepath.Join(assemblies, name)), config)
		return err
	})
	return func(t testing.TB, stack string) *stacktest.Template {
		t.Helper()
		require.NoError(t, synthesize())
		require.NotContains(t, validationReport(t, filepath.Join(assemblies, name)), "violations")
		return stacktest.Load(t, filepath.Join(assemblies, name, stack+".template.json"))
	}
}

// validationReport is what the CDK's checks against CloudFormation's schemas found. It only warns of them.
func validationReport(t testing.TB, dir string) string {
	t.Helper()
	report, err := os.ReadFile(filepath.Join(dir, "validation-report.json"))
	require.NoError(t, err)
	return string(report)
}

// deploy requires, when the test ends, that AWS would have refused nothing.
func deploy(t *testing.T, cloud *stacktest.Cloud, region string, template *stacktest.Template) *stacktest.Stack {
	t.Helper()
	stack := cloud.Deploy(region, template)
	t.Cleanup(func() {
		if t.Failed() {
			log := stack.Log()
			t.Log(log[max(0, len(log)-5000):])
		}
		require.Empty(t, cloud.Refusals())
	})
	return stack
}

// target reaches a stack through its outputs alone. It never retries, so that no 5xx is hidden.
func target(stack *stacktest.Stack) e2etest.Target {
	return e2etest.Target{
		URL: stack.Output("SluiceURL"), Key: stack.Secret(stack.Output("SluiceAdminKeySecret")),
		SQSURL: stack.Output("SluiceSQSURL"), Tick: stack.Tick, RetryFor: -1,
	}
}

func connect(t *testing.T, stack *stacktest.Stack) *client.Client {
	t.Helper()
	at := target(stack)
	c, err := client.New(client.Config{URL: at.URL, Key: at.Key, RetryFor: at.RetryFor})
	require.NoError(t, err)
	return c
}

func putQueue(t testing.TB, c *client.Client, name string, settings client.Patch) client.Queue {
	t.Helper()
	_, err := c.Queue(name).Put(t.Context(), settings)
	require.NoError(t, err)
	return c.Queue(name)
}
