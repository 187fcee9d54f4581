package console

import (
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const (
	intervalField = "monitor.intervalSeconds"
	none          = "None"
)

var (
	notForTopics = []string{"active", "children", "ordered"}
	ofAChild     = []string{"active", "team", "monitor.enabled"}
)

func generalSection() section {
	return section{Title: "General", Fields: []*field{
		{Name: "team", Label: "Team", Help: "Who looks after it. Notification rules can filter by team."},
		{Name: "capacity", Label: "Capacity", Kind: number, Placeholder: "The project's limit", Help: "Publishes are refused beyond this many pending messages."},
		{Name: "dedupSeconds", Label: "Deduplication window (seconds)", Kind: number, Placeholder: "300"},
		{Name: "replaySeconds", Label: "Keep acked messages (seconds)", Kind: number, Placeholder: none, Help: "So that they can be replayed."},
		{Name: "children", Label: "Child queues", Kind: number, Placeholder: "1", Help: "1 is none; 2, 4, 8, 16, 32 or 64 spread the load."},
		{Name: "active", Label: "Active", Kind: checkbox, Value: "true", Help: "A paused queue takes publishes and leases nothing."},
		{Name: "shared", Label: "Shared", Kind: checkbox, Help: "Keys of other projects can publish and consume."},
		{Name: "encrypted", Label: "Encrypted", Kind: checkbox, Help: "Bodies are sealed with the deployment's key."},
		{Name: "ordered", Label: "Ordered", Kind: checkbox, Help: "Strict order for each message key."},
	}}
}

func monitorSection() section {
	fields := []*field{
		{Name: intervalField, Label: "Poll every (seconds)", Kind: number, Wide: true, Placeholder: "No monitor",
			Help: "5 or more; on AWS polls are at least a minute apart. Leave it empty for no monitor."},
	}
	for _, threshold := range [][3]string{
		{"backlog", "Backlog", "messages"}, {"ageSeconds", "Oldest age", "seconds"},
		{"idleSeconds", "No consumer leasing", "seconds"}, {"connectionSeconds", "Unreadable", "seconds"},
	} {
		path, label, unit := "monitor."+threshold[0], threshold[1], " ("+threshold[2]+")"
		fields = append(fields,
			&field{Name: path + ".warn", Label: label + ": warning" + unit, Kind: number, Placeholder: none},
			&field{Name: path + ".alert", Label: label + ": alert" + unit, Kind: number, Placeholder: none})
	}
	return section{Title: "Monitor", Help: "Raises an alert when a figure reaches a threshold, and again when it recovers.", Fields: append(fields,
		&field{Name: "monitor.enabled", Label: "Monitor running", Kind: checkbox, Value: "true", Help: "Untick to pause it and keep its thresholds."},
		&field{Name: "monitor.trackHistory", Label: "Track history", Kind: checkbox, Help: "Keep each poll, for the chart."},
		&field{Name: "monitor.cloudWatchAlarms", Label: "CloudWatch alarms", Kind: checkbox, Value: "true", Help: "On AWS, one billed alarm for each threshold."},
	)}
}

func deliverySections() []section {
	return []section{{Title: "Delivery", Folded: true, Fields: []*field{
		{Name: "leaseSeconds", Label: "Lease (seconds)", Kind: number, Placeholder: "70", Help: "How long a consumer has before a message comes back."},
		{Name: "delivery", Label: "Guarantee", Kind: choice, Value: string(wire.AtLeastOnce), Options: []string{string(wire.AtLeastOnce), string(wire.AtMostOnce)}},
		{Name: "backoffSeconds.min", Label: "First retry after (seconds)", Kind: number, Placeholder: "1"},
		{Name: "backoffSeconds.max", Label: "Longest wait to retry (seconds)", Kind: number, Placeholder: "900"},
		{Name: "delaySeconds", Label: "Default delay (seconds)", Kind: number, Placeholder: none},
		{Name: "maxBacklog", Label: "Most that one consumer may hold", Kind: number, Placeholder: "No limit"},
		{Name: "priority", Label: "Priority expression", Wide: true, Placeholder: `body.tier == "gold" ? 10 : 0`},
	}}, {Title: "Dead letters", Folded: true, Fields: []*field{
		{Name: "maxDeliveries", Label: "Most deliveries", Kind: number, Placeholder: "10", Help: "0 is no limit."},
		{Name: "maxCancels", Label: "Most cancels", Kind: number, Placeholder: "0", Help: "0 is no limit."},
		{Name: "expireSeconds", Label: "Expire after (seconds)", Kind: number, Placeholder: "Never"},
		{Name: "deadLetterQueue", Label: "Dead-letter queue", Placeholder: "Its own name with .dead"},
		{Name: "onExpire", Label: "Routing by reason", Kind: object, Wide: true, Placeholder: `{"time_limit": {"discard": true, "alert": true}}`},
	}}}
}

// settingsForm offers only what can be edited on this destination.
func settingsForm(button string, d wire.Destination) *form {
	f := newForm(button, generalSection(), monitorSection())
	if d.Kind == wire.Queue && d.Base == "" {
		f.Sections = append(f.Sections, deliverySections()...)
	}
	for i := range f.Sections {
		f.Sections[i].Fields = slices.DeleteFunc(f.Sections[i].Fields, func(one *field) bool {
			return d.Kind == wire.Topic && slices.Contains(notForTopics, one.Name) || d.Base != "" && !slices.Contains(ofAChild, one.Name)
		})
	}
	if d.Base != "" {
		f.Sections[0].Help = "All other settings follow " + d.Base + "."
	}
	return f
}

func settingsPatch(f *form) (client.Patch, error) {
	patch, err := f.patch()
	if interval := f.field(intervalField); err == nil && interval.Value == "" && interval.Was != "" {
		patch["monitor"] = nil
	}
	return patch, err
}

func (v *visit) settingsPage() error {
	d, err := v.destination()
	if err != nil {
		return err
	}
	f := settingsForm("Save changes", *v.Subject)
	if err := f.fill(v.Subject); err != nil {
		return err
	}
	return v.render("form", d.Name(), f)
}

func (v *visit) saveSettings() error {
	d, err := v.destination()
	if err != nil {
		return err
	}
	f := settingsForm("Save changes", *v.Subject)
	f.read(v.r)
	patch, err := settingsPatch(f)
	if err == nil && len(patch) > 0 {
		_, err = d.Edit(v.ctx, patch)
	}
	if err != nil {
		v.refuse(f, err)
		return v.render("form", d.Name(), f)
	}
	return v.done(v.About(*v.Subject, "destination"), "Saved the settings of %s.", d.Name())
}

func (v *visit) createForm() (wire.Kind, *form) {
	kind := wire.Queue
	if v.Param("kind") == string(wire.Topic) {
		kind = wire.Topic
	}
	f := settingsForm("Create "+string(kind), wire.Destination{Kind: kind})
	name := &field{Name: "name", Label: "Name", Required: true, Wide: true, Help: "Letters, digits, dots, dashes and underscores."}
	f.Sections[0].Fields = slices.Insert(f.Sections[0].Fields, 0, name)
	return kind, f
}

func (v *visit) createPage() error {
	kind, f := v.createForm()
	if err := f.fill(struct{}{}); err != nil {
		return err
	}
	return v.render("form", "New "+string(kind), f)
}

func (v *visit) create() error {
	kind, f := v.createForm()
	f.read(v.r)
	created, err := v.createFrom(kind, f)
	if err != nil {
		v.refuse(f, err)
		return v.render("form", "New "+string(kind), f)
	}
	return v.done(v.About(created, "destination"), "Created %s %s.", kind, created.Name)
}

func (v *visit) createFrom(kind wire.Kind, f *form) (wire.Destination, error) {
	d := v.api.Destination(kind, f.text("name"))
	if err := requireNew(d.Name(), func() error { _, err := d.Get(v.ctx); return err }); err != nil {
		return wire.Destination{}, err
	}
	patch, err := settingsPatch(f)
	if err != nil {
		return wire.Destination{}, err
	}
	delete(patch, "name")
	return d.Put(v.ctx, patch)
}

// requireNew keeps a form for something new from editing what exists, as a PUT would.
func requireNew(name string, get func() error) error {
	if err := catalog.CheckName("name", name); err != nil {
		return err
	}
	err := get()
	if err == nil {
		return problem.New(problem.NameTaken, "this name is taken; choose another").At("name")
	} else if client.Missing(err) {
		return nil
	}
	return err
}
