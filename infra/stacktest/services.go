//go:build linux

package stacktest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
)

// target is the operation of a request in AWS's JSON protocol.
func (r request) target() string {
	_, name, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	return name
}

func (c *Cloud) tableOperation(r request) (operation, error) {
	var input struct {
		TableName, IndexName string
		RequestItems         map[string]json.RawMessage
	}
	if err := json.Unmarshal(r.body, &input); err != nil {
		return operation{}, err
	}
	for name := range input.RequestItems {
		input.TableName = name
	}
	resource := arn("dynamodb", r.region, "table/"+input.TableName)
	key, exists := c.tables[resource]
	if !exists {
		return operation{}, fmt.Errorf("no table %s", resource)
	}
	if input.IndexName != "" {
		resource += "/index/" + input.IndexName
	}
	op := operation{calls: []call{{action: "dynamodb:" + r.target(), resource: resource}}, serve: c.forwardToTable}
	if key != "" {
		op.calls = append(op.calls, call{"kms:Decrypt", key, map[string]string{"kms:ViaService": "dynamodb." + r.region + ".amazonaws.com"}})
	}
	if region := c.eventual[input.TableName]; region != "" && r.target() == "DescribeTable" {
		op.serve = answer(object{"Table": object{"Replicas": []object{{"RegionName": region}}}})
	}
	isWrite := r.target() == "PutItem" || r.target() == "UpdateItem" || r.target() == "DeleteItem"
	if isWrite && c.ConflictEvery > 0 && c.writes.Add(1)%c.ConflictEvery == 0 {
		op.serve = func(w http.ResponseWriter, _ *http.Request) { fail(w, "ReplicatedWriteConflictException") }
	}
	return op, nil
}

func (c *Cloud) forwardToTable(w http.ResponseWriter, r *http.Request) {
	target, _ := url.Parse(c.dynamoDB)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ServeHTTP(w, r)
}

func (c *Cloud) keyOperation(r request) (operation, error) {
	var input struct {
		KeyID             string
		EncryptionContext map[string]string
	}
	if err := json.Unmarshal(r.body, &input); err != nil {
		return operation{}, err
	}
	if !c.keys[input.KeyID] {
		return operation{}, fmt.Errorf("no key %s", input.KeyID)
	}
	needed := call{"kms:" + r.target(), input.KeyID, map[string]string{}}
	for name, value := range input.EncryptionContext {
		needed.context["kms:EncryptionContext:"+name] = value
	}
	return operation{[]call{needed}, c.kms.ServeHTTP}, nil
}

// secretARN completes a secret's name with the suffix that Secrets Manager adds.
func secretARN(region, id string) string {
	if strings.HasPrefix(id, "arn:") {
		return id
	}
	return arn("secretsmanager", region, "secret:"+id+"-Ab12Cd")
}

func (c *Cloud) secretOperation(r request) (operation, error) {
	var input struct{ SecretID string }
	if err := json.Unmarshal(r.body, &input); err != nil {
		return operation{}, err
	}
	resource := secretARN(r.region, input.SecretID)
	value, exists := c.secrets[resource]
	if !exists || !strings.HasPrefix(resource, arn("secretsmanager", r.region, "")) {
		return operation{}, fmt.Errorf("no secret %s in %s", input.SecretID, r.region)
	}
	return operation{[]call{{action: "secretsmanager:" + r.target(), resource: resource}}, answer(map[string]string{"SecretString": value})}, nil
}

func (c *Cloud) topicOperation(r request) (operation, error) {
	form, err := url.ParseQuery(string(r.body))
	topic := form.Get("TopicArn")
	if !strings.HasPrefix(topic, arn("sns", r.region, "")) {
		return operation{}, fmt.Errorf("no topic %s in %s", topic, r.region)
	}
	return operation{[]call{{action: "sns:" + form.Get("Action"), resource: topic}}, func(w http.ResponseWriter, _ *http.Request) {
		c.locked(func() { c.published = append(c.published, topic) })
		_, _ = io.WriteString(w, "<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>")
	}}, err
}

func (c *Cloud) quotaOperation(r request) (operation, error) {
	if !strings.Contains(r.URL.Path, "/account-settings") {
		return operation{}, fmt.Errorf("no stand-in for Lambda's %s", r.URL.Path)
	}
	limits := map[string]int{"ConcurrentExecutions": c.Quota, "UnreservedConcurrentExecutions": c.Quota}
	return operation{[]call{{action: "lambda:GetAccountSettings", resource: "*"}}, answer(map[string]map[string]int{"AccountLimit": limits})}, nil
}
