// Package console is the web console. It reaches Sluice only through the public
// API, with the key that its user signed in with, so roles apply as anywhere else.
//
// Every page lies directly under /console/ and every URL in one is relative, so
// it works under any prefix that a gateway adds.
package console

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/clock"
)

//go:embed templates static
var files embed.FS

const (
	root = "/console/"

	policy = "default-src 'none'; script-src %s; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

	// Only the browser knows whether a stage's address ended in a slash, on which a relative redirect would depend.
	enterScript = `location.replace(location.origin+location.pathname.replace(/\/?$/,"/console/"))`
)

// Options configure the console. All are required.
type Options struct {
	API http.Handler
	// RootSecret seals session cookies.
	RootSecret auth.Secret
	Clock      clock.Clock
	Logger     *slog.Logger
}

type console struct{ Options }

// New serves / and everything under /console/.
func New(options Options) http.Handler {
	c, mux := &console{options}, http.NewServeMux()
	mux.HandleFunc("GET /{$}", enter)
	mux.HandleFunc("GET /console", func(w http.ResponseWriter, _ *http.Request) { redirect(w, "console/") })
	mux.HandleFunc("GET "+root+"static/{file...}", serveStatic)
	mux.Handle("GET "+root+"signin", c.open((*visit).signInPage))
	mux.Handle("POST "+root+"signin", c.open((*visit).signIn))
	mux.Handle("POST "+root+"signout", c.open((*visit).signOut))
	for name, show := range pages {
		mux.Handle("GET "+root+name, c.signedIn(show))
	}
	for name, act := range actions {
		mux.Handle("POST "+root+name, c.signedIn(act))
	}
	protected := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", fmt.Sprintf(policy, "'self'"))
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		protected.ServeHTTP(w, r)
	})
}

// pages change nothing. Those that share a name with an action show its form or ask for confirmation.
var pages = map[string]func(*visit) error{
	"{$}": (*visit).home, "shared": (*visit).sharedWithUs, "clear": (*visit).confirmClear,
	"destination": (*visit).figures, "samples": (*visit).samples, "export": (*visit).export,
	"messages": (*visit).browse, "discard": (*visit).confirmDiscard, "publish": (*visit).publishPage,
	"dead": (*visit).deadLetters, "redrive": (*visit).confirmRedrive,
	"subscribers": (*visit).subscribers, "unsubscribe": (*visit).confirmUnsubscribe,
	"create": (*visit).createPage, "settings": (*visit).settingsPage, "delete": (*visit).confirmDelete,
	"alerts": (*visit).alerts, "rules": (*visit).rules, "rule": (*visit).rulePage, "unrule": (*visit).confirmDeleteRule,
	"keys": (*visit).keys, "revoke": (*visit).confirmRevoke, "audit": (*visit).audit, "projects": (*visit).projects,
}

var actions = map[string]func(*visit) error{
	"clear": (*visit).clear, "pause": (*visit).pause, "discard": (*visit).discard, "publish": (*visit).publish,
	"redrive": (*visit).redrive, "subscribers": (*visit).subscribe, "unsubscribe": (*visit).unsubscribe,
	"create": (*visit).create, "settings": (*visit).saveSettings, "delete": (*visit).delete,
	"rule": (*visit).saveRule, "unrule": (*visit).deleteRule, "keys": (*visit).createKey, "revoke": (*visit).revoke,
}

func enter(w http.ResponseWriter, _ *http.Request) {
	digest := sha256.Sum256([]byte(enterScript))
	w.Header().Set("Content-Security-Policy", fmt.Sprintf(policy, "'sha256-"+base64.StdEncoding.EncodeToString(digest[:])+"'"))
	w.Header().Set("Content-Type", htmlType)
	fmt.Fprintf(w, `<!doctype html><html lang="en"><title>Sluice</title><meta name="color-scheme" content="light dark">`+
		`<link rel="icon" href="console/static/logo.svg"><script>%s</script><a href="console/">Open the Sluice console</a></html>`, enterScript)
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("v") == staticVersion() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
}

// redirect keeps the address relative, which http.Redirect would not.
func redirect(w http.ResponseWriter, to string) {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}
