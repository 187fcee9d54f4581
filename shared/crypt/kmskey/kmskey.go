// Package kmskey gets data keys from AWS KMS.
package kmskey

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/sluice/sluice/shared/crypt"
)

// ContextKey names the binding in the encryption context, which CloudTrail logs.
const ContextKey = "sluice:binding"

// A wrapped key is the KMS key's ARN, this separator, and the blob from KMS.
const separator = " "

// Source implements crypt.KeySource.
type Source struct {
	client func() *kms.Client
	keyID  string
	region string
}

// New wraps data keys under keyID, an id, ARN or alias. Data sealed under an
// earlier key opens for as long as that key may be used.
func New(config aws.Config, keyID string) *Source {
	return &Source{
		client: sync.OnceValue(func() *kms.Client { return kms.NewFromConfig(config) }),
		keyID:  keyID,
		region: config.Region,
	}
}

// Generate implements crypt.KeySource.
func (s *Source) Generate(ctx context.Context, binding string) (key, wrapped []byte, err error) {
	reply, err := s.client().GenerateDataKey(ctx, &kms.GenerateDataKeyInput{
		KeyId: &s.keyID, KeySpec: types.DataKeySpecAes256, EncryptionContext: map[string]string{ContextKey: binding},
	})
	if err != nil {
		return nil, nil, err
	}
	return reply.Plaintext, append([]byte(aws.ToString(reply.KeyId)+separator), reply.CiphertextBlob...), nil
}

// Unwrap implements crypt.KeySource.
func (s *Source) Unwrap(ctx context.Context, binding string, wrapped []byte) ([]byte, error) {
	name, blob, _ := bytes.Cut(wrapped, []byte(separator))
	key, err := arn.Parse(string(name))
	if err != nil {
		return nil, errors.New("this data was sealed with a key file, not with KMS")
	}
	if strings.HasPrefix(key.Resource, "key/mrk-") {
		key.Region = s.region // a multi-region key is used through its local replica
	}
	reply, err := s.client().Decrypt(ctx, &kms.DecryptInput{
		KeyId: new(key.String()), CiphertextBlob: blob, EncryptionContext: map[string]string{ContextKey: binding},
	})
	if _, damaged := errors.AsType[*types.InvalidCiphertextException](err); damaged {
		return nil, fmt.Errorf("%w: %w", crypt.ErrDamaged, err)
	} else if err != nil {
		return nil, err
	}
	return reply.Plaintext, nil
}
