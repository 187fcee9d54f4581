// The publish function stores messages in a queue or topic.
package main

import (
	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/app"
)

func main() {
	app.ServeHTTP(api.New(app.MustLoad().Services, api.MountPublish))
}
