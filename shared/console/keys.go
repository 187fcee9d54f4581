package console

import (
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

func keyForm() *form {
	roles := []string{string(wire.RoleViewer), string(wire.RolePublisher), string(wire.RoleConsumer), string(wire.RoleAdmin)}
	return newForm("Create key", section{Title: "New key", Fields: []*field{
		{Name: "name", Label: "Name", Required: true, Help: "Such as the service that will use it."},
		{Name: "role", Label: "Role", Kind: choice, Options: roles},
		{Name: "queues", Label: "Limit to", Placeholder: "All queues and topics", Help: "A name, or a pattern such as orders.*"},
	}})
}

func (v *visit) keys() error { return v.showKeys(keyForm(), nil) }

func (v *visit) showKeys(f *form, made *secret) error {
	items, err := client.Collect(v.api.Keys(v.ctx))
	if err != nil {
		return err
	}
	return v.render("keys", "Keys", listPage[wire.Key]{items, f, made})
}

func (v *visit) createKey() error {
	f := keyForm()
	f.read(v.r)
	key, err := v.api.CreateKey(v.ctx, wire.KeyRequest{Name: f.text("name"), Role: wire.Role(f.text("role")), Queues: f.text("queues")})
	if err != nil {
		v.refuse(f, err)
		return v.showKeys(f, nil)
	}
	return v.showKeys(keyForm(), &secret{
		Title: "Created key " + key.Name, Help: "Copy what you need now: it is not shown again.",
		Values: []secretValue{{"Token", key.Token}, {"SQS access key id", key.ID}, {"SQS secret access key", key.Secret}},
	})
}

func (v *visit) confirmRevoke() error {
	key, err := v.api.Key(v.ctx, v.Param("id"))
	if err != nil {
		return err
	}
	return v.confirm("Revoke key "+key.Name+"?", confirmation{
		Text: "Whatever uses it will be refused. It cannot be undone.", Button: "Revoke the key", Back: v.URL("keys"),
	})
}

func (v *visit) revoke() error {
	if err := v.api.RevokeKey(v.ctx, v.Param("id")); err != nil {
		return err
	}
	return v.done(v.URL("keys"), "Revoked the key.")
}
