// Package notify sends alerts to SNS topics and webhooks, by each project's rules.
package notify

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/history"
	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	maxRules      = 50
	maxTeamBytes  = 256
	maxPatchBytes = 16 << 10
)

// A FIFO topic's name has a dot, so it does not fit.
var topicARN = regexp.MustCompile(`^arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[A-Za-z0-9_-]{1,256}$`)

// Rules stores notification rules.
type Rules struct {
	Table table.Table
	Clock clock.Clock
	// RootSecret is what signing secrets are derived from, so that the table holds none.
	RootSecret func(context.Context) (string, error)
	// PublicOnly requires webhooks to be HTTPS, to public addresses.
	PublicOnly bool
}

type rule struct {
	Rule wire.NotificationRule `json:"rule"`
	// Salt is set while the rule has a webhook.
	Salt string `json:"salt,omitempty"`
}

func (r rule) matches(a wire.Alert) bool {
	return alert.Fits(a, r.Rule.Queues, r.Rule.Team) && (len(r.Rule.Levels) == 0 || slices.Contains(r.Rule.Levels, a.Level))
}

func ruleKey(project, name string) table.Key {
	return table.Key{PK: "notifications#" + project, SK: name}
}

// Put creates or edits a rule by a merge patch of its settings. The secret is
// returned only when the rule gains a webhook.
func (r Rules) Put(ctx context.Context, project, name string, patch wire.Patch) (result wire.NotificationRule, created bool, err error) {
	stored, err := r.load(ctx, project, name)
	if created = errors.Is(err, problem.NotFound); created {
		stored.Value.Rule, err = wire.NotificationRule{Name: name, CreatedAt: r.Clock.Now()}, r.checkRoom(ctx, project)
	}
	if err != nil {
		return result, false, err
	}
	own := &stored.Value
	if own.Rule.NotificationSettings, err = r.patched(own.Rule.NotificationSettings, patch); err != nil {
		return result, false, err
	}
	result = own.Rule
	if result.Webhook == "" {
		own.Salt = ""
	} else if own.Salt == "" {
		own.Salt = rand.Text()
		if result.Secret, err = r.secret(ctx, *own); err != nil {
			return wire.NotificationRule{}, false, err
		}
	}
	if err = stored.Save(ctx, r.Table, nil); errors.Is(err, document.ErrChanged) {
		err = problem.New(problem.Conflict, "notification rule %q was changed meanwhile; try again", name)
	}
	return result, created, err
}

func (r Rules) checkRoom(ctx context.Context, project string) error {
	all, err := r.all(ctx, project)
	if len(all) >= maxRules {
		return problem.New(problem.Conflict, "a project may have at most %d notification rules; delete one first", maxRules)
	}
	return err
}

func (r Rules) patched(current wire.NotificationSettings, patch wire.Patch) (settings wire.NotificationSettings, err error) {
	if len(patch) > maxPatchBytes || patch.Kind() != '{' {
		return settings, problem.Invalid("the request", "must be an object of at most %d bytes", maxPatchBytes)
	}
	if err := wire.UnmarshalRequest(patch, new(wire.NotificationSettings)); err != nil {
		return settings, err
	}
	merged, err := wire.Marshal(current)
	if err == nil {
		merged, err = jsonpatch.MergePatch(merged, patch)
	}
	if err == nil {
		err = wire.Unmarshal(merged, &settings)
	}
	return settings, cmp.Or(err, r.check(settings))
}

func (r Rules) check(settings wire.NotificationSettings) error {
	for i, level := range settings.Levels {
		if err := alert.CheckLevel(fmt.Sprintf("levels[%d]", i), level); err != nil {
			return err
		}
	}
	if err := catalog.CheckPattern("queues", cmp.Or(settings.Queues, "*")); err != nil {
		return err
	}
	switch {
	case len(settings.Team) > maxTeamBytes:
		return problem.Invalid("team", "must have at most %d bytes", maxTeamBytes)
	case (settings.SNSTopic == "") == (settings.Webhook == ""):
		return problem.Invalid("webhook", "or snsTopic must be set, and not both")
	case settings.Webhook != "":
		return checkWebhook(settings.Webhook, r.PublicOnly)
	case !topicARN.MatchString(settings.SNSTopic):
		return problem.Invalid("snsTopic", "must be the ARN of a standard SNS topic, such as arn:aws:sns:us-east-1:123456789012:alerts")
	}
	return nil
}

func (r Rules) secret(ctx context.Context, of rule) (string, error) {
	root, err := r.RootSecret(ctx)
	if err != nil {
		return "", fmt.Errorf("read the root secret: %w", err)
	}
	key, err := hkdf.Key(sha256.New, []byte(root), []byte(of.Salt), "sluice webhook secrets", 32)
	return "whsec_" + base64.StdEncoding.EncodeToString(key), err
}

func (r Rules) load(ctx context.Context, project, name string) (document.Document[rule], error) {
	if err := catalog.CheckName("name", name); err != nil {
		return document.Document[rule]{}, err
	}
	stored, err := document.Load[rule](ctx, r.Table, ruleKey(project, name))
	if err == nil && !stored.Exists() {
		err = problem.New(problem.NotFound, "notification rule %q does not exist in project %q", name, project)
	}
	return stored, err
}

// Get returns a rule without its secret.
func (r Rules) Get(ctx context.Context, project, name string) (wire.NotificationRule, error) {
	stored, err := r.load(ctx, project, name)
	return stored.Value.Rule, err
}

// Delete removes a rule, and ends its retries.
func (r Rules) Delete(ctx context.Context, project, name string) error {
	stored, err := r.load(ctx, project, name)
	if err != nil {
		return err
	}
	return r.Table.Delete(ctx, stored.Key)
}

// List returns all of a project's rules by name.
func (r Rules) List(ctx context.Context, project string) ([]wire.NotificationRule, error) {
	all, err := r.all(ctx, project)
	rules := make([]wire.NotificationRule, len(all))
	for i, stored := range all {
		rules[i] = stored.Rule
	}
	return rules, err
}

func (r Rules) all(ctx context.Context, project string) ([]rule, error) {
	var all []rule
	for row, err := range table.EachRow(ctx, r.Table, table.Span{Partition: ruleKey(project, "").PK}) {
		if err != nil {
			return nil, fmt.Errorf("list notification rules: %w", err)
		}
		stored, err := document.Decode[rule](row.Key, row.Item)
		if err != nil {
			return nil, err
		}
		all = append(all, stored.Value)
	}
	return all, nil
}

// ForgetProject deletes a project's rules, which must not get the alerts of a later project of the same name.
func (r Rules) ForgetProject(ctx context.Context, project string) error {
	return history.Erase(ctx, r.Table, table.Span{Partition: ruleKey(project, "").PK})
}
