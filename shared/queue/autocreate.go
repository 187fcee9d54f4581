package queue

import (
	"context"
	"errors"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
)

type onCreateKey struct{}

// OnCreate makes a publish call created if it makes its queue.
func OnCreate(ctx context.Context, created func()) context.Context {
	return context.WithValue(ctx, onCreateKey{}, created)
}

func (p *publication) getOrCreate(ctx context.Context, ref catalog.Ref) (*catalog.Record, error) {
	dest, missing := p.get(ctx, ref)
	if missing == nil && dest.Draining {
		return nil, problem.New(problem.QueueNotFound, "child queue %s is being removed; publish to its base %s", ref.Name, dest.Base)
	}
	if !errors.Is(missing, problem.QueueNotFound) {
		return dest, missing
	}
	project, err := p.catalog.Project(ctx, ref.Project)
	if errors.Is(err, problem.ProjectNotFound) || err == nil && !project.AutoCreate {
		return nil, missing
	}
	if err == nil {
		err = p.create(ctx, ref)
	}
	if err != nil {
		return nil, err
	}
	return p.get(ctx, ref)
}

// create makes the queue, unless that would then refuse the publish.
func (p *publication) create(ctx context.Context, ref catalog.Ref) error {
	planned, err := p.catalog.Prepare(ctx, ref, nil, true)
	if err != nil {
		return err
	}
	if !planned.Before.Live() {
		p.dest, p.children = planned.After, nil
		if _, err := p.admit(ctx); err != nil {
			return err
		}
	}
	_, created, err := p.Configure(ctx, ref, nil, true)
	if tell, asked := ctx.Value(onCreateKey{}).(func()); asked && created {
		tell()
	}
	return err
}
