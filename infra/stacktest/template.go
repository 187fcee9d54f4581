//go:build linux

package stacktest

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Account is the account that stacks are deployed in.
const Account = "111122223333"

// urlSuffix can never resolve, should a gateway's address escape being made local.
const urlSuffix = "sluice.invalid"

// Template is a CloudFormation template. A test may edit it before deploying it.
type Template struct {
	Resources map[string]*Resource
	Outputs   map[string]struct{ Value any }
	assets    string
}

// Resource is an entry of a template, its properties unresolved.
type Resource struct {
	Type           string
	DeletionPolicy string
	DependsOn      []string
	Properties     map[string]any
}

// Load reads a template from a cloud assembly.
func Load(t testing.TB, path string) *Template {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	template := &Template{assets: filepath.Dir(path)}
	require.NoError(t, json.Unmarshal(text, template))
	return template
}

// IDs returns the logical ids of the resources of some types, sorted.
func (t *Template) IDs(types ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Resources)), func(id string) bool {
		return !slices.Contains(types, t.Resources[id].Type)
	})
}

// Bootstrap returns the path of a function's binary.
func (t *Template) Bootstrap(id string) string {
	archive := t.Resources[id].Properties["Code"].(map[string]any)["S3Key"].(string)
	return filepath.Join(t.assets, "asset."+strings.TrimSuffix(archive, ".zip"), "bootstrap")
}

// properties resolves a resource's properties into the fields of T.
func properties[T any](s *Stack, id string) T {
	var decoded T
	text, err := json.Marshal(s.resolve(s.template.Resources[id].Properties))
	require.NoError(s.t, err)
	require.NoError(s.t, json.Unmarshal(text, &decoded), id)
	return decoded
}

// each resolves all resources of a type.
func each[T any](s *Stack, kind string) map[string]T {
	all := map[string]T{}
	for _, id := range s.template.IDs(kind) {
		all[id] = properties[T](s, id)
	}
	return all
}

func (s *Stack) resolve(value any) any {
	switch value := value.(type) {
	case []any:
		resolved := make([]any, len(value))
		for i, element := range value {
			resolved[i] = s.resolve(element)
		}
		return resolved
	case map[string]any:
		resolved := map[string]any{}
		for key, element := range value {
			if resolved[key] = s.resolve(element); key == "Ref" || strings.HasPrefix(key, "Fn::") {
				return s.expand(s.call(key, resolved[key]))
			}
		}
		return resolved
	case string:
		return s.expand(value)
	default:
		return value
	}
}

func (s *Stack) call(function string, argument any) string {
	arguments, _ := argument.([]any)
	switch function {
	case "Ref":
		return s.ref(argument.(string))
	case "Fn::GetAtt":
		return s.attribute(arguments[0].(string), arguments[1].(string))
	case "Fn::Sub":
		return os.Expand(argument.(string), s.ref)
	case "Fn::Join":
		var parts []string
		for _, part := range arguments[1].([]any) {
			parts = append(parts, part.(string))
		}
		return strings.Join(parts, arguments[0].(string))
	}
	s.t.Fatalf("the template uses %s, which stacktest does not know", function)
	return ""
}

var secretReference = regexp.MustCompile(`^\{\{resolve:secretsmanager:([^:]+):SecretString:::\}\}$`)

// expand resolves dynamic references, and points gateways' addresses at their stand-ins.
func (s *Stack) expand(text string) string {
	if reference := secretReference.FindStringSubmatch(text); reference != nil {
		return s.Secret(reference[1])
	}
	for id, front := range s.fronts {
		text = strings.ReplaceAll(text, fmt.Sprintf("https://%s.execute-api.%s.%s", id, s.region, urlSuffix), front.URL)
	}
	return text
}

func (s *Stack) arn(service, resource string) string { return arn(service, s.region, resource) }

func arn(service, region, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, region, Account, resource)
}

func (s *Stack) ref(id string) string {
	pseudo := map[string]string{"AWS::Region": s.region, "AWS::AccountId": Account, "AWS::Partition": "aws", "AWS::URLSuffix": urlSuffix}
	if value, found := pseudo[id]; found {
		return value
	}
	resource := s.template.Resources[id]
	require.NotNil(s.t, resource, "the template refers to %s, which it lacks", id)
	switch resource.Type {
	case "AWS::SecretsManager::Secret":
		return secretARN(s.region, s.name(id, "Name"))
	case "AWS::SNS::Topic":
		return s.arn("sns", id)
	case "AWS::DynamoDB::Table", "AWS::DynamoDB::GlobalTable":
		return s.name(id, "TableName")
	case "AWS::ApiGateway::Stage":
		return s.name(id, "StageName")
	default:
		return id
	}
}

// name is a resource's own name, or else its logical id.
func (s *Stack) name(id, property string) string {
	if name, named := s.resolve(s.template.Resources[id].Properties[property]).(string); named {
		return name
	}
	return id
}

func (s *Stack) attribute(id, name string) string {
	resource := s.template.Resources[id]
	require.NotNil(s.t, resource, "the template refers to %s, which it lacks", id)
	if strings.HasPrefix(resource.Type, "Custom::") {
		return s.customResource(id)[name]
	}
	switch resource.Type + " " + name {
	case "AWS::DynamoDB::Table Arn", "AWS::DynamoDB::GlobalTable Arn":
		return s.arn("dynamodb", "table/"+s.ref(id))
	case "AWS::KMS::Key Arn":
		if resource.Properties["MultiRegion"] == true {
			id = "mrk-" + id
		}
		return s.arn("kms", "key/"+id)
	case "AWS::KMS::ReplicaKey Arn":
		_, primary, _ := strings.Cut(properties[struct{ PrimaryKeyArn string }](s, id).PrimaryKeyArn, ":key/")
		return s.arn("kms", "key/"+primary)
	case "AWS::Lambda::Function Arn":
		return s.arn("lambda", "function:"+id)
	case "AWS::Lambda::Url FunctionUrl":
		return s.fronts[id].URL + "/"
	case "AWS::Logs::LogGroup Arn":
		return s.arn("logs", "log-group:"+id+":*")
	case "AWS::Events::Rule Arn":
		return s.arn("events", "rule/"+id)
	case "AWS::IAM::Role Arn", "AWS::ApiGateway::RestApi RootResourceId":
		return id
	}
	s.t.Fatalf("the template reads %s of an %s, which stacktest does not know", name, resource.Type)
	return ""
}
