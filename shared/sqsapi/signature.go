package sqsapi

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/smithy-go/encoding/httpbinding"
)

const (
	algorithm  = "AWS4-HMAC-SHA256"
	timeFormat = "20060102T150405Z"
	maxSkew    = 15 * time.Minute
)

// signature is what a request's headers claim under AWS Signature Version 4.
type signature struct {
	keyID, region string
	scope, time   string
	headers       []string
	mac           []byte
}

// parseSignature checks all that can be checked without the secret and the body.
func parseSignature(r *http.Request, now time.Time) (signature, error) {
	fields, ok := strings.CutPrefix(r.Header.Get("Authorization"), algorithm+" ")
	if !ok {
		return signature{}, unsigned.new("The request must have a Signature Version 4 Authorization header, made with a Sluice key's id and secret. Presigned URLs are not supported.")
	}
	s, err := parseFields(fields)
	if err != nil {
		return s, err
	}
	s.time = r.Header.Get("X-Amz-Date")
	at, err := time.Parse(timeFormat, s.time)
	switch {
	case err != nil:
		return s, partlySigned.new("The header X-Amz-Date must be a time such as %s.", now.UTC().Format(timeFormat))
	case now.Sub(at).Abs() > maxSkew:
		return s, wrongSignature.new("Signature expired or not yet current: %s is more than 15 minutes from %s. Check the client's clock.", s.time, now.UTC().Format(timeFormat))
	case s.scope != at.Format("20060102")+"/"+s.region+"/sqs/aws4_request":
		return s, wrongSignature.new("Credential should be scoped to the day of X-Amz-Date and to the service sqs.")
	case !slices.Contains(s.headers, "host"):
		return s, partlySigned.new("The header Host must be signed.")
	case r.Header.Get(targetHeader) != "" && !slices.Contains(s.headers, "x-amz-target"):
		// Otherwise a request could be replayed as another action.
		return s, partlySigned.new("The header X-Amz-Target must be signed.")
	}
	return s, nil
}

func parseFields(fields string) (s signature, err error) {
	for field := range strings.SplitSeq(fields, ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(field), "="); name {
		case "Credential":
			s.keyID, s.scope, _ = strings.Cut(value, "/")
		case "SignedHeaders":
			s.headers = strings.Split(strings.ToLower(value), ";")
		case "Signature":
			s.mac, err = hex.DecodeString(value)
		}
	}
	scope := strings.Split(s.scope, "/")
	// Strictly ascending names keep one large header from being hashed many times over.
	ascending := slices.IsSorted(s.headers) && len(slices.Compact(slices.Clone(s.headers))) == len(s.headers)
	if err != nil || len(scope) != 4 || len(s.mac) != sha256.Size || !ascending {
		return s, partlySigned.new("The Authorization header needs a well-formed Credential, SignedHeaders and Signature.")
	}
	s.region = scope[1]
	return s, nil
}

// signer is what a signing key is derived from. It stays the same for a day.
type signer struct{ secret, scope string }

func (s signer) key() []byte {
	key := []byte("AWS4" + s.secret)
	for part := range strings.SplitSeq(s.scope, "/") {
		key = sign(key, part)
	}
	return key
}

// verify hashes the body that came, whatever X-Amz-Content-Sha256 claims.
func (s signature) verify(r *http.Request, body, key []byte) error {
	query, err := canonicalQuery(r.URL.RawQuery)
	if err != nil {
		return err
	}
	lines := []string{r.Method, httpbinding.EscapePath(cmp.Or(r.URL.EscapedPath(), "/"), false), query}
	for _, name := range s.headers {
		lines = append(lines, name+":"+canonicalHeader(r, name))
	}
	lines = append(lines, "", strings.Join(s.headers, ";"), hexSHA256(body))
	want := sign(key, strings.Join([]string{algorithm, s.time, s.scope, hexSHA256([]byte(strings.Join(lines, "\n")))}, "\n"))
	if !hmac.Equal(want, s.mac) {
		return wrongSignature.new("The request signature does not match. Check the secret, and that nothing between client and server changes the host, path, headers or body.")
	}
	return nil
}

func canonicalHeader(r *http.Request, name string) string {
	if name == "host" {
		return r.Host
	}
	if values := r.Header.Values(name); len(values) == 1 && !strings.ContainsAny(values[0], " \t") {
		return values[0]
	}
	values := slices.Clone(r.Header.Values(name))
	for i, value := range values {
		values[i] = strings.Join(strings.Fields(value), " ")
	}
	return strings.Join(values, ",")
}

func canonicalQuery(raw string) (string, error) {
	if raw == "" {
		return "", nil
	}
	values, err := url.ParseQuery(raw)
	if err != nil {
		return "", malformedQuery.new("The query string is malformed.")
	}
	for _, repeated := range values {
		slices.Sort(repeated)
	}
	return strings.ReplaceAll(values.Encode(), "+", "%20"), nil
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func hexSHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
