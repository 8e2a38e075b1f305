package plain

import "strings"

const (
	masked = "[masked]"
	// minToken is the shortest run of random characters that is taken for a token.
	minToken = 16
	// minSecret is the shortest value that is masked for the name that it is given.
	minSecret = 8
	// judged is how much of such a value is looked at.
	judged = 64
)

// Mask hides what looks like a credential: the tokens of well-known services, a bearer token, the
// password in a URL, the value given to a name such as API_KEY, and the body of a private key.
func Mask(s string) string { return maskWords(maskPrivateKeys(s)) }

// maskWords hides only letters, digits and a few marks, so a mask never covers shell syntax.
func maskWords(s string) string {
	var out strings.Builder
	copied := 0
	for start := 0; start < len(s); {
		end := wordEnd(s, start)
		if end == start {
			start++
			continue
		}
		if from, to := secretAt(s, start, end); to > from {
			out.WriteString(s[copied:from])
			out.WriteString(masked)
			copied, end = to, to
		}
		start = end
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

// secretAt returns the span of the secret that the word s[start:end] is, or announces.
func secretAt(s string, start, end int) (from, to int) {
	word, rest := s[start:end], s[end:]
	if len(word) > minToken {
		if prefix := tokenPrefix(word); prefix > 0 {
			return start + prefix, end
		}
		if strings.HasPrefix(word, "eyJ") && strings.HasPrefix(rest, ".eyJ") {
			return start, valueEnd(s, start)
		}
	}
	if rest == "" {
		return 0, 0
	}
	switch {
	case strings.HasPrefix(rest, "://"):
		return urlPassword(s, end+len("://"))
	case rest[0] == ' ' && (word == "Bearer" || word == "bearer" || word == "Basic"):
		from, to = end+1, valueEnd(s, end+1)
		if to-from >= minToken && (hasDigit(s[from:to]) || s[to-1] == '=') {
			return from, to
		}
	case strings.IndexByte(`=:"' `, rest[0]) >= 0:
		from = end
		for from < len(s) && strings.IndexByte(`=:"' `, s[from]) >= 0 {
			from++
		}
		if from-end == 1 && rest[0] == ' ' || !strings.ContainsAny(s[end:from], "=:") || !namesSecret(word) {
			return 0, 0
		}
		// Judging a value by its start keeps the work linear on a line of many such names.
		to = valueEnd(s[:min(from+judged, len(s))], from)
		if isSecretValue(s[from:to]) && !strings.HasPrefix(s[to:], "(") {
			return from + tokenPrefix(s[from:to]), valueEnd(s, to)
		}
	}
	return 0, 0
}

// tokenPrefix returns the length of the prefix by which word is known as a token, or 0.
func tokenPrefix(word string) int {
	for _, prefix := range [...]string{
		"sk-", "sk_live_", "sk_test_", "rk_live_", "gsk_", "xai-", "csk-", "hf_", "AIza", "ghp_", "gho_", "ghs_",
		"ghu_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-", "xapp-", "npm_", "pypi-",
	} {
		if rest, ok := strings.CutPrefix(word, prefix); ok && len(rest) >= minToken && (hasDigit(rest) || rest != strings.ToLower(rest)) {
			return len(prefix)
		}
	}
	if len(word) == 20 && (word[:4] == "AKIA" || word[:4] == "ASIA") && word == strings.ToUpper(word) {
		return 4
	}
	return 0
}

func namesSecret(word string) bool {
	for _, suffix := range [...]string{
		"api_key", "api-key", "apikey", "access_key", "secret_key", "private_key", "token", "secret", "password", "passwd",
	} {
		if len(word) >= len(suffix) && strings.EqualFold(word[len(word)-len(suffix):], suffix) {
			return true
		}
	}
	return strings.HasSuffix(word, "_KEY")
}

// isSecretValue tells a secret from the identifiers, numbers and paths that source code gives to such names.
func isSecretValue(value string) bool {
	return len(value) >= minSecret && hasDigit(value) && strings.Trim(value, "0123456789._") != "" &&
		strings.IndexByte("/.~", value[0]) < 0
}

// urlPassword returns the span of the password in the authority that starts at s[start].
func urlPassword(s string, start int) (from, to int) {
	colon := valueEnd(s, start)
	if !strings.HasPrefix(s[colon:], ":") {
		return 0, 0
	}
	to = colon + 1
	for to < len(s) && (isWordByte(s[to]) || strings.IndexByte(".~+=%!*", s[to]) >= 0) {
		to++
	}
	if !strings.HasPrefix(s[to:], "@") {
		return 0, 0
	}
	return colon + 1, to
}

func maskPrivateKeys(s string) string {
	const marker = "PRIVATE KEY-----"
	if !strings.Contains(s, marker) {
		return s
	}
	lines := strings.Split(s, "\n")
	inKey := false
	for i, line := range lines {
		if strings.Contains(line, marker) {
			inKey = strings.LastIndex(line, "-----BEGIN") > strings.LastIndex(line, "-----END")
		} else if !inKey {
			continue
		}
		lines[i] = maskBase64(line)
	}
	return strings.Join(lines, "\n")
}

// maskBase64 hides the long runs of base64 in a line, which may also hold a line number or a diff's sign.
func maskBase64(line string) string {
	var out strings.Builder
	for start := 0; start < len(line); {
		end := start
		for end < len(line) && (isAlphanumeric(line[end]) || strings.IndexByte("+/=", line[end]) >= 0) {
			end++
		}
		if end-start >= minToken {
			out.WriteString(masked)
		} else {
			end = max(end, start+1)
			out.WriteString(line[start:end])
		}
		start = end
	}
	return out.String()
}

func wordEnd(s string, i int) int {
	for i < len(s) && isWordByte(s[i]) {
		i++
	}
	return i
}

func valueEnd(s string, i int) int {
	for i < len(s) && (isWordByte(s[i]) || strings.IndexByte("./+=~%", s[i]) >= 0) {
		i++
	}
	return i
}

func isWordByte(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' }

func isAlphanumeric(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }
