// Package kmstest stands in for the two KMS calls that Sluice makes.
package kmstest

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
)

// Service is an http.Handler that speaks the KMS protocol. It serves every
// region, and like KMS it uses a key only in the region that its ARN names.
type Service struct {
	// Disabled makes every key refuse.
	Disabled atomic.Bool
	issued   sync.Map // from blob to message
}

type message struct {
	KeyID             string            `json:"KeyId"`
	EncryptionContext map[string]string `json:",omitempty"`
	CiphertextBlob    []byte            `json:",omitempty"`
	Plaintext         []byte
}

var signedRegion = regexp.MustCompile(`/([a-z0-9-]+)/kms/aws4_request`)

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	reply, refusal := s.answer(r)
	if refusal != "" {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]string{"__type": refusal})
		return
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *Service) answer(r *http.Request) (reply message, refusal string) {
	var call message
	region := signedRegion.FindStringSubmatch(r.Header.Get("Authorization"))
	switch {
	case json.NewDecoder(r.Body).Decode(&call) != nil || region == nil:
		return reply, "ValidationException"
	case !strings.HasPrefix(call.KeyID, "arn:aws:kms:"+region[1]+":"):
		return reply, "NotFoundException"
	case s.Disabled.Load():
		return reply, "DisabledException"
	}
	switch r.Header.Get("X-Amz-Target") {
	case "TrentService.GenerateDataKey":
		call.CiphertextBlob, call.Plaintext = []byte(rand.Text()), []byte((rand.Text() + rand.Text())[:32])
		s.issued.Store(string(call.CiphertextBlob), call)
		return call, ""
	case "TrentService.Decrypt":
		return s.decrypt(call)
	default:
		return reply, "UnknownOperationException"
	}
}

func (s *Service) decrypt(call message) (reply message, refusal string) {
	stored, _ := s.issued.Load(string(call.CiphertextBlob))
	issued, known := stored.(message)
	if !known || !maps.Equal(issued.EncryptionContext, call.EncryptionContext) {
		return reply, "InvalidCiphertextException"
	}
	_, id, _ := strings.Cut(issued.KeyID, ":key/")
	isReplica := strings.HasPrefix(id, "mrk-") && strings.HasSuffix(call.KeyID, id)
	if call.KeyID != issued.KeyID && !isReplica {
		return reply, "IncorrectKeyException"
	}
	return message{KeyID: call.KeyID, Plaintext: issued.Plaintext}, ""
}
