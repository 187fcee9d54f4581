package notify_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/monitor/notify"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

// publicAddress is only ever a name for the test's own server: nothing dials it.
const publicAddress = "93.184.215.14"

// guarded is a sender as on AWS, whose resolver is a list and whose dialler always reaches one server on loopback.
type guarded struct {
	options notify.Options
	secret  string
	dialled []string
}

func newGuarded(t *testing.T, handler http.HandlerFunc, answers ...string) *guarded {
	t.Helper()
	target := httptest.NewTLSServer(handler)
	t.Cleanup(target.Close)
	roots := x509.NewCertPool()
	roots.AddCert(target.Certificate())
	tbl, g := memory.New(), &guarded{}
	g.options = notify.Options{
		Alerts: alert.NewLog(alert.Options{Table: tbl}),
		Rules:  notify.Rules{Table: tbl, Clock: clock.System{}, RootSecret: auth.Fixed(auth.NewSecret()), PublicOnly: true},
		Network: notify.Network{
			TLS: &tls.Config{RootCAs: roots},
			Resolve: func(context.Context, string, string) (addresses []netip.Addr, _ error) {
				for _, answer := range answers {
					addresses = append(addresses, netip.MustParseAddr(answer))
				}
				return addresses, nil
			},
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				g.dialled = append(g.dialled, address)
				return new(net.Dialer).DialContext(ctx, network, target.Listener.Addr().String())
			},
		},
	}
	// The test server's certificate is for example.com.
	rule, _, err := g.options.Rules.Put(t.Context(), "p", "r", wire.Patch(`{"webhook":"https://example.com/token"}`))
	require.NoError(t, err)
	g.secret = rule.Secret
	return g
}

func (g *guarded) send(t *testing.T) wire.Notification {
	t.Helper()
	now := time.Now()
	require.NoError(t, g.options.Alerts.Record(t.Context(), wire.Alert{ID: alert.NewID(now, ""), Project: "p", Queue: "q", Level: wire.LevelAlert, At: now}))
	require.NoError(t, notify.NewSender(g.options).SendDue(t.Context(), nil))
	listed, err := g.options.Alerts.List(t.Context(), "p", wire.AlertQuery{Paging: wire.Paging{Limit: 1}}, "")
	require.NoError(t, err)
	return listed.Items[0].Notifications[0]
}

func TestAWebhookIsSignedAndDialledAtTheCheckedAddress(t *testing.T) {
	type request struct {
		header http.Header
		body   []byte
	}
	received := make(chan request, 1)
	g := newGuarded(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- request{r.Header, body}
	}, publicAddress)
	require.Equal(t, wire.SendDone, g.send(t).State)
	require.Equal(t, []string{publicAddress + ":443"}, g.dialled)

	verifier, err := standardwebhooks.NewWebhook(g.secret)
	require.NoError(t, err)
	got := <-received
	require.NoError(t, verifier.Verify(got.body, got.header))
	require.Error(t, verifier.Verify(append(got.body, ' '), got.header))

	stored, err := g.options.Rules.Table.Scan(t.Context(), table.Cursor{}, 100)
	require.NoError(t, err)
	for _, row := range stored.Rows {
		for _, value := range row.Item {
			require.NotContains(t, string(value.Bytes())+value.Text(), g.secret[len("whsec_"):])
		}
	}
}

func TestANameWithAnyPrivateAddressIsNotDialled(t *testing.T) {
	for _, private := range []string{
		"127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.10.10", "100.64.0.1", "0.0.0.0", "224.0.0.1", "255.255.255.255",
		"::1", "fe80::1", "fd12::1", "::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::1",
	} {
		g := newGuarded(t, func(http.ResponseWriter, *http.Request) {}, publicAddress, private)
		sent := g.send(t)
		require.Equal(t, wire.SendFailed, sent.State, private)
		require.Equal(t, "the webhook's host does not resolve to public addresses only", sent.Error)
		require.Empty(t, g.dialled, private)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	g := newGuarded(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}, publicAddress)
	require.Equal(t, "the webhook answered 307 Temporary Redirect", g.send(t).Error)
	require.Len(t, g.dialled, 1)
}

func TestARuleMustNameAPublicHTTPSTarget(t *testing.T) {
	g := newGuarded(t, nil)
	for _, target := range []string{"http://example.com", "https://localhost", "https://10.1.2.3", "https://[::1]:8443/x"} {
		_, _, err := g.options.Rules.Put(t.Context(), "p", "r", fmt.Appendf(nil, `{"webhook":%q}`, target))
		require.ErrorContains(t, err, "must be HTTPS, to a public address", target)
	}
}
