package sqsapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/problem"
)

// fault is one of SQS's errors: its name in the JSON protocol, and its older code in Query.
type fault struct {
	name, code string
	status     int
}

const legacy = "AWS.SimpleQueueService."

var (
	invalidValue     = fault{"InvalidParameterValueException", "InvalidParameterValue", http.StatusBadRequest}
	missingParameter = fault{"MissingRequiredParameterException", "MissingParameter", http.StatusBadRequest}
	noSuchQueue      = fault{"QueueDoesNotExist", legacy + "NonExistentQueue", http.StatusBadRequest}
	queueExists      = fault{"QueueNameExists", "QueueAlreadyExists", http.StatusBadRequest}
	emptyBatch       = legacyFault("EmptyBatchRequest")
	tooManyEntries   = legacyFault("TooManyEntriesInBatchRequest")
	repeatedEntryID  = legacyFault("BatchEntryIdsNotDistinct")
	invalidEntryID   = legacyFault("InvalidBatchEntryId")
	batchTooLong     = legacyFault("BatchRequestTooLong")
	unsupported      = legacyFault("UnsupportedOperation")
	invalidContents  = plainFault("InvalidMessageContents", http.StatusBadRequest)
	invalidAttribute = plainFault("InvalidAttributeName", http.StatusBadRequest)
	invalidSetting   = plainFault("InvalidAttributeValue", http.StatusBadRequest)
	invalidAction    = plainFault("InvalidAction", http.StatusBadRequest)
	missingAction    = plainFault("MissingAction", http.StatusBadRequest)
	malformedQuery   = plainFault("MalformedQueryString", http.StatusBadRequest)
	invalidReceipt   = plainFault("ReceiptHandleIsInvalid", http.StatusNotFound)
	noSuchResource   = plainFault("ResourceNotFoundException", http.StatusNotFound)
	overLimit        = plainFault("OverLimit", http.StatusForbidden)
	throttled        = plainFault("RequestThrottled", http.StatusTooManyRequests)
	unsigned         = plainFault("MissingAuthenticationToken", http.StatusForbidden)
	partlySigned     = plainFault("IncompleteSignature", http.StatusBadRequest)
	wrongSignature   = plainFault("SignatureDoesNotMatch", http.StatusForbidden)
	unknownKey       = plainFault("InvalidClientTokenId", http.StatusForbidden)
	accessDenied     = fault{"AccessDeniedException", "AccessDenied", http.StatusForbidden}
	internalFailure  = plainFault("InternalFailure", http.StatusInternalServerError)
	unavailable      = plainFault("ServiceUnavailable", http.StatusServiceUnavailable)
)

// faults translates the engine's refusals. Any other is an invalid value.
var faults = map[problem.Code]fault{
	problem.Unauthorized: unknownKey, problem.Forbidden: accessDenied,
	problem.QueueNotFound: noSuchQueue, problem.ProjectNotFound: noSuchQueue, problem.NameTaken: queueExists,
	problem.InvalidReceipt: invalidReceipt, problem.QueueFull: overLimit, problem.Overloaded: throttled,
	problem.Internal: internalFailure, problem.Unavailable: unavailable, problem.KeyUnavailable: unavailable,
}

func plainFault(name string, status int) fault { return fault{name, name, status} }

func legacyFault(name string) fault { return fault{name, legacy + name, http.StatusBadRequest} }

// sqsError is a fault with its message. Where programs are known to match on SQS's wording, it is kept.
type sqsError struct {
	fault
	message string
}

func (f fault) new(format string, args ...any) error {
	return &sqsError{f, fmt.Sprintf(format, args...)}
}

func (e *sqsError) Error() string { return e.code + ": " + e.message }

func (f fault) party() string {
	if f.status >= http.StatusInternalServerError {
		return "Receiver"
	}
	return "Sender"
}

// explain turns any error into one that is safe to show.
func explain(x *edge.Exchange, err error) *sqsError {
	if known, ok := errors.AsType[*sqsError](err); ok {
		return known
	}
	refusal := x.Explain(err)
	f, known := faults[refusal.Code]
	switch {
	case !known:
		f = invalidValue
	case f == noSuchQueue:
		return &sqsError{f, "The specified queue does not exist."}
	}
	return &sqsError{f, refusal.Detail}
}

func missing(parameter string) error {
	return missingParameter.new("The request must contain the parameter %s.", parameter)
}

func invalid(parameter string, value any, reason string) error {
	return invalidValue.new("Value %.300s for parameter %s is invalid. Reason: %s.", fmt.Sprint(value), parameter, reason)
}

func checkRange(parameter string, value *int, least, most int) error {
	switch {
	case value == nil || *value >= least && *value <= most:
		return nil
	case least == 0:
		return invalid(parameter, *value, fmt.Sprintf("Must be >= 0 and <= %d, if provided", most))
	}
	return invalid(parameter, *value, fmt.Sprintf("Must be between %d and %d, if provided", least, most))
}
