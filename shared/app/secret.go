package app

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// SecretLifetime is how long a function goes on using a secret that has been replaced.
	SecretLifetime = time.Minute
	// failureLifetime keeps wrong tokens from turning an outage into a flood of calls.
	failureLifetime = 2 * time.Second
	fetchTime       = 10 * time.Second
)

// secret is one of Secrets Manager's, named by a variable and fetched on first need.
type secret struct {
	variable string
	config   aws.Config
	clock    clock.Clock

	mu    sync.Mutex
	value string
	err   error
	until time.Time
}

func (s *secret) get(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.clock.Now().Before(s.until) {
		lifetime := SecretLifetime
		if s.value, s.err = s.fetch(ctx); s.err != nil {
			lifetime = failureLifetime
		}
		s.until = s.clock.Now().Add(lifetime)
	}
	return s.value, s.err
}

func (s *secret) fetch(ctx context.Context) (string, error) {
	id := os.Getenv(s.variable)
	if id == "" {
		return "", fmt.Errorf("%s is not set", s.variable)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	out, err := secretsmanager.NewFromConfig(s.config).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
	if err != nil {
		return "", fmt.Errorf("fetch the secret named by %s: %w", s.variable, err)
	}
	value := strings.TrimSpace(aws.ToString(out.SecretString))
	if len(value) < wire.MinAdminKeyLength {
		return "", fmt.Errorf("the secret named by %s must be text of at least %d characters", s.variable, wire.MinAdminKeyLength)
	}
	return value, nil
}
