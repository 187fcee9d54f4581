package console

import (
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const (
	sessionCookie = "sluice_session"
	noticeCookie  = "sluice_notice"
	sessionTime   = 12 * time.Hour
	maxKeyLength  = 1024
)

var (
	errSignedOut = problem.New(problem.Unauthorized, "sign in first")
	// ownPage and keyText keep a redirect in the console and a key in one header line.
	ownPage = regexp.MustCompile(`^[a-z]*(\?[!-~]*)?$`)
	keyText = regexp.MustCompile(`^[^\x00-\x1f\x7f]+$`)
)

// session is sealed into the cookie, so that the cookie is no key to the API and ends by itself.
type session struct {
	Key   string    `json:"key"`
	Until time.Time `json:"until"`
}

func (v *visit) sealer() (cipher.AEAD, error) {
	return v.RootSecret.Sealer(v.ctx, "sluice console sessions")
}

// resume authenticates the request by its cookie.
func (v *visit) resume() error {
	sealed := v.cookie(sessionCookie)
	if len(sealed) == 0 {
		return errSignedOut
	}
	sealer, err := v.sealer()
	if err != nil {
		return err
	}
	var s session
	if plain, err := sealer.Open(nil, nil, sealed, nil); err != nil || wire.Unmarshal(plain, &s) != nil || !v.Clock.Now().Before(s.Until) {
		return errSignedOut
	}
	return v.authenticate(s.Key)
}

func (v *visit) authenticate(key string) (err error) {
	if v.api, err = v.connect(key); err != nil {
		return err
	}
	v.Caller.Key, err = v.api.WhoAmI(v.ctx)
	return err
}

// setCookie gives no path, so that the browser takes the console's own, whatever its prefix. No value deletes.
func (v *visit) setCookie(name string, value []byte) {
	cookie := &http.Cookie{
		Name: name, Value: base64.RawURLEncoding.EncodeToString(value), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https",
	}
	if value == nil {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, cookie)
}

func (v *visit) cookie(name string) []byte {
	cookie, err := v.r.Cookie(name)
	if err != nil {
		return nil
	}
	value, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // A damaged value opens nothing.
	return value
}

func (v *visit) askToSignIn() {
	to := "signin"
	if here := v.Here(); v.r.Method == http.MethodGet && here != "./" {
		to += "?" + url.Values{"next": {strings.TrimPrefix(here, "./")}}.Encode()
	}
	if v.refreshing() {
		v.w.Header().Set("HX-Redirect", to)
		return
	}
	redirect(v.w, to)
}

func signInForm() *form {
	return newForm("Sign in", section{Fields: []*field{{Name: "key", Label: "Key", Kind: "password", Required: true,
		Help: "The admin key, or a token from sluice key create."}}})
}

func (v *visit) signInPage() error { return v.render("signin", "Sign in", signInForm()) }

func (v *visit) signIn() error {
	f := signInForm()
	f.read(v.r)
	key := strings.TrimSpace(f.text("key"))
	var err error = errSignedOut
	if len(key) <= maxKeyLength && keyText.MatchString(key) {
		err = v.authenticate(key)
	}
	if errors.Is(err, problem.Unauthorized) {
		v.refuse(f, problem.New(problem.Unauthorized, "This key is wrong or was revoked.").At("key"))
		return v.render("signin", "Sign in", f)
	} else if err != nil {
		return err
	}
	sealer, err := v.sealer()
	if err != nil {
		return err
	}
	plain, err := wire.Marshal(session{Key: key, Until: v.Clock.Now().Add(sessionTime)})
	if err != nil {
		return err
	}
	v.setCookie(sessionCookie, sealer.Seal(nil, nil, plain, nil))
	redirect(v.w, "./"+ownPage.FindString(v.Param("next")))
	return nil
}

func (v *visit) signOut() error {
	v.setCookie(sessionCookie, nil)
	redirect(v.w, "signin")
	return nil
}
