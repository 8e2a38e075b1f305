package failure

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// MaxWait bounds a provider's wait. A monthly quota is the longest that makes sense.
const MaxWait = 32 * 24 * time.Hour

// retryAfter is how long the provider asked us to wait, or 0. The reset times of rate limits come with
// every reply, so they count only if the call was limited.
func retryAfter(report Report, limited bool, now time.Time) time.Duration {
	header := report.Header
	wait := parseWait(header.Get("Retry-After"), now)
	if millis, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		wait = seconds(millis / 1000)
	}
	if wait <= 0 {
		wait = max(report.Wait, report.ResetsAt.Sub(now))
	}
	if wait <= 0 && limited {
		wait = max(untilReset(header, now), waitInWords(report.Message, now))
	}
	return min(max(wait, 0), MaxWait)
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
	for _, layout := range []string{http.TimeFormat, time.RFC3339} {
		if at, err := time.Parse(layout, value); err == nil {
			return at.Sub(now)
		}
	}
	return 0
}

// waitInWords reads a wait from a sentence, such as "Try again in ~120 min." or "retry in 1h2m3.5s".
func waitInWords(message string, now time.Time) time.Duration {
	message = strings.ToLower(message)
	date := regexp.MustCompile(`access on ([\d-]+ at [\d:]+) utc`).FindStringSubmatch(message)
	if date != nil {
		if at, err := time.Parse("2006-01-02 at 15:04", date[1]); err == nil {
			return at.Sub(now)
		}
	}

	const amount = `(\d+(?:\.\d+)?) ?(ms|milli|d|h|m|s)[a-z]*`
	span := regexp.MustCompile(`(?:again|retry|resets?) (?:in|after) (?:~|about )?((?:` + amount + `[ ,]*(?:and )?)+)`).FindStringSubmatch(message)
	if span == nil {
		return 0
	}
	unitSeconds := map[string]float64{"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
	var total float64
	for _, match := range regexp.MustCompile(amount).FindAllStringSubmatch(span[1], -1) {
		count, _ := strconv.ParseFloat(match[1], 64) // The pattern took only a number.
		total += count * unitSeconds[match[2]]
	}
	return seconds(total)
}

func seconds(n float64) time.Duration {
	if n > 0 {
		return time.Duration(min(n, MaxWait.Seconds()) * float64(time.Second))
	}
	return 0
}
