package console

import (
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

func (v *visit) audit() error {
	page, err := client.Page[wire.AuditEntry](v.ctx, v.api, v.params("50"), "audit")
	if err != nil {
		return err
	}
	return v.render("audit", "Audit", page)
}
