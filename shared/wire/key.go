package wire

import "time"

// Role is what a key may do.
type Role string

// The roles. Each may also read settings and figures.
const (
	RoleAdmin     Role = "admin"     // everything in its project
	RolePublisher Role = "publisher" // publish
	RoleConsumer  Role = "consumer"  // lease, ack and read messages
	RoleViewer    Role = "viewer"    // read messages
)

// MinAdminKeyLength is the shortest admin key that a deployment takes.
const MinAdminKeyLength = 20

// KeyRequest creates a key.
type KeyRequest struct {
	Name   string `json:"name"`
	Role   Role   `json:"role" enum:"admin,publisher,consumer,viewer"`
	Queues string `json:"queues,omitempty" doc:"Limit it to the queues and topics whose names fit this pattern, in which * matches any run of characters."`
}

// KeyEdit changes what a key may do. A field left out keeps its value.
type KeyEdit struct {
	Role   Role    `json:"role,omitempty" enum:"admin,publisher,consumer,viewer"`
	Queues *string `json:"queues,omitzero" doc:"A pattern; the empty string lifts the limit."`
}

// Key describes a key, without its secret.
type Key struct {
	ID              string    `json:"id" doc:"Also the access key id of an SQS client."`
	Name            string    `json:"name"`
	Project         string    `json:"project"`
	Role            Role      `json:"role" enum:"admin,publisher,consumer,viewer"`
	Queues          string    `json:"queues,omitempty" doc:"The pattern that it is limited to."`
	DeploymentAdmin bool      `json:"deploymentAdmin,omitzero" doc:"True of the deployment's admin key, which may do everything in every project."`
	CreatedAt       time.Time `json:"createdAt,omitzero"`
}

// NewKey is a key as it is shown once, when it is created.
type NewKey struct {
	Key
	Secret string `json:"secret" doc:"The secret access key of an SQS client."`
	Token  string `json:"token" doc:"The bearer token for HTTP."`
}

// AuditEntry records a purge, a deletion, a redrive or a change to settings or keys.
type AuditEntry struct {
	At      time.Time `json:"at"`
	KeyID   string    `json:"keyId"`
	KeyName string    `json:"keyName"`
	Action  string    `json:"action" doc:"Such as queue.purge, topic.edit or key.revoke."`
	Target  string    `json:"target" doc:"The name of what was acted on."`
	Detail  string    `json:"detail,omitempty" doc:"Such as the settings given or the number of messages."`
}
