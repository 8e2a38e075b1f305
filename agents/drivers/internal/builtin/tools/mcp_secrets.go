package tools

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
)

// minSecret is the shortest value that is hidden. A shorter one would match ordinary text.
const minSecret = 6

// hiders returns two replacers that keep a server's secrets out of the log. The one for errors hides every
// variable's value, since an error can quote the URL. The one for results hides only what is named like a
// secret, since the model needs a path or a host that came from a variable.
func hiders(server config.ExpandedMCPServer) (inErrors, inResults *strings.Replacer) {
	secrets := map[string]string{} // what stands in for each value
	for _, named := range []map[string]string{server.Headers, server.Env, server.Values} {
		for name, value := range named {
			if namesSecret(name) && !strings.Contains(value, "${") {
				value = strings.TrimSpace(value)
				// Of "Bearer TOKEN", a server may quote the token alone.
				secrets[value[strings.LastIndexByte(value, ' ')+1:]] = "[masked]"
			}
		}
	}
	all := maps.Clone(secrets)
	for name, value := range server.Values {
		all[value], all[url.PathEscape(value)] = "${"+name+"}", "${"+name+"}"
	}
	return replacerOf(all), replacerOf(secrets)
}

func namesSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' })
	endings := []string{"token", "key", "secret", "password", "authorization", "auth", "cookie", "pat"}
	return len(words) > 0 && slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(words[len(words)-1], ending) })
}

func replacerOf(standIns map[string]string) *strings.Replacer {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(standIns), longestFirst) {
		if len(value) >= minSecret {
			pairs = append(pairs, value, standIns[value])
		}
	}
	return strings.NewReplacer(pairs...)
}
