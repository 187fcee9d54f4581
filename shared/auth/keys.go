package auth

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// All keys share a partition: they are few, and read once per RevocationLag.
const partition = "keys"

const (
	attrName    = "name"
	attrProject = "project"
	attrRole    = "role"
	attrQueues  = "queues"
	attrCreated = "created"
	attrDigest  = "digest"
	attrSealed  = "sealed"
)

// Options configure Keys.
type Options struct {
	Table table.Table
	Clock clock.Clock
	// AdminKey is asked for only when a caller presents something other than an ordinary key.
	AdminKey Secret
	// RootSecret seals signing secrets. It is asked for only to create a key or to check a signature.
	RootSecret Secret
}

// Keys stores keys and authenticates callers.
type Keys struct {
	options Options
	cache   *cache
	// lastSealer saves deriving it again for each signed request.
	lastSealer atomic.Pointer[rootSealer]
}

// NewKeys reads nothing until it is used.
func NewKeys(options Options) *Keys {
	return &Keys{options: options, cache: newCache(options.Table, options.Clock)}
}

// Create makes a key in a project. Its secret cannot be read again.
func (k *Keys) Create(ctx context.Context, project string, request wire.KeyRequest) (wire.NewKey, error) {
	if err := cmp.Or(catalog.CheckName("name", request.Name), checkRole(request.Role), checkQueues(request.Queues)); err != nil {
		return wire.NewKey{}, err
	}
	id, secret := newCredentials()
	sealer, err := k.sealer(ctx)
	if err != nil {
		return wire.NewKey{}, err
	}
	item := table.Item{
		attrName:    table.String(request.Name),
		attrProject: table.String(project),
		attrRole:    table.String(string(request.Role)),
		attrQueues:  table.String(request.Queues),
		attrCreated: table.Int(k.options.Clock.Now().UnixMilli()),
		attrDigest:  table.Bytes(digest(secret)),
		attrSealed:  table.Bytes(sealer.Seal(nil, nil, []byte(secret), []byte(id))),
	}
	if err := k.options.Table.Put(ctx, itemKey(id), item); err != nil {
		return wire.NewKey{}, fmt.Errorf("create key: %w", err)
	}
	k.cache.forget(id)
	return wire.NewKey{Key: describe(id, item), Secret: secret, Token: id + tokenSeparator + secret}, nil
}

// Get reads a key of a project.
func (k *Keys) Get(ctx context.Context, project, id string) (wire.Key, error) {
	if !wellFormedID(id) {
		return wire.Key{}, noSuchKey(project, id)
	}
	item, err := k.options.Table.Get(ctx, itemKey(id), table.Strong)
	if err != nil {
		return wire.Key{}, fmt.Errorf("read key: %w", err)
	}
	if item == nil || item[attrProject].Text() != project {
		return wire.Key{}, noSuchKey(project, id)
	}
	return describe(id, item), nil
}

// List reads up to limit keys of a project, after the one whose id is the cursor.
func (k *Keys) List(ctx context.Context, project, cursor string, limit int) (wire.List[wire.Key], error) {
	list := wire.List[wire.Key]{Items: []wire.Key{}}
	span := table.Span{Partition: partition}
	if cursor != "" {
		if !wellFormedID(cursor) {
			return list, problem.New(problem.InvalidCursor, "cursor is not from a list of keys; start again without it").At("cursor")
		}
		span.After = table.Cursor{Key: itemKey(cursor)}
	}
	for row, err := range table.EachRow(ctx, k.options.Table, span) {
		switch {
		case err != nil:
			return list, fmt.Errorf("list keys: %w", err)
		case row.Item[attrProject].Text() != project:
		case len(list.Items) == limit:
			list.Cursor = list.Items[limit-1].ID
			return list, nil
		default:
			list.Items = append(list.Items, describe(row.Key.SK, row.Item))
		}
	}
	return list, nil
}

// Edit changes a key's role or pattern. Other processes follow within RevocationLag.
func (k *Keys) Edit(ctx context.Context, project, id string, edit wire.KeyEdit) (wire.Key, error) {
	var update table.Update
	if edit.Role != "" {
		if err := checkRole(edit.Role); err != nil {
			return wire.Key{}, err
		}
		update.Do(table.Set(attrRole, table.String(string(edit.Role))))
	}
	if edit.Queues != nil {
		if err := checkQueues(*edit.Queues); err != nil {
			return wire.Key{}, err
		}
		update.Do(table.Set(attrQueues, table.String(*edit.Queues)))
	}
	if key, err := k.Get(ctx, project, id); err != nil || len(update.Actions) == 0 {
		return key, err
	}
	defer k.cache.forget(id)
	old, err := k.options.Table.Update(ctx, itemKey(id), update)
	if _, revokedMeanwhile := table.Refused(err); revokedMeanwhile {
		return wire.Key{}, noSuchKey(project, id)
	}
	if err != nil {
		return wire.Key{}, fmt.Errorf("edit key: %w", err)
	}
	return describe(id, update.Apply(old)), nil
}

// Revoke deletes a key and returns what it was. Other processes follow within RevocationLag.
func (k *Keys) Revoke(ctx context.Context, project, id string) (wire.Key, error) {
	key, err := k.Get(ctx, project, id)
	if err != nil {
		return key, err
	}
	return key, k.remove(ctx, id)
}

// RevokeAll deletes every key of a project.
func (k *Keys) RevokeAll(ctx context.Context, project string) error {
	for row, err := range table.EachRow(ctx, k.options.Table, table.Span{Partition: partition}) {
		if err == nil && row.Item[attrProject].Text() == project {
			err = k.remove(ctx, row.Key.SK)
		}
		if err != nil {
			return fmt.Errorf("revoke keys of %s: %w", project, err)
		}
	}
	return nil
}

func (k *Keys) remove(ctx context.Context, id string) error {
	defer k.cache.forget(id)
	return k.options.Table.Delete(ctx, itemKey(id))
}

func itemKey(id string) table.Key { return table.Key{PK: partition, SK: id} }

func describe(id string, item table.Item) wire.Key {
	return wire.Key{
		ID:        id,
		Name:      item[attrName].Text(),
		Project:   item[attrProject].Text(),
		Role:      wire.Role(item[attrRole].Text()),
		Queues:    item[attrQueues].Text(),
		CreatedAt: time.UnixMilli(item[attrCreated].Int()).UTC(),
	}
}

func checkRole(role wire.Role) error {
	if grants[role] == nil {
		return problem.Invalid("role", "must be admin, publisher, consumer or viewer")
	}
	return nil
}

func checkQueues(pattern string) error {
	if pattern == "" {
		return nil
	}
	return catalog.CheckPattern("queues", pattern)
}

func noSuchKey(project, id string) error {
	return problem.New(problem.NotFound, "project %q has no key with the id %.40q; list the keys to see their ids", project, id)
}
