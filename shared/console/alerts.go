package console

import (
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

type alertsPage struct {
	wire.List[wire.Alert]
	Error string
}

func (v *visit) alerts() error {
	var page alertsPage
	var err error
	page.List, err = client.Page[wire.Alert](v.ctx, v.api, v.params("50", "queue", "team", "level"), "alerts")
	if refusal, ok := problem.As(err); ok && refusal.Field == "queue" {
		page.Error = sentence(v.explain(err).Detail)
	} else if err != nil {
		return err
	}
	return v.render("alerts", "Alerts", page)
}
