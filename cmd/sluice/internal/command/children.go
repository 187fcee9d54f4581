package command

import (
	"context"

	"github.com/sluice/sluice/shared/wire"
)

const childrenFlagHint = "add --children to include them"

// noteChildren keeps an empty base from passing for an empty family.
func noteChildren(c call, d wire.Destination, hint string) {
	if d.Base == "" && d.Children > 1 && !c.Out.JSON {
		c.Out.Note("This leaves out the %d children of %s; %s.", d.Children, d.Name, hint)
	}
}

// noteChildrenOf leaves any error to the command's own call.
func noteChildrenOf(ctx context.Context, c call, queue, hint string) {
	if c.Out.JSON {
		return
	}
	if settings, err := c.api.Queue(queue).Get(ctx); err == nil {
		noteChildren(c, settings, hint)
	}
}
