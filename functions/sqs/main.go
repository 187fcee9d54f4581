// The sqs function speaks Amazon SQS's protocols, behind a Function URL.
package main

import (
	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/sqsapi"
)

func main() {
	app.ServeHTTP(sqsapi.New(app.MustLoad().Services))
}
