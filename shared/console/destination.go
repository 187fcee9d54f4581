package console

import (
	"bytes"
	"cmp"
	"mime"
	"slices"
	"strconv"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

type figuresPage struct {
	Status   wire.Status
	Activity wire.Activity
	// WithChildren says that the figures cover a base's children too.
	WithChildren bool
	Chart        chart
}

func (v *visit) days() (int, error) {
	days, err := strconv.Atoi(cmp.Or(v.Param("days"), "7"))
	if err != nil {
		return 0, problem.Invalid("days", "must be a whole number")
	}
	return days, nil
}

func (v *visit) figures() error {
	d, err := v.destination()
	if err != nil {
		return err
	}
	var page figuresPage
	var past chart
	err = fan.All(v.ctx, func() (err error) {
		page, err = v.readFigures(d)
		return err
	}, func() (err error) {
		// A refresh replaces only the figures, so it need not pay for the history.
		if !v.refreshing() {
			past, err = v.chart(d)
		}
		return err
	})
	if err != nil {
		return err
	}
	page.Chart = past
	return v.render("destination", d.Name(), page)
}

// readFigures gives a base the figures of its row in the list, which another project's keys cannot read.
func (v *visit) readFigures(d client.Destination) (figuresPage, error) {
	if hasChildren(*v.Subject) && !v.Caller.Outside(v.Project) {
		list, err := v.api.Overview(v.ctx, wire.OverviewQuery{Kind: wire.Queue, Names: []string{d.Name()}, Recent: v.refreshing()})
		if err != nil {
			return figuresPage{}, err
		}
		if len(list.Items) == 1 && list.Items[0].Error == "" {
			return figuresPage{Status: list.Items[0].Status, Activity: list.Items[0].Activity, WithChildren: len(list.Items[0].Children) > 0}, nil
		}
	}
	live, err := d.Activity(v.ctx)
	return figuresPage{Status: live.Status, Activity: live.Activity}, err
}

// Family links a base to its children.
func (v *visit) Family() []string {
	var names []string
	for n := 1; hasChildren(*v.Subject) && n <= v.Subject.Children; n++ {
		names = append(names, catalog.Queue(v.Project, v.Subject.Name).Child(n).Name)
	}
	return names
}

func (v *visit) samples() error {
	d, err := v.destination()
	if err != nil {
		return err
	}
	page, err := client.Page[wire.Sample](v.ctx, v.api, v.params("100", "days"), string(d.Kind())+"s", d.Name(), "samples")
	if err != nil {
		return err
	}
	return v.render("samples", d.Name(), page)
}

func (v *visit) export() error {
	d, err := v.destination()
	if err != nil {
		return err
	}
	days, err := v.days()
	if err != nil {
		return err
	}
	var rows bytes.Buffer
	if err := d.ExportSamples(v.ctx, days, &rows); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.Name() + ".csv"}))
	_, _ = rows.WriteTo(v.w) // A browser that has gone cannot be told.
	return nil
}

func (v *visit) pause() error {
	q, err := v.queue()
	if err != nil {
		return err
	}
	active, notice := v.r.PostFormValue("active") == "true", "Paused. %s takes publishes and leases nothing."
	if active {
		notice = "Resumed %s."
	}
	if _, err := q.Edit(v.ctx, client.Patch{"active": active}); err != nil {
		return err
	}
	return v.done(v.About(*v.Subject, "destination"), notice, q.Name())
}

func (v *visit) confirmDelete() error {
	d, err := v.destination()
	if err != nil {
		return err
	}
	c := confirmation{Button: "Delete " + d.Name(), Back: v.About(*v.Subject, "settings")}
	if d.Kind() == wire.Topic {
		c.Text = "Its subscriptions and history go with it. Subscribed queues keep the messages that they have. It cannot be undone."
	} else {
		c.Text = "Its messages, history, own dead letters and any children go with it. It cannot be undone."
		if c.Counts, err = v.lostWith(*v.Subject); err != nil {
			return err
		}
	}
	return v.confirm("Delete this "+string(d.Kind())+"?", c)
}

// lostWith counts the messages of a queue and of its own dead-letter queue, if the key may see that.
func (v *visit) lostWith(queue wire.Destination) ([]wire.Listed, error) {
	status, err := v.statusOf(queue)
	if err != nil {
		return nil, err
	}
	own := wire.ListRequest{Names: []string{catalog.Queue(v.Project, queue.Name).DeadLetters().Name}, Status: true}
	dead, err := client.Collect(v.api.Destinations(v.ctx, wire.Queue, own))
	dead = slices.DeleteFunc(dead, func(d wire.Listed) bool { return d.DeadLetterOf != queue.Name || d.Status == nil })
	return append([]wire.Listed{{Destination: queue, Status: &status}}, dead...), err
}

func (v *visit) delete() error {
	d, err := v.destination()
	if err != nil {
		return err
	}
	if err := d.Delete(v.ctx, true); err != nil {
		return err
	}
	return v.done(v.URL(""), "Deleted %s %s.", d.Kind(), d.Name())
}
