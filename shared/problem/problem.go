// Package problem holds the errors that callers of Sluice can act on: one table
// of wire code, HTTP status and whether to retry, used by server and client.
package problem

import (
	"errors"
	"fmt"
)

// Code is a stable error code. It is also a sentinel: errors.Is(err, problem.QueueFull).
type Code string

// The codes. docs/api.md says when each is given.
const (
	InvalidRequest      Code = "invalid_request"
	InvalidExpression   Code = "invalid_expression"
	InvalidReceipt      Code = "invalid_receipt"
	InvalidCursor       Code = "invalid_cursor"
	Unauthorized        Code = "unauthorized"
	Forbidden           Code = "forbidden"
	NotFound            Code = "not_found"
	QueueNotFound       Code = "queue_not_found"
	TopicNotFound       Code = "topic_not_found"
	ProjectNotFound     Code = "project_not_found"
	MessageNotFound     Code = "message_not_found"
	MethodNotAllowed    Code = "method_not_allowed"
	Conflict            Code = "conflict"
	NameTaken           Code = "name_taken"
	NotEmpty            Code = "not_empty"
	QueueFull           Code = "queue_full"
	TooLarge            Code = "too_large"
	IdempotencyMismatch Code = "idempotency_mismatch"
	Overloaded          Code = "overloaded"
	Internal            Code = "internal"
	Unavailable         Code = "unavailable"
	KeyUnavailable      Code = "encryption_key_unavailable"
)

var statuses = map[Code]int{
	InvalidRequest: 400, InvalidExpression: 400, InvalidReceipt: 400, InvalidCursor: 400,
	Unauthorized: 401, Forbidden: 403,
	NotFound: 404, QueueNotFound: 404, TopicNotFound: 404, ProjectNotFound: 404, MessageNotFound: 404,
	MethodNotAllowed: 405,
	Conflict:         409, NameTaken: 409, NotEmpty: 409, QueueFull: 409,
	TooLarge: 413, IdempotencyMismatch: 422, Overloaded: 429,
	Internal: 500, Unavailable: 503, KeyUnavailable: 503,
}

func (c Code) Error() string { return string(c) }

// Status is the code's HTTP status.
func (c Code) Status() int {
	if status, known := statuses[c]; known {
		return status
	}
	return statuses[Internal]
}

// Retryable reports whether the same request may succeed if simply sent again.
func (c Code) Retryable() bool { return c == Overloaded || c.Status() >= 500 }

// Error is a refusal, and the body of an application/problem+json answer.
type Error struct {
	Status int    `json:"status" doc:"The HTTP status."`
	Code   Code   `json:"code" doc:"A stable code to branch on."`
	Detail string `json:"detail" doc:"The cause and the remedy, for a person."`
	Field  string `json:"field,omitempty" doc:"The path of the field at fault, if one is."`
}

// New makes a refusal. The detail is shown to the caller.
func New(code Code, format string, args ...any) *Error {
	return &Error{Status: code.Status(), Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses one field. The detail starts with the field's name.
func Invalid(field, format string, args ...any) *Error {
	return New(InvalidRequest, "%s %s", field, fmt.Sprintf(format, args...)).At(field)
}

// At names the field at fault.
func (e *Error) At(field string) *Error {
	e.Field = field
	return e
}

func (e *Error) Error() string { return e.Detail + " (" + string(e.Code) + ")" }

// Unwrap makes errors.Is match the code.
func (e *Error) Unwrap() error { return e.Code }

// As finds the refusal in an error's chain.
func As(err error) (*Error, bool) { return errors.AsType[*Error](err) }
