//go:build linux

package stacktest

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table/tabletest"
)

// Stack is a deployed template.
type Stack struct {
	t        testing.TB
	cloud    *Cloud
	region   string
	template *Template

	fronts      map[string]*front
	functions   map[string]*Function // by logical id
	permissions []permission
	custom      map[string]map[string]string // the attributes of the custom resources created
	running     atomic.Int64
	stopped     atomic.Bool
}

// Deploy creates a template's resources in a region, until the test ends.
func (c *Cloud) Deploy(region string, template *Template) *Stack {
	c.t.Helper()
	s := &Stack{
		t: c.t, cloud: c, region: region, template: template,
		fronts: map[string]*front{}, functions: map[string]*Function{}, custom: map[string]map[string]string{},
	}
	for _, id := range template.IDs(httpAPI, restAPI, functionURL) {
		s.fronts[id] = newFront(s)
	}
	c.t.Cleanup(s.Stop)
	s.createTables()
	for _, id := range template.IDs("AWS::KMS::Key", "AWS::KMS::ReplicaKey") {
		c.AddKey(s.attribute(id, "Arn"))
	}
	s.createSecrets()
	for _, id := range template.IDs("AWS::Lambda::Function") {
		s.function(id)
	}
	s.permissions = slices.Collect(maps.Values(each[permission](s, "AWS::Lambda::Permission")))
	s.addRoutes()
	for id, resource := range template.Resources {
		if strings.HasPrefix(resource.Type, "Custom::") {
			s.customResource(id)
		}
	}
	return s
}

// Stop is the loss of the region: functions die wherever they are, and the gateway answers 503.
func (s *Stack) Stop() {
	s.stopped.Store(true)
	for _, f := range s.functions {
		f.kill()
	}
}

// Output returns one of the template's outputs, or "" if it has none of that name.
func (s *Stack) Output(name string) string {
	value, _ := s.resolve(s.template.Outputs[name].Value).(string)
	return value
}

// Secret reads a secret in the stack's region, by name or ARN.
func (s *Stack) Secret(id string) (value string) {
	s.cloud.locked(func() { value = s.cloud.secrets[secretARN(s.region, id)] })
	require.NotEmpty(s.t, value, "no secret %s in %s", id, s.region)
	return value
}

// replica is an entry in the replicas of a table or a secret.
type replica struct {
	Region           string
	SSESpecification struct{ KMSMasterKeyID string }
}

func (s *Stack) createTables() {
	for _, id := range s.template.IDs("AWS::DynamoDB::Table", "AWS::DynamoDB::GlobalTable") {
		input := properties[dynamodb.CreateTableInput](s, id)
		input.TableName = new(s.ref(id))
		input.SSESpecification, input.StreamSpecification = nil, nil // CloudFormation spells these differently
		_, err := tabletest.DynamoClient(s.cloud.dynamoDB).CreateTable(s.t.Context(), &input)
		require.NoError(s.t, err)

		own := properties[replica](s, id)
		own.Region = s.region
		for _, r := range append([]replica{own}, properties[struct{ Replicas []replica }](s, id).Replicas...) {
			s.cloud.locked(func() {
				s.cloud.tables[arn("dynamodb", r.Region, "table/"+*input.TableName)] = r.SSESpecification.KMSMasterKeyID
			})
		}
	}
}

func (s *Stack) createSecrets() {
	for id, secret := range each[struct {
		SecretString         string
		GenerateSecretString struct{ PasswordLength int }
		ReplicaRegions       []replica
	}](s, "AWS::SecretsManager::Secret") {
		value := secret.SecretString
		for len(value) < secret.GenerateSecretString.PasswordLength {
			value += rand.Text()[:1]
		}
		name := s.name(id, "Name")
		for _, r := range append(secret.ReplicaRegions, replica{Region: s.region}) {
			s.cloud.locked(func() { s.cloud.secrets[secretARN(r.Region, name)] = value })
		}
	}
}

// customResource creates one on first need, and returns its attributes.
func (s *Stack) customResource(id string) map[string]string {
	if _, created := s.custom[id]; !created {
		s.custom[id] = s.Notify(id, cfn.RequestCreate)
	}
	return s.custom[id]
}

// Notify calls a custom resource's function as CloudFormation does, and requires its success.
func (s *Stack) Notify(id string, kind cfn.RequestType) map[string]string {
	sent := s.Ask(id, kind)
	require.Equal(s.t, "SUCCESS", sent.Status, "%s %v", sent.Reason, s.cloud.Refusals())
	return sent.Data
}

// Response is a custom resource's answer to CloudFormation.
type Response struct {
	Status, Reason string
	Data           map[string]string
}

// Ask is Notify where failure is an answer too.
func (s *Stack) Ask(id string, kind cfn.RequestType) Response {
	responses := make(chan Response, 1)
	bucket := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var sent Response
		_ = json.NewDecoder(r.Body).Decode(&sent)
		responses <- sent
	}))
	defer bucket.Close()
	given := properties[map[string]any](s, id)
	_, err := s.function(functionID(given["ServiceToken"].(string))).Invoke(cfn.Event{
		RequestType: kind, ResponseURL: bucket.URL, ResourceType: s.template.Resources[id].Type, LogicalResourceID: id, ResourceProperties: given,
	})
	require.NoError(s.t, err)
	require.Len(s.t, responses, 1, "%s did not answer CloudFormation", id)
	return <-responses
}
