package site_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

// Who may use a route, by the first letters of their roles: admin, publisher, consumer, viewer.
const (
	everyone   = "apcv"
	publishers = "ap"
	consumers  = "ac"
	readers    = "acv"
	admins     = "a"
	nobody     = ""
)

// access lists the roles that may use a route from inside its project and, on a
// shared destination, from outside. The deployment's admin may use all.
type access struct {
	inside, outside string
	body            string
}

const (
	oneMessage = `{"messages":[{"body":1}]}`
	webhook    = `{"webhook":"http://127.0.0.1:1/hook"}`
)

var routes = map[string]access{
	"publishToQueue": {publishers, publishers, oneMessage},
	"publishToTopic": {publishers, publishers, oneMessage},
	"lease":          {consumers, consumers, ""},
	"ack":            {consumers, consumers, `{"receipts":["{receipt}"]}`},
	"purge":          {admins, nobody, ""},

	"putQueue": {admins, nobody, ""}, "patchQueue": {admins, nobody, ""}, "deleteQueue": {admins, nobody, ""},
	"putTopic": {admins, nobody, ""}, "patchTopic": {admins, nobody, ""}, "deleteTopic": {admins, nobody, ""},
	"getQueue": {everyone, everyone, ""}, "getQueueStatus": {everyone, everyone, ""}, "listQueues": {everyone, everyone, ""},
	"getTopic": {everyone, everyone, ""}, "getTopicStatus": {everyone, everyone, ""}, "listTopics": {everyone, everyone, ""},

	"browse": {readers, nobody, ""}, "getMessage": {readers, nobody, ""}, "deleteMessage": {admins, nobody, ""},
	"redrive": {admins, nobody, ""}, "replayQueue": {readers, nobody, ""}, "replayTopic": {readers, nobody, ""},
	"runView": {readers, nobody, ""}, "listViews": {readers, nobody, ""}, "getView": {readers, nobody, ""},
	"putView": {admins, nobody, ""}, "deleteView": {admins, nobody, ""},

	// From outside, these are about a queue of the caller's own project.
	"putSubscription": {admins, admins, ""}, "patchSubscription": {admins, admins, ""}, "deleteSubscription": {admins, admins, ""},
	"getSubscription": {everyone, everyone, ""}, "listSubscribers": {everyone, everyone, ""},

	"createKey": {admins, nobody, `{"name":"k","role":"viewer"}`}, "listKeys": {admins, nobody, ""},
	"getKey": {admins, nobody, ""}, "editKey": {admins, nobody, `{"role":"admin"}`}, "revokeKey": {admins, nobody, ""},

	"whoami": {everyone, everyone, ""}, "listProjects": {everyone, everyone, ""}, "listShared": {everyone, everyone, ""},
	"getProject": {everyone, nobody, ""}, "putProject": {admins, nobody, ""}, "patchProject": {admins, nobody, `{"autoCreate":true}`},
	"deleteProject": {nobody, nobody, ""}, "listAudit": {admins, nobody, ""},

	"getOverview": {everyone, nobody, ""}, "listAlerts": {everyone, nobody, ""},
	"getQueueHistory": {everyone, everyone, ""}, "getQueueActivity": {everyone, everyone, ""},
	"getTopicHistory": {everyone, everyone, ""}, "getTopicActivity": {everyone, everyone, ""},
	"listQueueSamples": {everyone, everyone, ""}, "exportQueueSamples": {everyone, everyone, ""},
	"listTopicSamples": {everyone, everyone, ""}, "exportTopicSamples": {everyone, everyone, ""},
	"listNotificationRules": {admins, nobody, ""}, "getNotificationRule": {admins, nobody, ""},
	"putNotificationRule": {admins, nobody, webhook}, "deleteNotificationRule": {admins, nobody, ""},
}

var roles = []wire.Role{wire.RoleAdmin, wire.RolePublisher, wire.RoleConsumer, wire.RoleViewer}

// world has the projects "home" and "away". Home has a queue and a topic named
// "shared", and a pair named "local"; each project has a subscribed queue "sink".
type world struct {
	*servertest.Server
	names *strings.Replacer
}

func newWorld(t *testing.T) world {
	t.Helper()
	const home = "/v1/projects/home/"
	s := servertest.Start(t, server.Options{})
	key := s.NewKey(t, "home", wire.KeyRequest{Role: wire.RoleViewer})
	s.Admin(t, "PUT /v1/projects/away", "")
	for _, kind := range []string{"queues", "topics"} {
		s.Admin(t, "PUT "+home+kind+"/shared", `{"shared":true,"replaySeconds":60}`)
		s.Admin(t, "PUT "+home+kind+"/local", "")
	}
	for _, project := range []string{"home", "away"} {
		s.Admin(t, "PUT /v1/projects/"+project+"/queues/sink", "")
		s.Admin(t, "PUT "+home+"topics/shared/subscriptions/sink?queueProject="+project, "")
	}
	s.Admin(t, "PUT "+home+"queues/shared/views/v", "")
	s.Admin(t, "PUT "+home+"notifications/r", webhook)
	s.Admin(t, "POST "+home+"queues/shared/messages", oneMessage)
	message := servertest.Decode[wire.LeaseResult](t, s.Admin(t, "POST "+home+"queues/shared/leases", "")).Messages[0]
	return world{s, strings.NewReplacer("keys/{id}", "keys/"+key.ID, "{id}", message.ID, "{receipt}", message.Receipt,
		"{queue}", "sink", "{view}", "v", "{rule}", "r")}
}

type operation struct{ id, line string }

func (w world) try(t *testing.T, token string, op operation, project, name string) servertest.Answer {
	t.Helper()
	line := strings.NewReplacer("{project}", project, "{name}", name).Replace(op.line)
	if op.id == "deleteQueue" || op.id == "deleteTopic" {
		line += "?force=true"
	}
	return w.Send(t, token, w.names.Replace(line), w.names.Replace(routes[op.id].body))
}

func (w world) token(t *testing.T, project string, role wire.Role, pattern string) string {
	t.Helper()
	return w.NewKey(t, project, wire.KeyRequest{Role: role, Queues: pattern}).Token
}

// eachOperation takes the routes from the served description, so none can be left out.
func eachOperation(t *testing.T, test func(*testing.T, operation)) {
	t.Helper()
	description := servertest.Decode[struct {
		Paths map[string]map[string]struct {
			ID string `json:"operationId"`
		} `json:"paths"`
	}](t, servertest.Start(t, server.Options{}).Send(t, "", "GET /openapi.json", ""))
	found := map[string]operation{}
	for path, methods := range description.Paths {
		for method, op := range methods {
			found[op.ID] = operation{op.ID, strings.ToUpper(method) + " " + path}
		}
	}
	require.Equal(t, slices.Sorted(maps.Keys(routes)), slices.Sorted(maps.Keys(found)), "the role table and the API differ")
	for id, op := range found {
		t.Run(id, func(t *testing.T) { test(t, op) })
	}
}

func TestEveryRouteWithEveryRoleFromInsideAndOutside(t *testing.T) {
	eachOperation(t, func(t *testing.T, op operation) {
		w := newWorld(t)
		w.try(t, "", op, "home", "shared").Refused(t, problem.Unauthorized)
		w.try(t, w.AdminKey+"x", op, "home", "shared").Refused(t, problem.Unauthorized)
		for project, allowed := range map[string]string{"home": routes[op.id].inside, "away": routes[op.id].outside} {
			for _, role := range roles {
				token := w.token(t, project, role, "")
				before := w.Contents(t)
				answer := w.try(t, token, op, "home", "shared")
				if !strings.Contains(allowed, string(role[:1])) {
					answer.Refused(t, problem.Forbidden)
					require.Equal(t, before, w.Contents(t), "%s of %s changed something", role, project)
					continue
				}
				require.Less(t, answer.Status, 300, "%s of %s: %s", role, project, answer.Body)
				if strings.HasPrefix(op.line, "DELETE") {
					w = newWorld(t)
				}
			}
		}
		if answer := w.try(t, w.AdminKey, op, "home", "shared"); op.id == "deleteProject" {
			answer.Refused(t, problem.NotEmpty)
		} else {
			require.Less(t, answer.Status, 300, answer.Body)
		}
	})
}

func TestToAnotherProjectALocalDestinationIsAMissingOne(t *testing.T) {
	w := newWorld(t)
	tokens := map[wire.Role]string{}
	for _, role := range roles {
		tokens[role] = w.token(t, "away", role, "")
	}
	before := w.Contents(t)
	eachOperation(t, func(t *testing.T, op operation) {
		for role, token := range tokens {
			local := w.try(t, token, op, "home", "local")
			if !strings.Contains(op.line, "{name}") {
				require.NotContains(t, local.Body, "local", role)
				continue
			}
			require.GreaterOrEqual(t, local.Status, 403, role)
			for _, project := range []string{"home", "void"} {
				missing := w.try(t, token, op, project, "never")
				require.Equal(t, local.Body, strings.NewReplacer("never", "local", "void", "home").Replace(missing.Body), role)
				require.ElementsMatch(t, slices.Collect(maps.Keys(local.Header)), slices.Collect(maps.Keys(missing.Header)))
			}
		}
	})
	require.Equal(t, before, w.Contents(t))
}

func TestAKeyWithAPatternIsRefusedOnEveryOtherDestination(t *testing.T) {
	w := newWorld(t)
	token := w.token(t, "home", wire.RoleAdmin, "sink*")
	before := w.Contents(t)
	eachOperation(t, func(t *testing.T, op operation) {
		answer := w.try(t, token, op, "home", "shared")
		if strings.Contains(op.line, "{name}") || cmp.Or(routes[op.id].inside, admins) == admins {
			answer.Refused(t, problem.Forbidden)
		} else {
			require.Equal(t, 200, answer.Status, answer.Body)
			require.NotContains(t, answer.Body, `"name":"local"`)
			require.NotContains(t, answer.Body, `"name":"shared"`)
		}
	})
	require.Equal(t, before, w.Contents(t))
}
