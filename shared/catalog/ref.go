// Package catalog keeps projects, queues, topics, subscriptions and their settings.
package catalog

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Ref names a destination.
type Ref struct {
	Project string
	Kind    wire.Kind
	Name    string
}

// Queue names a queue.
func Queue(project, name string) Ref { return Ref{project, wire.Queue, name} }

// Topic names a topic.
func Topic(project, name string) Ref { return Ref{project, wire.Topic, name} }

// String is unique across the deployment and sorts by project, kind and name.
func (r Ref) String() string { return r.Project + "/" + string(r.Kind) + "/" + r.Name }

// ParseRef undoes Ref.String.
func ParseRef(text string) (Ref, bool) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 {
		return Ref{}, false
	}
	return Ref{parts[0], wire.Kind(parts[1]), parts[2]}, true
}

// Child names the nth child of a base queue, counting from 1.
func (r Ref) Child(n int) Ref { return Queue(r.Project, fmt.Sprintf("%s%02d", r.Name, n)) }

// AsChild undoes Child, if the name is one that a child could have.
func (r Ref) AsChild() (base Ref, number int, possible bool) {
	cut := max(len(r.Name)-2, 0)
	number, _ = strconv.Atoi(r.Name[cut:])
	base = Queue(r.Project, r.Name[:cut])
	return base, number, number > 0 && base.Child(number) == r
}

// DeadLetters names the dead-letter queue that a queue makes for itself.
func (r Ref) DeadLetters() Ref { return Queue(r.Project, r.Name+deadSuffix) }

const deadSuffix = ".dead"

// possible reports whether a destination could have this name.
func (r Ref) possible() bool {
	return wellFormed(r.Project, wire.MaxNameLength) && wellFormed(r.Name, wire.MaxNameLength+len(deadSuffix))
}

// NotFound is the refusal for a destination that is missing or hidden from the caller.
func (r Ref) NotFound() error {
	code := problem.QueueNotFound
	if r.Kind == wire.Topic {
		code = problem.TopicNotFound
	}
	return problem.New(code, "%s %.130q does not exist in project %.130q; create it first", r.Kind, r.Name, r.Project)
}

// CheckName refuses a name that a user may not give a destination, project, key or view.
func CheckName(field, name string) error {
	if !wellFormed(name, wire.MaxNameLength) {
		return problem.Invalid(field, "must be 1 to %d of A-Z a-z 0-9 . _ - and start with a letter or digit", wire.MaxNameLength)
	}
	return nil
}

// CheckPattern refuses what is not a name in which * stands for any run of characters.
func CheckPattern(field, pattern string) error {
	if !wellFormed(strings.ReplaceAll(pattern, "*", "x"), wire.MaxNameLength) {
		return problem.Invalid(field, "must be a name of 1 to %d of A-Z a-z 0-9 . _ - in which * matches any run of characters", wire.MaxNameLength)
	}
	return nil
}

// Matches reports whether a name fits a pattern that passed CheckPattern.
func Matches(pattern, name string) bool {
	matched, err := path.Match(pattern, name)
	return err == nil && matched
}

func wellFormed(name string, limit int) bool {
	if name == "" || len(name) > limit {
		return false
	}
	for i, c := range []byte(name) {
		alphanumeric := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
		if !alphanumeric && (i == 0 || c != '.' && c != '_' && c != '-') {
			return false
		}
	}
	return true
}
