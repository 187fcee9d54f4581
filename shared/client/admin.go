package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/sluice/sluice/shared/wire"
)

// Healthy returns nil once the deployment is ready.
func (c *Client) Healthy(ctx context.Context) error {
	_, err := c.send(ctx, request{method: http.MethodGet, path: []string{"healthz"}})
	return err
}

// WhoAmI describes the client's own key.
func (c *Client) WhoAmI(ctx context.Context) (wire.Key, error) {
	return get[wire.Key](ctx, c, []string{"v1", "whoami"}, nil)
}

// CreateKey returns a new key's secret and token, which cannot be read again.
// It is not repeated after a lost answer, as that could make a second key.
func (c *Client) CreateKey(ctx context.Context, key wire.KeyRequest) (wire.NewKey, error) {
	return call[wire.NewKey](ctx, c, request{method: http.MethodPost, path: c.path("keys"), body: key, unrepeatable: true})
}

// Keys lists the project's keys.
func (c *Client) Keys(ctx context.Context) iter.Seq2[wire.Key, error] {
	return list[wire.Key](ctx, c, c.path("keys"), nil)
}

// Key describes one key.
func (c *Client) Key(ctx context.Context, id string) (wire.Key, error) {
	return get[wire.Key](ctx, c, c.path("keys", id), nil)
}

// EditKey changes a key's role or pattern.
func (c *Client) EditKey(ctx context.Context, id string, edit wire.KeyEdit) (wire.Key, error) {
	return call[wire.Key](ctx, c, request{method: http.MethodPatch, path: c.path("keys", id), body: edit})
}

// RevokeKey deletes a key.
func (c *Client) RevokeKey(ctx context.Context, id string) error {
	return c.remove(ctx, c.path("keys", id), nil)
}

// Audit lists the project's purges, deletions, redrives and edits, newest first.
func (c *Client) Audit(ctx context.Context) iter.Seq2[wire.AuditEntry, error] {
	return list[wire.AuditEntry](ctx, c, c.path("audit"), nil)
}

// Projects lists the projects that the key can see.
func (c *Client) Projects(ctx context.Context) iter.Seq2[wire.Project, error] {
	return list[wire.Project](ctx, c, []string{"v1", "projects"}, nil)
}

// Project returns the settings of the client's project. InProject picks another.
func (c *Client) Project(ctx context.Context) (wire.Project, error) {
	return get[wire.Project](ctx, c, c.path(), nil)
}

// PutProject creates the client's project, or edits it.
func (c *Client) PutProject(ctx context.Context, settings Patch) (wire.Project, error) {
	return call[wire.Project](ctx, c, request{method: http.MethodPut, path: c.path(), body: settings})
}

// EditProject is PutProject for a project that must exist already.
func (c *Client) EditProject(ctx context.Context, settings Patch) (wire.Project, error) {
	return call[wire.Project](ctx, c, request{method: http.MethodPatch, path: c.path(), body: settings})
}

// DeleteProject deletes the client's project, which must have no destinations, and revokes its keys.
func (c *Client) DeleteProject(ctx context.Context) error { return c.remove(ctx, c.path(), nil) }
