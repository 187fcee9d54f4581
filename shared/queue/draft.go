package queue

import (
	"strings"
	"time"

	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// minCopyWindow is the least time in which a crashed move or forward is finished without duplicates.
const minCopyWindow = 5 * time.Minute

func (p *publication) scoped(name string) segment.ID { return segment.Derive(p.dest.Annex, name) }

func (p *publication) dedupID(m *segment.Message) segment.ID { return p.scoped("dedup/" + m.DedupID) }

func (p *publication) rootID() segment.ID { return p.scoped(p.key) }

func (p *publication) durable() bool { return strings.HasPrefix(p.key, "key/"+wire.DurableKeyPrefix) }

// draft starts a segment that retries can find for as long as they may come.
func (p *publication) draft(id segment.ID) segment.Draft {
	window := seconds(p.dest.DedupSeconds)
	if p.copied {
		window = max(window, minCopyWindow)
	}
	draft := segment.Draft{At: p.began, Binding: p.dest.Family().String(), Encrypt: p.dest.Encrypted}
	draft.ID, draft.Until = id, p.began.Add(window)
	if p.durable() {
		const forEver = 200
		draft.Until, draft.Owner = p.began.AddDate(forEver, 0, 0), p.dest.Annex
	}
	return draft
}

func (p *publication) rootDraft() segment.Draft {
	if p.key == "" {
		return p.draft(p.segments.NewID())
	}
	draft := p.draft(p.rootID())
	draft.Fingerprint, draft.Reusable = p.fingerprint, !p.owed
	return draft
}
