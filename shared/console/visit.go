package console

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const (
	htmlType = "text/html; charset=utf-8"
	// A message of the largest size still fits once it is form-encoded.
	maxFormBytes = wire.MaxRequestBytes
	// maxSignInBytes is all that is read from someone who has shown no key.
	maxSignInBytes = 8 << 10
)

// visit is one request. Templates see it, with the page's own data in Data.
type visit struct {
	*console
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	query  url.Values
	status int
	api    *client.Client

	Caller  auth.Caller
	Project string
	// Subject is the destination that the page is about, if any.
	Subject       *wire.Destination
	Title, Notice string
	Data          any
}

func (c *console) open(serve func(*visit) error) http.Handler {
	return c.handle(maxSignInBytes, func(v *visit) error {
		if err := v.parseForm(); err != nil {
			return err
		}
		return serve(v)
	})
}

func (c *console) signedIn(serve func(*visit) error) http.Handler {
	return c.handle(maxFormBytes, func(v *visit) error {
		if err := v.resume(); err != nil {
			return err
		}
		v.Project = cmp.Or(v.Param("project"), v.Caller.Project)
		v.api = v.api.InProject(v.Project)
		if err := v.parseForm(); err != nil {
			return err
		}
		return serve(v)
	})
}

func (c *console) handle(maxBytes int64, serve func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBytes)
		v := &visit{console: c, w: w, r: r, ctx: r.Context(), query: r.URL.Query(), status: http.StatusOK}
		if err := serve(v); errors.Is(err, problem.Unauthorized) {
			v.askToSignIn()
		} else if err != nil {
			v.fail(err)
		}
	})
}

func (v *visit) parseForm() error {
	if err := v.r.ParseForm(); err != nil {
		return problem.New(problem.InvalidRequest, "the form or the address is malformed or too large")
	}
	return nil
}

// explain keeps what is not a refusal out of the page.
func (v *visit) explain(err error) *problem.Error {
	refusal, ok := problem.As(err)
	if !ok {
		if v.ctx.Err() == nil {
			v.Logger.ErrorContext(v.ctx, "console page failed", "path", v.r.URL.Path, "error", err)
		}
		refusal = problem.New(problem.Internal, "the page could not be made; try again, and see the server's log for the cause")
	}
	v.status = refusal.Status
	return refusal
}

func (v *visit) fail(err error) {
	refusal := v.explain(err)
	if v.render("failure", http.StatusText(refusal.Status), refusal) != nil {
		http.Error(v.w, refusal.Detail, refusal.Status)
	}
}

func (v *visit) render(page, title string, data any) error {
	v.Title, v.Data = title, data
	if notice := v.cookie(noticeCookie); len(notice) > 0 && !v.refreshing() {
		v.Notice = string(notice)
		v.setCookie(noticeCookie, nil)
	}
	var out bytes.Buffer
	if err := templates()[page].Execute(&out, v); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", htmlType)
	v.w.WriteHeader(v.status)
	_, _ = out.WriteTo(v.w) // A browser that has gone cannot be told.
	return nil
}

// done ends an action by going to a page that says what happened.
func (v *visit) done(to, format string, args ...any) error {
	v.setCookie(noticeCookie, fmt.Appendf(nil, "%.600s", fmt.Sprintf(format, args...)))
	redirect(v.w, to)
	return nil
}

func (v *visit) refreshing() bool { return v.r.Header.Get("HX-Request") != "" }

// params picks parameters of this page to pass on to the API.
func (v *visit) params(limit string, names ...string) url.Values {
	picked := url.Values{"limit": {limit}}
	for _, name := range append(names, "cursor") {
		if value := strings.TrimSpace(v.Param(name)); value != "" {
			picked.Set(name, value)
		}
	}
	return picked
}

// Param reads the query.
func (v *visit) Param(name string) string { return v.query.Get(name) }

// Page is the name of the page being shown.
func (v *visit) Page() string { return strings.TrimPrefix(v.r.URL.Path, root) }

// Here is this page's address with some parameters, given as name and value, changed.
func (v *visit) Here(changes ...string) string {
	return address(v.Page(), maps.Clone(v.query), changes)
}

// URL is the address of a page about the key's own project or, for the deployment's admin, the current one.
func (v *visit) URL(page string, params ...string) string {
	query := url.Values{}
	if v.Caller.DeploymentAdmin && v.Project != v.Caller.Project {
		query.Set("project", v.Project)
	}
	return address(page, query, params)
}

// About is the address of a page about a destination.
func (v *visit) About(d wire.Destination, page string, params ...string) string {
	query := url.Values{string(d.Kind): {d.Name}}
	if d.Project != v.Caller.Project {
		query.Set("project", d.Project)
	}
	return address(page, query, params)
}

// Named is About for a destination of the current project, by its name.
func (v *visit) Named(kind wire.Kind, name string) string {
	return v.About(wire.Destination{Project: v.Project, Kind: kind, Name: name}, "destination")
}

func address(page string, query url.Values, changes []string) string {
	for i := 0; i+1 < len(changes); i += 2 {
		if query.Set(changes[i], changes[i+1]); changes[i+1] == "" {
			query.Del(changes[i])
		}
	}
	return strings.TrimSuffix("./"+page+"?"+query.Encode(), "?")
}

var needs = map[string]auth.Need{"publish": auth.Publish, "read": auth.Read, "manage": auth.Manage, "administer": auth.Administer}

// May only decides what to offer. The API decides what is allowed.
func (v *visit) May(need string) bool {
	if v.Subject == nil || need == "administer" {
		return v.Caller.Can(needs[need]) == nil
	}
	return v.Caller.CanOn(needs[need], catalog.Ref{Project: v.Project, Kind: v.Subject.Kind, Name: v.Subject.Name}) == nil
}

// destination reads the queue or topic that the address names, and makes it the Subject.
func (v *visit) destination() (client.Destination, error) {
	d := v.api.Destination(wire.Queue, v.Param("queue"))
	if v.query.Has("topic") {
		d = v.api.Destination(wire.Topic, v.Param("topic"))
	}
	settings, err := d.Get(v.ctx)
	if err == nil {
		v.Subject = &settings
	}
	return d, err
}

// queue is destination for what only a queue can do.
func (v *visit) queue() (client.Queue, error) {
	v.query.Del("topic")
	d, err := v.destination()
	return client.Queue{Destination: d}, err
}

// confirmation asks before an action, which is a POST to the same address.
type confirmation struct {
	Text, Button, Back string
	// Counts are the messages at stake, if any.
	Counts []wire.Listed
	// Safe is true of an action that destroys nothing.
	Safe bool
}

func (v *visit) confirm(question string, c confirmation) error {
	return v.render("confirm", question, c)
}
