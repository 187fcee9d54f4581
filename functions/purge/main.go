// The purge function empties a queue.
package main

import (
	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/app"
)

func main() {
	app.ServeHTTP(api.New(app.MustLoad().Services, api.MountPurge))
}
