package segment

import (
	"context"
	"strings"
)

// sealedMark cannot begin valid UTF-8, and so tells sealed text from plain.
const sealedMark = "\xff"

// SealText encrypts valid UTF-8 that is kept outside a segment.
func (s *Store) SealText(ctx context.Context, binding, text string) (string, error) {
	if s.cipher == nil {
		return "", errNoCipher
	}
	sealed, err := s.cipher.Seal(ctx, binding, []byte(text))
	return sealedMark + string(sealed), err
}

// OpenText undoes SealText, and returns plain text as it is.
func (s *Store) OpenText(ctx context.Context, binding, stored string) (text string, wasSealed bool, err error) {
	sealed, wasSealed := strings.CutPrefix(stored, sealedMark)
	if !wasSealed {
		return stored, false, nil
	}
	if s.cipher == nil {
		return "", true, errNoCipher
	}
	plain, err := s.cipher.Open(ctx, binding, []byte(sealed))
	return string(plain), true, err
}
