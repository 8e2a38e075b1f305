package llm

import (
	"net/http"
	"strconv"
	"strings"
)

// nearShare is the share of a rate limit below which little is left.
const nearShare = 0.1

// nearLimit reads pairs of headers such as x-ratelimit-remaining-tokens and x-ratelimit-limit-tokens,
// or anthropic-ratelimit-tokens-remaining and anthropic-ratelimit-tokens-limit.
func nearLimit(header http.Header) bool {
	for name := range header {
		name = strings.ToLower(name)
		if !strings.Contains(name, "ratelimit") || !strings.Contains(name, "remaining") {
			continue
		}
		left, leftErr := strconv.ParseFloat(header.Get(name), 64)
		limit, limitErr := strconv.ParseFloat(header.Get(strings.Replace(name, "remaining", "limit", 1)), 64)
		// Some servers send -1 for a limit that they do not count.
		if leftErr == nil && limitErr == nil && left >= 0 && left < limit*nearShare {
			return true
		}
	}
	return false
}
