//go:build linux

package stacktest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// call is what IAM sees of a request.
type call struct {
	action, resource string
	context          map[string]string
}

type statement struct {
	Effect           string
	Action, Resource oneOrMany
	Condition        map[string]map[string]string
}

type oneOrMany []string

func (list *oneOrMany) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(list))
}

func (list oneOrMany) covers(text string) bool {
	return slices.ContainsFunc(list, func(pattern string) bool { return like(pattern, text) })
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

func like(pattern, text string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == text
	}
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(text)
}

func (s statement) applies(c call) bool {
	if !s.Action.covers(c.action) || !s.Resource.covers(c.resource) {
		return false
	}
	for operator, tests := range s.Condition {
		for key, want := range tests {
			got, present := c.context[key]
			holds := map[string]bool{
				"StringEquals": present && got == want,
				"StringLike":   present && like(want, got),
				"Null":         present == (want == "false"),
			}
			if !holds[operator] {
				return false
			}
		}
	}
	return true
}

// allows follows IAM: one statement must allow the call, and none may deny it.
func allows(policy []statement, c call) bool {
	allowed := false
	for _, s := range policy {
		if s.applies(c) {
			if s.Effect != "Allow" {
				return false
			}
			allowed = true
		}
	}
	return allowed
}

// policyOf gathers the statements attached to a role.
func (s *Stack) policyOf(role string) []statement {
	var statements []statement
	for _, policy := range each[struct {
		Roles          []string
		PolicyDocument struct{ Statement []statement }
	}](s, "AWS::IAM::Policy") {
		if slices.Contains(policy.Roles, role) {
			statements = append(statements, policy.PolicyDocument.Statement...)
		}
	}
	return statements
}

type permission struct{ Action, FunctionName, Principal, SourceArn string }

// mayInvoke checks a function's resource policy.
func (s *Stack) mayInvoke(f *Function, action, principal, source string) bool {
	for _, p := range s.permissions {
		if p.Action == action && functionID(p.FunctionName) == f.id && p.Principal == principal && (p.SourceArn == "" || like(p.SourceArn, source)) {
			return true
		}
	}
	s.cloud.refuse("%s may not %s on %s from %q", principal, action, f.Name, source)
	return false
}

var functionInARN = regexp.MustCompile(`:function:(\w+)`)

// functionID finds the logical id in a function's name, its ARN or an integration's URI.
func functionID(reference string) string {
	if found := functionInARN.FindStringSubmatch(reference); found != nil {
		return found[1]
	}
	return reference
}
