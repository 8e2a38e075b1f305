package llm

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxWait bounds a provider's wait. A monthly quota is the longest that makes sense.
const maxWait = 32 * 24 * time.Hour

// retryAfter is how long the provider asked us to wait, or 0. The reset times of rate limits come with
// every reply, so they count only if the call was limited.
func retryAfter(header http.Header, f *fault, limited bool, now time.Time) time.Duration {
	wait := parseWait(header.Get("Retry-After"), now)
	if millis, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		wait = seconds(millis / 1000)
	}
	if wait <= 0 {
		wait = max(f.wait, f.resetsAt.Sub(now))
	}
	if wait <= 0 && limited {
		wait = max(untilReset(header, now), waitInWords(f.message, now))
	}
	return min(max(wait, 0), maxWait)
}

// untilReset reads headers such as x-ratelimit-reset-tokens, skipping the limits that have some left.
func untilReset(header http.Header, now time.Time) time.Duration {
	var wait time.Duration
	for name := range header {
		name = strings.ToLower(name)
		if !strings.Contains(name, "ratelimit") || !strings.Contains(name, "reset") {
			continue
		}
		left := header.Get(strings.Replace(name, "reset", "remaining", 1))
		status := header.Get(strings.Replace(name, "reset", "status", 1))
		if (left == "" || left == "0") && !strings.HasPrefix(status, "allowed") {
			wait = max(wait, parseWait(header.Get(name), now))
		}
	}
	return wait
}

// parseWait reads seconds, a duration, a date, or a Unix time in seconds or milliseconds.
func parseWait(value string, now time.Time) time.Duration {
	if number, err := strconv.ParseFloat(value, 64); err == nil {
		switch {
		case number > 1e12:
			return time.UnixMilli(int64(number)).Sub(now)
		case number > 1e9:
			return time.Unix(int64(number), 0).Sub(now)
		}
		return seconds(number)
	}
	if wait, err := time.ParseDuration(value); err == nil {
		return wait
	}
	for _, layout := range []string{http.TimeFormat, time.RFC3339, "2006-01-02 at 15:04 UTC"} {
		if at, err := time.Parse(layout, value); err == nil {
			return at.Sub(now)
		}
	}
	return 0
}

func waitInWords(message string, now time.Time) time.Duration {
	pattern := regexp.MustCompile(`(?:again|retry) in ((?:[\d.]+(?:ms|h|m|s))+)|access on ([\d-]+ at [\d:]+ UTC)`)
	if match := pattern.FindStringSubmatch(message); match != nil {
		return parseWait(match[1]+match[2], now)
	}
	return 0
}

func seconds(n float64) time.Duration {
	if n > 0 {
		return time.Duration(min(n, maxWait.Seconds()) * float64(time.Second))
	}
	return 0
}
