package sqsapi

import (
	"bytes"
	"encoding/xml"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/wire"
)

const (
	targetHeader = "X-Amz-Target"
	jsonType     = "application/x-amz-json-1.0"
	xmlNamespace = "http://queue.amazonaws.com/doc/2012-11-05/"
)

// input is a request whose action is known and whose parameters are yet to be decoded.
type input struct {
	action string
	decode func(into any) error
}

type protocol interface {
	parse(r *http.Request, body []byte) (input, error)
	answer(x *edge.Exchange, action string, reply any) error
	refuse(x *edge.Exchange, refusal *sqsError)
}

func protocolOf(r *http.Request) protocol {
	if r.Header.Get(targetHeader) != "" || r.Header.Get("Content-Type") == jsonType {
		return jsonProtocol{}
	}
	return queryProtocol{}
}

type jsonProtocol struct{}

func (jsonProtocol) parse(r *http.Request, body []byte) (input, error) {
	if len(body) == 0 {
		body = []byte("{}")
	}
	return input{strings.TrimPrefix(r.Header.Get(targetHeader), "AmazonSQS."), func(into any) error {
		err := json.Unmarshal(body, into, json.RejectUnknownMembers(true))
		if _, explained := errors.AsType[*sqsError](err); err == nil || explained {
			return err
		}
		// The lenient decoder explains best. What it lets pass would be stored changed.
		if err := wire.UnmarshalRequest(body, into); err != nil {
			return err
		}
		return invalidContents.new("The request has an unpaired surrogate or a repeated name.")
	}}, nil
}

func (jsonProtocol) answer(x *edge.Exchange, _ string, reply any) error {
	body, err := wire.Marshal(reply)
	if err == nil {
		x.Answer(http.StatusOK, jsonType, body)
	}
	return err
}

func (jsonProtocol) refuse(x *edge.Exchange, refusal *sqsError) {
	body, _ := wire.Marshal(struct { // Strings always encode.
		Type    string `json:"__type"`
		Message string `json:"message"`
	}{"com.amazonaws.sqs#" + refusal.name, refusal.message})
	x.Header().Set("x-amzn-query-error", refusal.code+";"+refusal.party())
	x.Answer(refusal.status, jsonType, body)
}

type queryProtocol struct{}

func (queryProtocol) parse(r *http.Request, body []byte) (input, error) {
	root, err := parseForm(r.URL.RawQuery + "&" + string(body))
	if err != nil {
		return input{}, err
	}
	action := root.take("Action").value
	root.take("Version")
	return input{action, root.decode}, nil
}

func (queryProtocol) answer(x *edge.Exchange, action string, reply any) error {
	var body bytes.Buffer
	body.WriteString(`<?xml version="1.0"?><` + action + `Response xmlns="` + xmlNamespace + `">`)
	encoder := xml.NewEncoder(&body)
	if _, none := reply.(noResult); !none {
		if err := encoder.EncodeElement(reply, element(action+"Result")); err != nil {
			return err
		}
	}
	metadata := struct {
		RequestID string `xml:"RequestId"`
	}{x.ID()}
	if err := encoder.EncodeElement(metadata, element("ResponseMetadata")); err != nil {
		return err
	}
	body.WriteString("</" + action + "Response>")
	x.Answer(http.StatusOK, "text/xml", body.Bytes())
	return nil
}

func (queryProtocol) refuse(x *edge.Exchange, refusal *sqsError) {
	body, _ := xml.Marshal(struct { // Strings always encode.
		XMLName   xml.Name
		Type      string `xml:"Error>Type"`
		Code      string `xml:"Error>Code"`
		Message   string `xml:"Error>Message"`
		Detail    string `xml:"Error>Detail"`
		RequestID string `xml:"RequestId"`
	}{xml.Name{Space: xmlNamespace, Local: "ErrorResponse"}, refusal.party(), refusal.code, refusal.message, "", x.ID()})
	x.Answer(refusal.status, "text/xml", body)
}

func element(name string) xml.StartElement { return xml.StartElement{Name: xml.Name{Local: name}} }

// named is a map that XML carries as one element per entry, with a Name (for a tag, a Key) and a Value.
type named[V any] map[string]V

// MarshalXML implements xml.Marshaler.
func (n named[V]) MarshalXML(encoder *xml.Encoder, start xml.StartElement) error {
	for _, name := range slices.Sorted(maps.Keys(n)) {
		entry := struct {
			Name  string `xml:",omitempty"`
			Key   string `xml:",omitempty"`
			Value V
		}{Name: name, Value: n[name]}
		if start.Name.Local == "Tag" {
			entry.Name, entry.Key = "", name
		}
		if err := encoder.EncodeElement(entry, start); err != nil {
			return err
		}
	}
	return nil
}
