package upload

import (
	"cmp"
	"slices"
	"sync"
)

// Span is the records that start on lines From through To.
type Span struct {
	From    int   `json:"fromLine"`
	To      int   `json:"toLine"`
	Records int64 `json:"records"`
	first   int64
}

// Report says exactly what became of an input.
type Report struct {
	// Published counts the records that this run stored, and Earlier those that an earlier one had.
	Published int64 `json:"published"`
	Earlier   int64 `json:"publishedEarlier"`
	// Duplicates is how many of Published the server dropped for their dedupId.
	Duplicates int64 `json:"duplicates"`
	// Unheard is how many of Published were in batches that reached no subscriber of a topic.
	Unheard int64 `json:"reachedNoSubscriber,omitzero"`
	// Stored has every record that is known to be published, by this run or an earlier one.
	Stored []Span `json:"stored"`
	// Unanswered were sent, and may or may not be stored. The next run settles them.
	Unanswered []Span `json:"unanswered"`
	Complete   bool   `json:"complete"`
}

// tally builds a Report from many goroutines.
type tally struct {
	mu sync.Mutex
	Report
}

func (t *tally) update(change func(*Report)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.Report)
}

// withSpan adds a span to those in order, joining neighbours.
func withSpan(spans []Span, added Span) []Span {
	spans = append(spans, added)
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.first, b.first) })
	joined := spans[:1]
	for _, span := range spans[1:] {
		if last := &joined[len(joined)-1]; last.first+last.Records == span.first {
			last.To, last.Records = span.To, last.Records+span.Records
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}
