//go:build linux

package infra_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/infra/stacktest"
	"github.com/sluice/sluice/localstack/e2etest"
)

// failures runs a check that is expected to fail.
type failures struct{ strings.Builder }

func (f *failures) Errorf(format string, args ...any) { fmt.Fprintf(f, format, args...) }
func (*failures) FailNow()                            { runtime.Goexit() }
func (*failures) Helper()                             {}
func (*failures) Cleanup(func())                      {}

// verdict gathers all that the tests of an unchanged stack require to be empty.
func verdict(cloud *stacktest.Cloud, stack *stacktest.Stack, check string) string {
	var failed failures
	var running sync.WaitGroup
	at := target(stack)
	running.Go(func() { e2etest.Check(&failed, at, check) })
	running.Wait()
	return fmt.Sprint(failed.String(), " refused ", cloud.Refusals(), " unused ", unused(stack))
}

func find(t *testing.T, template *stacktest.Template, kind, text string) (id string, properties map[string]any) {
	t.Helper()
	for _, id := range template.IDs(kind) {
		if properties := template.Resources[id].Properties; strings.Contains(id+fmt.Sprint(properties), text) {
			return id, properties
		}
	}
	require.FailNow(t, "no "+kind+" with "+text)
	return "", nil
}

type mutation func(*testing.T, *stacktest.Template)

func dropResource(kind, text string) mutation {
	return func(t *testing.T, template *stacktest.Template) {
		id, _ := find(t, template, kind, text)
		delete(template.Resources, id)
	}
}

func dropVariable(function, name string) mutation {
	return func(t *testing.T, template *stacktest.Template) {
		_, properties := find(t, template, "AWS::Lambda::Function", "Description:Sluice "+function)
		delete(properties["Environment"].(map[string]any)["Variables"].(map[string]any), name)
	}
}

func dropAction(role, action string) mutation {
	return func(t *testing.T, template *stacktest.Template) {
		_, properties := find(t, template, "AWS::IAM::Policy", role)
		for _, statement := range properties["PolicyDocument"].(map[string]any)["Statement"].([]any) {
			fields := statement.(map[string]any)
			actions, several := fields["Action"].([]any)
			if !several {
				actions = []any{fields["Action"]}
			}
			fields["Action"] = slices.DeleteFunc(actions, func(a any) bool { return a == action })
		}
	}
}

func TestTheProofFailsWhenTheTemplateLosesSomething(t *testing.T) {
	for name, c := range map[string]struct {
		mutate      mutation
		check, want string
	}{
		"the default route":      {dropResource("AWS::ApiGatewayV2::Route", "$default"), "round trip", "404"},
		"the route of acks":      {dropResource("AWS::ApiGatewayV2::Route", "/acks"), "round trip", "unused [ack]"},
		"the table variable":     {dropVariable("lease", "SLUICE_TABLE"), "round trip", "502"},
		"the key variable":       {dropVariable("publish", "SLUICE_KMS_KEY"), "encryption", "encryption_key_unavailable"},
		"a table permission":     {dropAction("AckRole", "dynamodb:UpdateItem"), "round trip", "ack may not dynamodb:UpdateItem"},
		"a key permission":       {dropAction("PublishRole", "kms:GenerateDataKey"), "encryption", "publish may not kms:GenerateDataKey"},
		"a gateway's permission": {dropResource("AWS::Lambda::Permission", "/purge"), "round trip", "may not lambda:InvokeFunction on purge"},
		"the permission to scan": {dropAction("RetentionRole", "dynamodb:Scan"), "schedules", "retention may not dynamodb:Scan"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cloud, template := stacktest.NewCloud(t), overHTTP(t, "Sluice")
			dropResource("Custom::SluiceDestinations", "")(t, template)
			c.mutate(t, template)
			require.Contains(t, verdict(cloud, cloud.Deploy(east, template), c.check), c.want)
		})
	}
}
