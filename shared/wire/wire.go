// Package wire holds the JSON shapes and limits of the public API. The server,
// the client and the console share them.
package wire

// Limits of the API.
const (
	MaxMessageBytes   = 1 << 20 // body or data, plus attributes and key
	MaxRequestBytes   = 4 << 20
	MaxBatch          = 1000
	MaxBarriers       = 100 // in one publish; each takes a page, and a dozen table calls in sequence
	MaxAttributes     = 64
	MaxKeyBytes       = 256 // key, dedupId, consumer and Idempotency-Key
	MaxReasonBytes    = 1024
	MaxNesting        = 200 // levels of arrays and objects in a body
	MaxWaitSeconds    = 20
	MaxLeaseSeconds   = 43_200
	MaxDelaySeconds   = 366 * 86_400
	MaxDedupSeconds   = 7 * 86_400
	MaxPriority       = 255
	MaxNameLength     = 120
	MaxListLimit      = 1000
	MinMonitorSeconds = 5
)

// DefaultProject always exists.
const DefaultProject = "default"

// List is one page of a listing. It can be short or empty while Cursor is set.
type List[T any] struct {
	Items  []T    `json:"items"`
	Cursor string `json:"cursor,omitempty" doc:"Present only while more remains."`
}

// Paging asks for one page of a listing.
type Paging struct {
	Limit  int    `query:"limit" doc:"At most 1,000; 100 by default."`
	Cursor string `query:"cursor"`
}
