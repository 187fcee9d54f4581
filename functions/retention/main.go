// The retention function runs on a schedule. It dead-letters, erases and expires
// what it can before its deadline, and the next run carries on.
package main

import (
	"context"

	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/app/chores"
)

func main() {
	env := app.MustLoad()
	env.ServeSchedule("retention", func(ctx context.Context) error { return chores.Retention(ctx, env.Services) }, nil)
}
