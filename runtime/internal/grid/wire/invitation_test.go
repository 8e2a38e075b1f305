package wire

import (
	"reflect"
	"strings"
	"testing"
)

func FuzzParseInvitation(f *testing.F) {
	whole := Invitation{Hub: Hub{Addresses: []string{"box:7422"}, Certificate: []byte{1, 2}}, Seed: "SUAB", Name: "gpu", Host: true}.String()
	for _, seed := range []string{whole, whole[:20] + "\r\n  " + whole[20:], whole[:len(whole)-3], "muster1-e30", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		invitation, err := ParseInvitation(text)
		if err != nil {
			if !strings.Contains(err.Error(), "; ") {
				t.Errorf("%q names no next step", err)
			}
			return
		}
		again, err := ParseInvitation(invitation.String())
		if err == nil && !reflect.DeepEqual(again.Addresses, invitation.Addresses) || len(invitation.Addresses) == 0 || strings.ContainsAny(invitation.Name, ".*>/") {
			t.Errorf("got %+v, and then %+v", invitation, again)
		}
	})
}
