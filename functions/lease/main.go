// The lease function hands out messages, waiting for them if asked.
package main

import (
	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/app"
)

func main() {
	app.ServeHTTP(api.New(app.MustLoad().Services, api.MountLease))
}
