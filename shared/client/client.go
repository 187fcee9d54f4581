// Package client is the Go client of Sluice's HTTP API.
//
// A refusal is a *problem.Error, so errors.Is(err, problem.QueueFull) works.
// Calls that meet a network error, a 429 or a 5xx are repeated for
// Config.RetryFor, under an idempotency key where repeating needs one.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/wire"
)

const (
	defaultRetryFor = time.Minute
	defaultTimeout  = 45 * time.Second
	idleConnections = 256
)

// Config says how to reach a deployment. URL and Key are required.
type Config struct {
	// URL is the deployment's address, without /v1.
	URL string
	// Key is a key's token.
	Key string
	// Project is "default" if empty.
	Project string
	// Transport carries the requests; nil uses a pool of keep-alive connections.
	Transport http.RoundTripper
	// RetryFor is how long a failed call is repeated: a minute if 0, never if
	// negative. Keep it below the dedupSeconds of what you publish to.
	RetryFor time.Duration
	// Timeout limits one attempt: 45 s if 0, which outlasts a long poll.
	Timeout time.Duration
	// Clock times retries, batches and lease extensions; nil is the system's.
	Clock clock.Clock
}

// Client calls one project of one deployment. It is safe for concurrent use.
type Client struct {
	config Config
	http   *http.Client
}

// New checks the configuration. It makes no call.
func New(config Config) (*Client, error) {
	address, err := url.Parse(config.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("the URL %q must start with http:// or https:// and name a host", config.URL)
	}
	config.Key = strings.TrimSpace(config.Key)
	if config.Key == "" {
		return nil, errors.New("a key is required")
	}
	config.URL = strings.TrimRight(config.URL, "/")
	config.Project = cmp.Or(config.Project, wire.DefaultProject)
	config.RetryFor = cmp.Or(config.RetryFor, defaultRetryFor)
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	if config.Clock == nil {
		config.Clock = clock.System{}
	}
	if config.Transport == nil {
		config.Transport = NewTransport()
	}
	// Following a redirect would turn a POST into a GET that looks like success.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{config, &http.Client{Transport: config.Transport, CheckRedirect: stay}}, nil
}

// NewTransport returns the default of Config.Transport, for those who wrap it.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     time.Minute,
	}
}

// URL is the deployment's address.
func (c *Client) URL() string { return c.config.URL }

// ProjectName names the project that the client calls.
func (c *Client) ProjectName() string { return c.config.Project }

// InProject returns a client for another project, with the same key and
// connections. A shared destination is reached under its owner's project.
func (c *Client) InProject(name string) *Client {
	other := *c
	other.config.Project = name
	return &other
}

// Patch holds settings by their JSON names. One left out keeps its value, and nil restores the default.
type Patch map[string]any

// path addresses something in the client's project.
func (c *Client) path(segments ...string) []string {
	return append([]string{"v1", "projects", c.config.Project}, segments...)
}
