package console

import (
	"slices"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

var allLevels = []wire.Level{wire.LevelAlert, wire.LevelWarning, wire.LevelOK}

func (v *visit) rules() error { return v.showRules(nil) }

func (v *visit) showRules(made *secret) error {
	items, err := client.Collect(v.api.NotificationRules(v.ctx))
	if err != nil {
		return err
	}
	return v.render("rules", "Notifications", listPage[wire.NotificationRule]{Items: items, Secret: made})
}

// ruleForm edits the rule that the address names, or makes one.
func (v *visit) ruleForm() (title string, f *form) {
	f = newForm("Save rule", section{Title: "Send to", Help: "A webhook or an SNS topic, not both.", Fields: []*field{
		{Name: "webhook", Label: "Webhook URL", Placeholder: "https://example.com/hooks/sluice", Help: "Gets a signed POST. On AWS it must be HTTPS and public."},
		{Name: "snsTopic", Label: "SNS topic ARN", Placeholder: "arn:aws:sns:us-east-1:123456789012:alerts"},
	}}, section{Title: "Which alerts", Fields: []*field{
		{Name: "queues", Label: "Queues and topics", Placeholder: "All", Help: "A name, or a pattern such as orders.*"},
		{Name: "team", Label: "Team", Placeholder: "All"},
		{Name: "levels.alert", Label: "Alerts", Kind: checkbox, Value: "true"},
		{Name: "levels.warning", Label: "Warnings", Kind: checkbox, Value: "true"},
		{Name: "levels.ok", Label: "Recoveries", Kind: checkbox, Value: "true"},
	}})
	if name := v.Param("name"); name != "" {
		return "Rule " + name, f
	}
	f.Sections[0].Fields = slices.Insert(f.Sections[0].Fields, 0, &field{Name: "name", Label: "Rule name", Required: true, Wide: true})
	return "New notification rule", f
}

func (v *visit) rulePage() error {
	title, f := v.ruleForm()
	if name := v.Param("name"); name != "" {
		rule, err := v.api.NotificationRule(v.ctx, name)
		if err != nil {
			return err
		}
		for _, level := range allLevels {
			if len(rule.Levels) > 0 && !slices.Contains(rule.Levels, level) {
				f.field("levels." + string(level)).Value = ""
			}
		}
		if err := f.fill(rule); err != nil {
			return err
		}
	}
	return v.render("form", title, f)
}

func (v *visit) saveRule() error {
	title, f := v.ruleForm()
	f.read(v.r)
	rule, err := v.putRule(f)
	switch {
	case err != nil:
		v.refuse(f, err)
		return v.render("form", title, f)
	case rule.Secret != "":
		return v.showRules(&secret{
			Title: "Saved rule " + rule.Name, Help: "Its requests are signed with this secret, which is not shown again.",
			Values: []secretValue{{"Signing secret", rule.Secret}},
		})
	}
	return v.done(v.URL("rules"), "Saved rule %s.", rule.Name)
}

func (v *visit) putRule(f *form) (rule wire.NotificationRule, err error) {
	name := v.Param("name")
	if name == "" {
		name = f.text("name")
		if err := requireNew(name, func() error { _, err := v.api.NotificationRule(v.ctx, name); return err }); err != nil {
			return rule, err
		}
	}
	patch, err := f.patch()
	if err != nil {
		return rule, err
	}
	levels := slices.DeleteFunc(slices.Clone(allLevels), func(level wire.Level) bool { return f.text("levels."+string(level)) == "" })
	if len(levels) == 0 {
		return rule, problem.Invalid("levels", "tick at least one kind of alert")
	}
	delete(patch, "name")
	patch["levels"] = levels
	return v.api.PutNotificationRule(v.ctx, name, patch)
}

func (v *visit) confirmDeleteRule() error {
	return v.confirm("Delete rule "+v.Param("name")+"?", confirmation{
		Text: "Its target gets no more alerts, and sends that have failed are not tried again.", Button: "Delete the rule", Back: v.URL("rules"),
	})
}

func (v *visit) deleteRule() error {
	if err := v.api.DeleteNotificationRule(v.ctx, v.Param("name")); err != nil {
		return err
	}
	return v.done(v.URL("rules"), "Deleted rule %s.", v.Param("name"))
}
