package monitor

import (
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/shared/catalog"
)

func sortByRef(records []catalog.Record) {
	slices.SortFunc(records, func(a, b catalog.Record) int { return strings.Compare(a.Ref.String(), b.Ref.String()) })
}

// visitAfter visits, several at a time, the sorted records that follow a ref,
// for as long as there is time. It returns the ref of the last one visited.
func visitAfter(records []catalog.Record, after string, hasTime func() bool, visit func(catalog.Record)) string {
	var visits sync.WaitGroup
	defer visits.Wait()
	slots := make(chan struct{}, concurrentVisits)
	for _, record := range records {
		ref := record.Ref.String()
		if ref <= after {
			continue
		}
		if slots <- (struct{}{}); !hasTime() {
			break
		}
		after = ref
		visits.Go(func() {
			defer func() { <-slots }()
			visit(record)
		})
	}
	return after
}
