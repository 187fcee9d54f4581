// The ack function finishes, retries, releases or extends leased messages.
package main

import (
	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/app"
)

func main() {
	app.ServeHTTP(api.New(app.MustLoad().Services, api.MountAck))
}
