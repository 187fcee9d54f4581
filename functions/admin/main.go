// The admin function serves the console and every route of the API.
package main

import (
	"github.com/sluice/sluice/shared/api/site"
	"github.com/sluice/sluice/shared/app"
)

func main() {
	app.ServeHTTP(site.New(app.MustLoad().Services))
}
