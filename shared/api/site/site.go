// Package site puts together everything that the admin function and the local
// server serve over HTTP.
package site

import (
	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/console"
	"github.com/sluice/sluice/shared/monitor/routes"
)

// New serves the whole API and the console.
func New(services api.Services) *api.API {
	a := api.New(services, api.MountAll, routes.Mount)
	a.Fallback = console.New(console.Options{API: a, RootSecret: services.RootSecret, Clock: services.Clock, Logger: services.Logger})
	return a
}
