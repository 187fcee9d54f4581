package catalog

import (
	"context"
	"slices"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	projectsPartition    = "projects"
	defaultCapacityLimit = 10_000
	// attrNewest names the destination that was created last, which the index may not show yet.
	attrNewest = "newest"
)

func projectKey(name string) table.Key { return table.Key{PK: "project:" + name, SK: "."} }

// decodeProject takes a missing item for the default project, which needs none.
func decodeProject(name string, item table.Item) (wire.Project, error) {
	project := wire.Project{Name: name, CreatedAt: compact.FromMillis(item[attrCreated].Int())}
	if name != wire.DefaultProject {
		if item == nil {
			return wire.Project{}, problem.New(problem.ProjectNotFound, "project %.130q does not exist; create it first", name)
		}
		project.CapacityLimit = defaultCapacityLimit
	}
	if item == nil {
		return project, nil
	}
	return project, wire.Unmarshal([]byte(item[attrSettings].Text()), &project)
}

func (s *Store) readProject(ctx context.Context, name string) (table.Item, error) {
	if !wellFormed(name, wire.MaxNameLength) {
		return nil, nil
	}
	return s.table.Get(ctx, projectKey(name), table.Strong)
}

// Project returns a project, or the refusal for a missing one.
func (s *Store) Project(ctx context.Context, name string) (wire.Project, error) {
	item, err := s.readProject(ctx, name)
	if err != nil {
		return wire.Project{}, err
	}
	return decodeProject(name, item)
}

// ConfigureProject edits a project or, if create is set, makes it. It reports whether it did the latter.
func (s *Store) ConfigureProject(ctx context.Context, name string, patch wire.Patch, create bool) (wire.Project, bool, error) {
	parsed, err := parsePatch(patch, new(wire.Project), "name", "createdAt")
	if err != nil {
		return wire.Project{}, false, err
	}
	if err := CheckName("project", name); err != nil {
		return wire.Project{}, false, err
	}
	for range page.MaxAttempts {
		old, err := s.readProject(ctx, name)
		if err != nil {
			return wire.Project{}, false, err
		}
		_, missing := decodeProject(name, old)
		if missing != nil && !create {
			return wire.Project{}, false, missing
		}
		project, err := s.writeProject(ctx, name, old, parsed)
		if _, refused := table.Refused(err); refused {
			continue
		}
		if err == nil && missing == nil {
			err = s.spreadLimit(ctx, project)
		}
		return project, missing != nil, err
	}
	return wire.Project{}, false, page.ErrContended
}

func (s *Store) writeProject(ctx context.Context, name string, old table.Item, patch members) (wire.Project, error) {
	document, err := merge(old[attrSettings].Text(), patch)
	if err != nil {
		return wire.Project{}, err
	}
	item := table.Item{
		attrSettings: table.String(document), attrCreated: old[attrCreated],
		table.AttrIndexPK: table.String(projectsPartition), table.AttrIndexSK: table.String(name),
	}
	if old[attrNewest].Exists() {
		item[attrNewest] = old[attrNewest]
	}
	if old == nil {
		item[attrCreated] = table.Int(compact.Millis(s.clock.Now()))
	}
	project, err := decodeProject(name, item)
	if err == nil {
		err = InRange("capacityLimit", project.CapacityLimit, 0, maxCount)
	}
	if err != nil {
		return wire.Project{}, err
	}
	return project, s.table.Put(ctx, projectKey(name), item, table.Equal(attrSettings, old[attrSettings]), table.Equal(attrNewest, old[attrNewest]))
}

func (s *Store) spreadLimit(ctx context.Context, project wire.Project) error {
	for paging := (wire.Paging{Limit: wire.MaxListLimit}); ; {
		list, err := s.List(ctx, Selection{Project: project.Name}, paging)
		if err == nil {
			err = fan.Each(ctx, len(list.Items), func(i int) error { return s.ApplyLimit(ctx, &list.Items[i], project) })
		}
		if paging.Cursor = list.Cursor; err != nil || list.Cursor == "" {
			return err
		}
	}
}

// ApplyLimit copies a project's capacity limit to one of its destinations. If
// an edit gets in the way, retention does it later.
func (s *Store) ApplyLimit(ctx context.Context, r *Record, project wire.Project) error {
	if r.item[attrLimit].Int() == project.CapacityLimit {
		return nil
	}
	_, _, err := s.change(ctx, r, table.Update{Actions: []table.Action{
		table.Set(attrLimit, table.Int(project.CapacityLimit)), table.Set(attrVersion, table.Int(r.Version+1)),
	}})
	return err
}

// Projects lists projects by name.
func (s *Store) Projects(ctx context.Context, paging wire.Paging) (wire.List[wire.Project], error) {
	names, cursor, err := s.listNames(ctx, table.Prefix(projectsPartition, ""), paging)
	if err != nil {
		return wire.List[wire.Project]{}, err
	}
	if at, stored := slices.BinarySearch(names, wire.DefaultProject); !stored && paging.Cursor < wire.DefaultProject && (cursor == "" || at < len(names)) {
		names = slices.Insert(names, at, wire.DefaultProject)
		if limit, _ := PageLimit(paging); len(names) > limit {
			names, cursor = names[:limit], names[limit-1]
		}
	}
	keys := make([]table.Key, len(names))
	for i, name := range names {
		keys[i] = projectKey(name)
	}
	items, err := table.GetAll(ctx, s.table, keys, table.Strong)
	list := wire.List[wire.Project]{Items: []wire.Project{}, Cursor: cursor}
	for i, item := range items {
		if project, err := decodeProject(names[i], item); err == nil {
			list.Items = append(list.Items, project)
		}
	}
	return list, err
}

// DeleteProject removes a project that has no destinations.
func (s *Store) DeleteProject(ctx context.Context, name string) error {
	if name == wire.DefaultProject {
		return problem.New(problem.Conflict, "the project %s always exists", name)
	}
	item, err := s.readProject(ctx, name)
	if err == nil {
		_, err = decodeProject(name, item)
	}
	if err != nil {
		return err
	}
	left, err := s.anyDestination(ctx, name, item[attrNewest].Text())
	if err != nil {
		return err
	}
	if left.Live() {
		return problem.New(problem.NotEmpty, "project %s still has the %s %s; delete its queues and topics first", name, left.Kind, left.Name)
	}
	err = s.table.Delete(ctx, projectKey(name), table.Any(table.NoItem(), table.Equal(attrNewest, item[attrNewest])))
	if _, refused := table.Refused(err); refused {
		return problem.New(problem.NotEmpty, "a queue or topic was just created in project %s; delete it first", name)
	}
	return err
}

func (s *Store) anyDestination(ctx context.Context, project, newest string) (*Record, error) {
	for paging := (wire.Paging{}); ; {
		list, err := s.List(ctx, Selection{Project: project}, paging)
		switch {
		case err != nil:
			return nil, err
		case len(list.Items) > 0:
			return &list.Items[0], nil
		case list.Cursor == "":
			ref, _ := ParseRef(newest)
			return s.Read(ctx, ref)
		}
		paging.Cursor = list.Cursor
	}
}

// announce tells a project of a destination that is about to be created in it.
func (s *Store) announce(ctx context.Context, ref Ref) error {
	if ref.Project == wire.DefaultProject {
		return nil
	}
	_, err := s.table.Update(ctx, projectKey(ref.Project), table.Update{Actions: []table.Action{table.Set(attrNewest, table.String(ref.String()))}})
	if _, missing := table.Refused(err); missing {
		_, err = decodeProject(ref.Project, nil)
	}
	return err
}

// retract undoes announce, so that nothing of an erased destination is left.
func (s *Store) retract(ctx context.Context, ref Ref) error {
	if ref.Project == wire.DefaultProject {
		return nil
	}
	_, err := s.table.Update(ctx, projectKey(ref.Project), table.Update{
		Actions: []table.Action{table.Remove(attrNewest)}, Conditions: []table.Condition{table.Equal(attrNewest, table.String(ref.String()))},
	})
	return table.IgnoreRefusal(err)
}
