package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sluice/sluice/shared/problem"
)

const maxURLBytes = 2048

var errNotPublic = errors.New("the webhook's host does not resolve to public addresses only")

// Of IPv6, only this block is allocated to the internet.
var globalIPv6 = netip.MustParsePrefix("2000::/3")

// special lists IANA's special-purpose blocks that netip takes for global unicast.
var special = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("192.88.99.0/24"), netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("2001::/23"), netip.MustParsePrefix("2001:db8::/32"), netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("3fff::/20"),
}

func notPublic(address netip.Addr) bool {
	address = address.Unmap()
	return !address.IsGlobalUnicast() || address.IsPrivate() || address.Is6() && !globalIPv6.Contains(address) ||
		slices.ContainsFunc(special, func(block netip.Prefix) bool { return block.Contains(address) })
}

// checkWebhook refuses early what it can. Names are checked when they are dialled.
func checkWebhook(text string, publicOnly bool) error {
	target, err := url.Parse(text)
	if err != nil || len(text) > maxURLBytes || target.Hostname() == "" || target.Scheme != "https" && target.Scheme != "http" {
		return problem.Invalid("webhook", "must be an http or https URL of at most %d bytes", maxURLBytes)
	}
	if !publicOnly {
		return nil
	}
	address, err := netip.ParseAddr(target.Hostname())
	if target.Scheme != "https" || err == nil && notPublic(address) || strings.EqualFold(target.Hostname(), "localhost") {
		return problem.Invalid("webhook", "must be HTTPS, to a public address; reach a private one through an SNS topic")
	}
	return nil
}

// Network is how webhooks are reached. What is left nil is the machine's own.
type Network struct {
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	TLS     *tls.Config
}

func (n Network) client(publicOnly bool) *http.Client {
	if n.Resolve == nil {
		n.Resolve = net.DefaultResolver.LookupNetIP
	}
	if n.Dial == nil {
		n.Dial = new(net.Dialer).DialContext
	}
	// No proxy, which would dial in place of the guard, and no kept connection, which a frozen function would lose.
	transport := &http.Transport{DialContext: n.Dial, TLSClientConfig: n.TLS, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}
	if publicOnly {
		transport.DialContext = n.dialPublic
	}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// dialPublic dials the addresses that it checked, so a name cannot change its answer in between.
func (n Network) dialPublic(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	addresses, err := n.Resolve(ctx, "ip", host)
	if err != nil || len(addresses) == 0 || slices.ContainsFunc(addresses, notPublic) {
		return nil, errNotPublic
	}
	var connection net.Conn
	for _, address := range addresses {
		if connection, err = n.Dial(ctx, network, net.JoinHostPort(address.Unmap().String(), port)); err == nil {
			break
		}
	}
	return connection, err
}

// post signs as the Standard Webhooks specification says. Its errors are shown
// to every key of the project, so they leave out the URL, which may hold a token.
func post(ctx context.Context, client *http.Client, target, secret, id string, at time.Time, body []byte) error {
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	signature, err := signer.Sign(id, at, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "sluice")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(at.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // Do always wraps the cause in a *url.Error.
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
