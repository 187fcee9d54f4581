package wire

import "fmt"

// Headers of the API.
const (
	HeaderIdempotencyKey = "Idempotency-Key"
	HeaderRequestID      = "Sluice-Request-Id"
	HeaderUsage          = "Sluice-Usage"
)

// Usage is what one request cost in the table, by DynamoDB's billing rules.
type Usage struct {
	Calls           int
	ReadUnits       float64
	WriteUnits      float64
	IndexWriteUnits float64
}

const usageFormat = "calls=%d, read=%g, write=%g, index=%g"

// String is the value of HeaderUsage.
func (u Usage) String() string {
	return fmt.Sprintf(usageFormat, u.Calls, u.ReadUnits, u.WriteUnits, u.IndexWriteUnits)
}

// ParseUsage undoes Usage.String.
func ParseUsage(header string) (u Usage, ok bool) {
	_, err := fmt.Sscanf(header, usageFormat, &u.Calls, &u.ReadUnits, &u.WriteUnits, &u.IndexWriteUnits)
	return u, err == nil
}
