package console_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/gateway"
	"github.com/sluice/sluice/shared/wire"
)

const (
	stage    = "/prod"
	patience = 2 * time.Minute
	// costlyFeatures make Chromium rebuild a frame for each page, or draw its own toolbar as web pages.
	costlyFeatures = "Translate,BackForwardCache,RenderDocument,PaintHolding,InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup," +
		"WebUIOmniboxAimPopup,PreloadTopChromeWebUI,AutofillServerCommunication,OptimizationHints,MediaRouter"
	// holdTimers hands a page's repeating timers to the test, by their periods.
	holdTimers = `window.timers = {}; window.setInterval = (run, milliseconds) => { timers[milliseconds] = run; };`
)

// behindRESTAPI serves a handler as API Gateway does a REST API's stage, and returns the stage's URL.
func behindRESTAPI(t *testing.T, handler http.Handler) string {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, inStage := strings.CutPrefix(r.URL.Path, stage)
		if !inStage {
			assert.Equal(t, "/console/static/logo.svg", path, "a URL left the stage") // The entry page's icon may.
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Header.Set("Host", r.Host)
		event, _ := wire.Marshal(events.APIGatewayProxyRequest{
			HTTPMethod: r.Method, Path: path, MultiValueHeaders: r.Header, MultiValueQueryStringParameters: r.URL.Query(),
			Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: true,
		})
		encoded, err := gateway.Function{Handler: handler}.Invoke(r.Context(), event)
		var reply events.APIGatewayProxyResponse
		if assert.NoError(t, err) && assert.NoError(t, wire.Unmarshal(encoded, &reply)) {
			maps.Copy(w.Header(), reply.MultiValueHeaders)
			w.WriteHeader(reply.StatusCode)
			_, _ = io.WriteString(w, reply.Body)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL + stage
}

func findChromium(t *testing.T) string {
	for _, name := range []string{os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const missing = "Chromium is not on PATH or named by CHROMIUM, so the console was not tested in a browser"
	require.Empty(t, os.Getenv("CI"), missing)
	t.Skip(missing)
	return ""
}

// browser fails its test on any script error or breach of the content security policy.
type browser struct {
	t   *testing.T
	ctx context.Context
	url string
}

func newBrowser(t *testing.T, url string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU,
		chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-features", costlyFeatures), chromedp.Flag("enable-features", "NetworkServiceInProcess2"),
		chromedp.Flag("in-process-gpu", true), chromedp.Flag("disable-software-rasterizer", true), chromedp.Flag("force-prefers-reduced-motion", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	var mu sync.Mutex
	var faults []string
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
			faults = append(faults, fmt.Sprintf("%+v", thrown.ExceptionDetails.Exception))
		} else if added, ok := event.(*log.EventEntryAdded); ok && added.Entry.Source == "security" {
			faults = append(faults, added.Entry.Text)
		}
	}))
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, faults)
	})
	require.NoError(t, chromedp.Do(ctx))
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: holdTimers})
	require.NoError(t, err)
	return &browser{t, ctx, url}
}

// in reports failures to a subtest.
func (b *browser) in(t *testing.T) *browser { return &browser{t, b.ctx, b.url} }

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) open(path string) { b.t.Helper(); b.do(chromedp.Navigate(b.url + path)) }

func (b *browser) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

// follow clicks what loads another page.
func (b *browser) follow(selector string) {
	b.t.Helper()
	b.await(`window.left = true`)
	b.click(selector)
	b.await(`!window.left && document.readyState === "complete"`)
}

// fill takes the ids of fields, each followed by its text.
func (b *browser) fill(pairs ...string) {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		b.await(fmt.Sprintf(`(document.getElementById(%q).value = %q, true)`, pairs[i], pairs[i+1]))
	}
}

// await goes on across page loads, during which a script can fail.
func (b *browser) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience / 4); ; time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
			b.t.Fatalf("never true: %s (%v)\n%s", condition, err, text)
		}
	}
}

func (b *browser) sees(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`document.querySelector(%q).innerText.includes(%q)`, selector, text))
}

// refresh fires the page's five-second timer, and waits for the new figures.
func (b *browser) refresh() {
	b.t.Helper()
	b.await(`document.getElementById("live").old = true`)
	// A tick is dropped while a search is under way or settling, so it fires again, as the real timer does.
	b.await(`document.getElementById("live").old ? (timers[5000](), false) : !document.querySelector(".htmx-added, .htmx-settling")`)
}
