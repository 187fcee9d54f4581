package sqsapi

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/shared/api/edge"
)

const maxEntries = 10

// entryID names an entry within its batch.
type entryID struct {
	ID string `json:"Id" xml:"Id"`
}

func (e entryID) id() string { return e.ID }

type batch[Entry interface{ id() string }] []Entry

// UnmarshalJSONFrom only counts the entries past the limit, so that they take no memory.
func (b *batch[Entry]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*[]Entry)(b))
	}
	_, err := decoder.ReadToken()
	count := 0
	for *b = nil; err == nil && decoder.PeekKind() != ']'; count++ {
		if count >= maxEntries {
			err = decoder.SkipValue()
			continue
		}
		*b = append(*b, *new(Entry))
		err = json.UnmarshalDecode(decoder, &(*b)[count])
	}
	if err != nil {
		return err
	}
	if count > maxEntries {
		return tooMany(count)
	}
	_, err = decoder.ReadToken()
	return err
}

func (b batch[Entry]) check(entryName string) error {
	if len(b) == 0 {
		return emptyBatch.new("There should be at least one %s in the request.", entryName)
	}
	if len(b) > maxEntries {
		return tooMany(len(b))
	}
	seen := map[string]bool{}
	for _, entry := range b {
		if !isName(entry.id()) {
			return invalidEntryID.new("A batch entry id can only contain alphanumeric characters, hyphens and underscores. It can be at most 80 letters long.")
		}
		if seen[entry.id()] {
			return repeatedEntryID.new("Id %s repeated.", entry.id())
		}
		seen[entry.id()] = true
	}
	return nil
}

func tooMany(count int) error {
	return tooManyEntries.new("Maximum number of entries per request are %d. You have sent %d.", maxEntries, count)
}

type failedEntry struct {
	entryID
	SenderFault bool
	Code        string
	Message     string
}

func failure(ctx context.Context, id entryID, err error) failedEntry {
	refusal := explain(edge.From(ctx), err)
	return failedEntry{id, refusal.party() == "Sender", refusal.code, refusal.message}
}
