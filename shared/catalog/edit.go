package catalog

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Edit is a checked change of settings that has not been written.
type Edit struct {
	// Before is not Live if the edit creates the destination.
	Before, After *Record
	update        table.Update
	// announce is set for a destination that a user creates, unlike a child or a dead-letter queue.
	announce bool
}

// Prepare checks a patch against the destination and its neighbours.
func (s *Store) Prepare(ctx context.Context, ref Ref, patch wire.Patch, create bool) (*Edit, error) {
	parsed, err := parseSettings(ref, patch)
	if err != nil {
		return nil, err
	}
	before, err := s.Read(ctx, ref)
	if err != nil {
		return nil, err
	}
	project, err := s.Project(ctx, ref.Project)
	if err != nil {
		return nil, err
	}
	edit := &Edit{Before: before, After: before, announce: !before.Live()}
	switch {
	case !before.Live() && !create:
		return nil, ref.NotFound()
	case !before.Live():
		if err := s.checkFreeName(ctx, ref); err != nil {
			return nil, err
		}
		err = edit.do(ref, s.birth(before)...)
	case create && len(parsed) == 0 && (before.Child > 0 || before.DeadLetterOf != ""):
		return nil, nameTaken(before)
	default:
		err = edit.do(ref, table.Set(attrVersion, table.Int(before.Version+1)))
	}
	if err != nil {
		return nil, err
	}
	if err := edit.patch(parsed, project); err != nil {
		return nil, err
	}
	return edit, s.checkNeighbours(ctx, edit)
}

// do adds actions, replacing earlier ones on the same attributes.
func (e *Edit) do(ref Ref, actions ...table.Action) (err error) {
	for _, action := range actions {
		replaced := false
		for i := range e.update.Actions {
			if e.update.Actions[i].Name == action.Name {
				e.update.Actions[i], replaced = action, true
			}
		}
		if !replaced {
			e.update.Do(action)
		}
	}
	item := table.Item{}
	if e.Before != nil {
		item = e.Before.item
	}
	e.After, err = Decode(ref, e.update.Apply(item))
	return err
}

// birth makes a new incarnation, in a new head or in one that is still being erased.
func (s *Store) birth(deleted *Record) []table.Action {
	actions := []table.Action{
		table.Set(attrIncarnation, table.Int(int64(s.random()>>16))),
		table.Set(attrCreated, table.Int(compact.Millis(s.clock.Now()))),
		table.Set(attrSecret, table.Bytes([]byte(rand.Text()))),
	}
	if deleted == nil {
		return append(actions, table.Set(attrVersion, table.Int(1)),
			table.Set(page.AttrStore, table.Int(int64(s.random()>>2))), table.Set(page.AttrGeneration, table.Int(0)))
	}
	actions = append(actions, table.Set(attrVersion, table.Int(deleted.Version+1)))
	for _, name := range []string{attrDeleted, attrSettings, attrOverrides, attrBase, attrChild, attrFollows, attrMostKids, attrDeadOf} {
		actions = append(actions, table.Remove(name))
	}
	return actions
}

func (e *Edit) patch(patch members, project wire.Project) error {
	ref, layer := e.After.Ref, attrSettings
	if e.After.Child > 0 {
		layer = attrOverrides
	}
	if err := e.After.restrict(patch); err != nil {
		return err
	}
	var asked struct {
		Capacity int64 `json:"capacity"`
	}
	document, err := merge(e.After.item[layer].Text(), patch)
	if err == nil {
		err = wire.Unmarshal([]byte(document), &asked)
	}
	if err != nil {
		return err
	}
	if _, set := patch["capacity"]; set && project.CapacityLimit > 0 && asked.Capacity > project.CapacityLimit {
		return problem.Invalid("capacity", "must be at most %d, the capacityLimit of project %s, which only the deployment's admin can raise",
			project.CapacityLimit, project.Name)
	}
	if err := e.do(ref, table.Set(layer, table.String(document)), table.Set(attrLimit, table.Int(project.CapacityLimit))); err != nil {
		return err
	}
	if err := validate(e.After.Settings); err != nil {
		return err
	}
	if e.After.Kind == wire.Queue && e.After.DeadLetterOf == "" {
		if err := checkTarget("deadLetterQueue", e.After.DeadLetterQueue); err != nil {
			return err
		}
	}
	if e.After.Children > max(e.After.mostChildren(), 1) {
		return e.do(ref, table.Set(attrMostKids, table.Int(int64(e.After.Children))))
	}
	return nil
}

// Commit writes an edit, and reports false if another came first.
func (s *Store) Commit(ctx context.Context, e *Edit) (*Record, bool, error) {
	ref := e.After.Ref
	if e.announce {
		if err := s.announce(ctx, ref); err != nil {
			return nil, false, err
		}
	}
	if e.Before != nil {
		return s.change(ctx, e.Before, e.update)
	}
	item := e.update.Apply(table.Item{
		table.AttrIndexPK: table.String(headsPartition), table.AttrIndexSK: table.String(ref.String()),
	})
	err := s.table.Put(ctx, ref.Key(), item, table.NoItem())
	if current, refused := table.Refused(err); refused {
		record, err := Decode(ref, current)
		return record, record != nil && record.Incarnation == e.After.Incarnation, err
	}
	return e.After, err == nil, err
}

func nameTaken(by *Record) error {
	switch {
	case by.Child > 0:
		return problem.New(problem.NameTaken, "%s is a child of queue %s; choose another name", by.Name, by.Base)
	case by.DeadLetterOf != "":
		return problem.New(problem.NameTaken, "%s is the dead-letter queue of %s; choose another name", by.Name, by.DeadLetterOf)
	}
	return problem.New(problem.NameTaken, "the name %s is needed for a child or dead-letter queue, but another queue has it; delete that one or choose another name", by.Name)
}

func (s *Store) checkFreeName(ctx context.Context, ref Ref) error {
	if err := CheckName("name", ref.Name); err != nil || ref.Kind != wire.Queue {
		return err
	}
	owner, isDead := strings.CutSuffix(ref.Name, deadSuffix)
	heads, err := s.ReadAll(ctx, []Ref{ref.DeadLetters(), Queue(ref.Project, owner)})
	switch {
	case err != nil:
		return err
	case heads[0].Live() && heads[0].DeadLetterOf != ref.Name:
		return nameTaken(heads[0])
	case isDead && heads[1].Live():
		return nameTaken(&Record{Destination: wire.Destination{Name: ref.Name, DeadLetterOf: owner}})
	}
	return nil
}

func (s *Store) checkNeighbours(ctx context.Context, e *Edit) error {
	if e.After.Children > 1 {
		heads, err := s.ReadAll(ctx, childRefs(e.After.Ref, e.After.Children))
		if err != nil {
			return err
		}
		for _, head := range heads {
			if head.Live() && head.Base != e.After.Name {
				return nameTaken(head)
			}
		}
	}
	if e.After.Child > 0 {
		return nil
	}
	for i, route := range e.After.routes() {
		field := "onExpire"
		if i == 0 {
			field = "deadLetterQueue"
		}
		if err := s.checkAcyclic(ctx, e.After.Ref, []Ref{route}, field); err != nil {
			return err
		}
	}
	return nil
}
