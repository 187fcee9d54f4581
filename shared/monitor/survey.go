package monitor

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// A survey costs a read of every destination, which a screen that refreshes
// every few seconds should not pay each time in a large project.
const (
	surveyLife   = time.Minute
	largeProject = 200
	keptSurveys  = 8
)

// survey is a project's destinations and their verdicts by annex. It is shared, and never changed.
type survey struct {
	at       time.Time
	records  []catalog.Record
	verdicts map[string]*wire.MonitorStatus
}

func (m *Monitor) survey(ctx context.Context, project string, recent bool) (survey, error) {
	now := m.Clock.Now()
	if kept, found := m.surveys.Get(project); found && recent && now.Sub(kept.at) < surveyLife {
		return kept, nil
	}
	records, err := m.list(ctx, catalog.Selection{Project: project})
	if err != nil {
		return survey{}, err
	}
	var keys []table.Key
	for _, record := range records {
		if record.Monitor.On() {
			keys = append(keys, stateKey(record.Annex))
		}
	}
	items, err := table.GetAll(ctx, m.Table, keys, table.Eventual)
	if err != nil {
		return survey{}, fmt.Errorf("read the monitors' verdicts: %w", err)
	}
	fresh := survey{at: now, records: records, verdicts: make(map[string]*wire.MonitorStatus, len(items))}
	for i, item := range items {
		fresh.verdicts[keys[i].PK] = verdict(item)
	}
	if m.surveys.Remove(project); len(records) >= largeProject {
		m.surveys.Add(project, fresh)
	}
	return fresh, nil
}
