// Package site puts together everything that the admin function and the local
// server serve over HTTP.
package site

import (
	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/monitor/routes"
)

// New serves the whole API.
func New(services api.Services) *api.API {
	return api.New(services, api.MountAll, routes.Mount)
}
