package lodging

import (
	"strings"
	"testing"
)

func TestABadAddressIsNamedWithoutItsPassword(t *testing.T) {
	for _, server := range []string{
		"htps://me:hunter2@models.example/v1",
		"me:hunter2@models.example/v1",
		"https://me:hunter2%zz@models.example/v1",
		"ftp://me@work:hunter2@models.example/v1",
		"models.example/v1",
	} {
		_, err := (&relay{}).route(server, "")
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "models.example/v1") {
			t.Errorf("%s: got %v, want an error with the host and no password", server, err)
		}
	}
}
