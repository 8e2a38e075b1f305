package wire

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// InvitationLife is how long an invitation holds.
const InvitationLife = time.Hour

// Hub says how to reach a grid, and how to know it.
type Hub struct {
	// Addresses are HOST:PORT, or the URLs of an external cluster.
	Addresses []string `json:"a"`
	// Certificate is the SHA-256 of an embedded hub's. It is empty for an external cluster.
	Certificate []byte `json:"c,omitempty"`
}

// Invitation lets one machine join.
type Invitation struct {
	Hub
	// Seed is that of a key which can only ask to join. It is also the secret that the hub spends.
	Seed string `json:"k"`
	// Name is the new member's, if the inviter has chosen it. Host is set unless it is to be a desk.
	Name string `json:"n,omitempty"`
	Host bool   `json:"h,omitempty"`
}

const (
	invitationPrefix = "muster1-"
	maxInvitation    = 8 << 10
)

// String is the form that people paste.
func (i Invitation) String() string {
	data, _ := json.Marshal(i) // It holds only texts and bytes.
	return invitationPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseInvitation reads one as it was pasted, even if a terminal has broken it into lines.
func ParseInvitation(text string) (invitation Invitation, err error) {
	const next = "paste all of the line that muster serve or muster hosts invite has printed"
	if len(text) > maxInvitation {
		return invitation, fmt.Errorf("the invitation is over the limit of %d KiB; %s", maxInvitation>>10, next)
	}
	text = strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "")
	encoded, ok := strings.CutPrefix(text, invitationPrefix)
	if !ok {
		return invitation, errors.New("that is no invitation, which begins with " + invitationPrefix + "; " + next)
	}
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(data, &invitation) != nil || len(invitation.Addresses) == 0 || invitation.Seed == "" {
		return Invitation{}, errors.New("the invitation is cut short or damaged; " + next)
	}
	if invitation.Name != "" {
		err = CheckName("machine's name", invitation.Name)
	}
	return invitation, err
}

// GuestName is the name under which the holder of an invitation's key asks to join.
func GuestName(publicKey string) string {
	return "guest-" + strings.ToLower(publicKey[max(0, len(publicKey)-20):])
}
