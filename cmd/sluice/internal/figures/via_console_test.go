package figures_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

// viaConsole loads pages and posts forms as a browser would, following redirects, but draws nothing.
type viaConsole struct {
	*scene
	browser *http.Client
}

func signIn(s *scene) viaConsole {
	v := viaConsole{s, &http.Client{Jar: must(cookiejar.New(nil))(s.t)}}
	// Landing on the home page would warm its caches.
	v.submit("signin?next=keys", url.Values{"key": {s.AdminKey}})
	return v
}

func (v viaConsole) read(response *http.Response, err error) string {
	require.NoError(v.t, err)
	defer response.Body.Close()
	page := string(must(io.ReadAll(response.Body))(v.t))
	require.Equal(v.t, http.StatusOK, response.StatusCode, page)
	return page
}

func (v viaConsole) load(page string) string {
	return v.read(v.browser.Get(v.URL + "/console/" + page))
}

func (v viaConsole) submit(page string, form url.Values) {
	v.read(v.browser.PostForm(v.URL+"/console/"+page, form))
}

func (v viaConsole) confirm(page string) {
	v.load(page)
	v.submit(page, nil)
}

// between returns the text of a page from after one string up to another, or "".
func between(page, before, after string) string {
	_, rest, _ := strings.Cut(page, before)
	text, _, _ := strings.Cut(rest, after)
	return html.UnescapeString(text)
}

func (v viaConsole) number(page, before, after string) int {
	return must(strconv.Atoi(strings.ReplaceAll(between(v.load(page), before, after), ",", "")))(v.t)
}

// countOnEveryPage follows the link to the next page.
func (v viaConsole) countOnEveryPage(address, marker string) (count int) {
	for address != "" {
		page := v.load(address)
		count += strings.Count(page, marker)
		address = strings.TrimPrefix(between(page, `<a id="next" class="button" href="`, `"`), "./")
	}
	return count
}

func (v viaConsole) publish(to catalog.Ref, messages []wire.Outgoing, _ int) {
	for _, m := range messages {
		form := url.Values{"body": {string(m.Body)}}
		if m.DedupID != "" {
			form.Set("dedupId", m.DedupID)
			form.Set("priority", strconv.Itoa(*m.Priority))
			form.Set("delaySeconds", strconv.Itoa(*m.DelaySeconds))
		}
		v.submit(fmt.Sprintf("publish?%s=%s", to.Kind, to.Name), form)
	}
}

func (v viaConsole) browse(filter string) int {
	return v.countOnEveryPage("messages?queue=q&filter="+url.QueryEscape(filter), `<details class="message">`)
}

func (v viaConsole) viewDead(by, then string) int {
	return v.number("dead?queue=q&by="+by+"&then="+then, "<span><b>", "</b>")
}

func (v viaConsole) redrive() { v.confirm("redrive?queue=q.dead") }

func (v viaConsole) pending() int {
	return v.number("destination?queue=q", "<dt>Pending</dt><dd>", "</dd>")
}

func (v viaConsole) purge(queues []string) {
	v.confirm("clear?" + url.Values{"queue": queues}.Encode())
}

func (v viaConsole) peakOf30Days() int {
	var plot struct {
		Values []int `json:"values"`
	}
	require.NoError(v.t, wire.Unmarshal([]byte(between(v.load("destination?queue=q&days=30"), `data-plot="`, `"`)), &plot))
	return slices.Max(plot.Values)
}

func (v viaConsole) csvOf30Days() string { return v.load("export?queue=q&days=30") }

func (v viaConsole) alerts() int { return v.countOnEveryPage("alerts", "The backlog is") }

func (v viaConsole) destinations() int { return v.number("", "<p class=\"summary\"><b>", " in all") }
