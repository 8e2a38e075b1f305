package child

import (
	"strings"
	"testing"
)

func TestACommandIsToldFromAPath(t *testing.T) {
	for text, want := range map[string]Invocation{
		"/tidy":                {Name: "tidy"},
		"/shop:tidy  the\nend": {Name: "shop:tidy", Args: "the\nend"},
		"/片付け\tnow":            {Name: "片付け", Args: "now"},
		"/etc/hosts is wrong":  {},
		"/* a comment */":      {},
		"// a comment":         {},
		"/tidy, please":        {},
		"Run /tidy":            {},
		"/":                    {},
	} {
		if got, ok := parseInvocation(text); got != want || ok != (want.Name != "") {
			t.Errorf("%q gave %+v, %v; want %+v", text, got, ok, want)
		}
	}
}

func FuzzInvocation(f *testing.F) {
	f.Add("/tidy the shop")
	f.Add("/a/../b \xff")
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := parseInvocation(text)
		if ok && (!strings.HasPrefix(text, "/"+got.Name) || strings.ContainsAny(got.Name, "/ \n") || got.Name[0] == '.') {
			t.Errorf("%q gave %+v", text, got)
		}
	})
}
