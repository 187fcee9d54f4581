// Package auth keeps keys, and decides who a caller is and what they may do.
package auth

import (
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Need is what a request asks of its key. Its text completes "this key may not ...".
type Need string

// The needs. Only the first three are open to other projects' keys, on shared destinations.
const (
	Inspect    Need = "read settings and figures"
	Publish    Need = "publish"
	Consume    Need = "lease or ack"
	Read       Need = "read messages without leasing them"
	Manage     Need = "create, edit, purge or delete destinations, or move their messages"
	Administer Need = "administer the project"
	Deploy     Need = "administer the deployment"
)

var grants = map[wire.Role][]Need{
	wire.RoleAdmin:     {Inspect, Publish, Consume, Read, Manage, Administer},
	wire.RolePublisher: {Inspect, Publish},
	wire.RoleConsumer:  {Inspect, Consume, Read},
	wire.RoleViewer:    {Inspect, Read},
}

// Caller is an authenticated key.
type Caller struct{ wire.Key }

// Outside reports whether the key belongs to another project.
func (c Caller) Outside(project string) bool { return !c.DeploymentAdmin && c.Project != project }

// Covers reports whether the key's pattern takes in a name. Given a pattern, it
// is true only if every name that fits it is covered, as only * matches a *.
func (c Caller) Covers(name string) bool { return c.Queues == "" || catalog.Matches(c.Queues, name) }

// Sees reports whether the key may know that a destination exists.
func (c Caller) Sees(d wire.Destination) bool {
	return c.Covers(d.Name) && (d.Shared || !c.Outside(d.Project))
}

// Can checks the key's role alone.
func (c Caller) Can(need Need) error {
	switch {
	case c.DeploymentAdmin:
		return nil
	case need == Deploy:
		return problem.New(problem.Forbidden, "only the deployment's admin key may %s", need)
	case !slices.Contains(grants[c.Role], need):
		return problem.New(problem.Forbidden, "a key with the role %s may not %s; use a key with another role", c.Role, need)
	case need == Administer && c.Queues != "":
		return problem.New(problem.Forbidden, "a key limited to %q may not %s; use an admin key with no pattern", c.Queues, need)
	}
	return nil
}

// CanInProject checks a request about a project as a whole. The refusal is the
// same whether or not the project exists.
func (c Caller) CanInProject(need Need, project string) error {
	if err := c.Can(need); err != nil {
		return err
	}
	if c.Outside(project) {
		return problem.New(problem.Forbidden, "a key of project %q may not %s in another project", c.Project, need)
	}
	return nil
}

// CanOn checks a request about a destination as far as the key alone decides.
// If the caller is Outside, the destination must also be shared.
func (c Caller) CanOn(need Need, ref catalog.Ref) error {
	project := ref.Project
	if need == Inspect || need == Publish || need == Consume {
		project = c.Project
	}
	if err := c.CanInProject(need, project); err != nil {
		return err
	}
	return c.Reach(ref.Name)
}

// Reach refuses a request that would touch a destination beyond the key's pattern.
func (c Caller) Reach(names ...string) error {
	for _, name := range names {
		if !c.Covers(name) {
			return problem.New(problem.Forbidden, "this key is limited to %q, and the request reaches %.130q; use a key with a wider pattern", c.Queues, name)
		}
	}
	return nil
}
