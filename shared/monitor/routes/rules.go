package routes

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/wire"
)

type ruleName struct {
	Rule string `path:"rule" doc:"The rule's name."`
}

func (r routes) mountRules() {
	route := func(id, method, rest, summary string) api.Route {
		return api.Route{ID: id, Method: method, Path: api.ProjectPath + "/notifications" + rest, Needs: auth.Administer, Tag: tag, Summary: summary}
	}
	put := route("putNotificationRule", http.MethodPut, "/{rule}", "Create or edit a notification rule")
	put.Creates = true
	api.Handle(r.API, put.Shaped(reflect.TypeFor[wire.NotificationSettings]()), r.putRule)
	api.Handle(r.API, route("listNotificationRules", http.MethodGet, "", "List the notification rules"), r.listRules)
	api.Handle(r.API, route("getNotificationRule", http.MethodGet, "/{rule}", "Read a notification rule"),
		func(ctx context.Context, call *api.Call[ruleName, api.None]) (wire.NotificationRule, error) {
			return r.rules.Get(ctx, call.Project, call.Params.Rule)
		})
	api.Handle(r.API, route("deleteNotificationRule", http.MethodDelete, "/{rule}", "Delete a notification rule"),
		func(ctx context.Context, call *api.Call[ruleName, api.None]) (api.None, error) {
			err := r.rules.Delete(ctx, call.Project, call.Params.Rule)
			if err == nil {
				call.Audit(ctx, "notification.delete", call.Params.Rule, "")
			}
			return api.None{}, err
		})
}

func (r routes) listRules(ctx context.Context, call *api.Call[api.None, api.None]) (wire.List[wire.NotificationRule], error) {
	rules, err := r.rules.List(ctx, call.Project)
	if err == nil && len(rules) == 0 {
		_, err = r.Engine.Project(ctx, call.Project)
	}
	return wire.List[wire.NotificationRule]{Items: rules}, err
}

func (r routes) putRule(ctx context.Context, call *api.Call[ruleName, wire.Patch]) (wire.NotificationRule, error) {
	if _, err := r.Engine.Project(ctx, call.Project); err != nil {
		return wire.NotificationRule{}, err
	}
	rule, created, err := r.rules.Put(ctx, call.Project, call.Params.Rule, call.Body)
	if err != nil {
		return wire.NotificationRule{}, err
	}
	action := "notification.edit"
	if created {
		action, call.Status = "notification.create", http.StatusCreated
	}
	// The path of a webhook often holds a token.
	target := rule.SNSTopic
	if webhook, err := url.Parse(rule.Webhook); err == nil && target == "" {
		target = webhook.Host
	}
	call.Audit(ctx, action, rule.Name, fmt.Sprintf("to %s; queues %q, team %q, levels %v", target, rule.Queues, rule.Team, rule.Levels))
	return rule, nil
}
