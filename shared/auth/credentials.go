package auth

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strings"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// AdminID is the id of the deployment's admin key. An SQS client signs with it
// and with the admin key as its secret.
const AdminID = "admin"

// Ids and secrets are as long as AWS's, which some SQS clients check.
const (
	idPrefix       = "SLK"
	idLength       = 20
	secretLength   = 40
	tokenSeparator = "."
	base32Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
)

var deploymentAdmin = Caller{wire.Key{ID: AdminID, Name: AdminID, Project: wire.DefaultProject, Role: wire.RoleAdmin, DeploymentAdmin: true}}

// Secret fetches a secret when it is needed.
type Secret func(context.Context) (string, error)

// Fixed is a secret that is already known.
func Fixed(value string) Secret {
	return func(context.Context) (string, error) { return value, nil }
}

// NewSecret makes 200 random bits of text.
func NewSecret() string { return (rand.Text() + rand.Text())[:secretLength] }

func newCredentials() (id, secret string) { return (idPrefix + rand.Text())[:idLength], NewSecret() }

func wellFormedID(id string) bool {
	return len(id) == idLength && strings.HasPrefix(id, idPrefix) && strings.Trim(id, base32Alphabet) == ""
}

// digest needs no salt or stretching, as a stored secret is random.
func digest(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Authenticate finds whose bearer token this is.
func (k *Keys) Authenticate(ctx context.Context, token string) (Caller, error) {
	id, secret, _ := strings.Cut(token, tokenSeparator)
	if !wellFormedID(id) {
		return k.authenticateAdmin(ctx, token)
	}
	item, err := k.cache.find(ctx, id)
	if err != nil {
		return Caller{}, err
	}
	if subtle.ConstantTimeCompare(digest(secret), item[attrDigest].Bytes()) != 1 {
		return Caller{}, unknownKey()
	}
	return Caller{describe(id, item)}, nil
}

func (k *Keys) authenticateAdmin(ctx context.Context, token string) (Caller, error) {
	if len(token) < wire.MinAdminKeyLength {
		return Caller{}, unknownKey()
	}
	adminKey, err := k.options.AdminKey(ctx)
	if err != nil {
		return Caller{}, fmt.Errorf("read the admin key: %w", err)
	}
	if subtle.ConstantTimeCompare(digest(token), digest(adminKey)) != 1 {
		return Caller{}, unknownKey()
	}
	return deploymentAdmin, nil
}

// SigningSecret returns the secret with which to check a signature made by the
// key of this id. The caller is authenticated only once that check has passed.
func (k *Keys) SigningSecret(ctx context.Context, id string) (Caller, string, error) {
	if id == AdminID {
		secret, err := k.options.AdminKey(ctx)
		return deploymentAdmin, secret, err
	}
	if !wellFormedID(id) {
		return Caller{}, "", unknownKey()
	}
	item, err := k.cache.find(ctx, id)
	if err != nil {
		return Caller{}, "", err
	}
	if item == nil {
		return Caller{}, "", unknownKey()
	}
	sealer, err := k.sealer(ctx)
	if err != nil {
		return Caller{}, "", err
	}
	secret, err := sealer.Open(nil, nil, item[attrSealed].Bytes(), []byte(id))
	if err != nil {
		return Caller{}, "", problem.New(problem.Unauthorized, "this key was made under another root secret and cannot sign; restore that secret or create a new key")
	}
	return Caller{describe(id, item)}, string(secret), nil
}

type rootSealer struct {
	cipher.AEAD
	root string
}

func (k *Keys) sealer(ctx context.Context) (cipher.AEAD, error) {
	root, err := k.options.RootSecret(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the root secret: %w", err)
	}
	if last := k.lastSealer.Load(); last != nil && last.root == root {
		return last.AEAD, nil
	}
	sealer, err := Fixed(root).Sealer(ctx, "sluice signing secrets")
	if err == nil {
		k.lastSealer.Store(&rootSealer{sealer, root})
	}
	return sealer, err
}

// Sealer derives a cipher for one purpose from the root secret.
func (s Secret) Sealer(ctx context.Context, purpose string) (cipher.AEAD, error) {
	root, err := s(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the root secret: %w", err)
	}
	key, err := hkdf.Key(sha256.New, []byte(root), nil, purpose, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func unknownKey() error {
	return problem.New(problem.Unauthorized, "the key is wrong or was revoked; check it, or create another with `sluice key create`")
}
