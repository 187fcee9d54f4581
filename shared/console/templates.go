package console

import (
	"crypto/sha256"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// templates are parsed on first use, so a function that serves only the API starts without them.
var templates = sync.OnceValue(func() map[string]*template.Template {
	layout := template.Must(template.New("layout.html").Funcs(template.FuncMap{
		"static": func(name string) string { return "static/" + name + "?v=" + staticVersion() },
		"count":  humanize.Comma, "rate": rate, "span": span, "seconds": seconds, "sentence": sentence, "cut": cut, "bars": bars,
		"stamp": func(at time.Time) string { return at.UTC().Format(time.RFC3339) },
		"list":  func(items ...string) []string { return items },
	}).ParseFS(files, "templates/layout.html", "templates/parts.html"))
	names, _ := fs.Glob(files, "templates/pages/*.html") // The pattern is well formed.
	parsed := map[string]*template.Template{}
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(layout.Clone()).ParseFS(files, name))
	}
	return parsed
})

// staticVersion changes with the static files, so browsers can keep them for good.
var staticVersion = sync.OnceValue(func() string {
	digest := sha256.New()
	_ = fs.WalkDir(files, "static", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(name) // A folder has none.
		digest.Write(content)
		return nil
	})
	return fmt.Sprintf("%.5x", digest.Sum(nil))
})

// rate gives a slow one by the minute or the hour, where it can be read.
func rate(perSecond float64) string {
	switch {
	case perSecond == 0 || perSecond >= 1:
		return humanize.CommafWithDigits(perSecond, 1) + "/s"
	case perSecond*60 >= 1:
		return humanize.CommafWithDigits(perSecond*60, 1) + "/min"
	}
	return humanize.CommafWithDigits(perSecond*3600, 1) + "/h"
}

func span(length float64) string { return seconds(int64(length)) }

// seconds words a length of time in its two largest units.
func seconds(s int64) string {
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %ds", s/60, s%60)
	case s < 86_400:
		return fmt.Sprintf("%dh %dm", s/3600, s/60%60)
	}
	return fmt.Sprintf("%dd %dh", s/86_400, s/3600%24)
}

// sentence makes one of a refusal's detail.
func sentence(detail string) string {
	_, first := utf8.DecodeRuneInString(detail)
	return strings.ToUpper(detail[:first]) + strings.TrimSuffix(detail[first:], ".") + "."
}

func cut(limit int, text string) string {
	if short := fmt.Sprintf("%.*s", limit, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// Ago words a past time.
func (v *visit) Ago(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return span(max(v.Clock.Now().Sub(at).Seconds(), 0)) + " ago"
}
