package plain

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

const (
	family   = "👩\u200d👩\u200d👧\u200d👦"
	scotland = "\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"
)

func TestTextStripsWhatATerminalWouldObey(t *testing.T) {
	for _, c := range []struct{ name, in, want string }{
		{"colour", "\x1b[1;31mred\x1b[0m", "red"},
		{"private mode", "a\x1b[?1049hb\x1b[2 qc", "abc"},
		{"title", "a\x1b]0;title\ab", "ab"},
		{"clipboard", "a\x1b]52;c;aGk=\x1b\\b", "ab"},
		{"device string", "a\x1bPq#0\x1b\\b", "ab"},
		{"reset and character set", "a\x1bcb\x1b(0c", "abc"},
		{"unclosed title", "a\x1b]0;rest\nnext", "a0;rest\nnext"},
		{"escape at the end", "a\x1b", "a"},
		{"cut sequence", "a\x1b[3", "a"},
		{"escape before a wide letter", "\x1b界", "界"},
		{"CRLF", "a\r\nb\r\r\n", "a\nb\n"},
		{"carriage return", "rm -rf x\rls", "rm -rf x\nls"},
		{"backspace, bell, NUL, DEL", "a\b\a\x00\x7fb", "ab"},
		{"eight-bit CSI", "a\u009b2Jb", "a2Jb"},
		{"bidi", "a\u202eb\u2066c\u2069\u200fd", "abcd"},
		{"hidden tags", "a\U000E0041\U000E0042b", "ab"},
		{"line separator", "a\u2028b", "a\nb"},
		{"tabs", "\ta\tbc\n1234\tx", "    a   bc\n1234    x"},
		{"invalid UTF-8", "a\xff\x9bb", "a\ufffd\ufffdb"},
		{"joined emoji", "\x1b[m" + family + scotland + "1\ufe0f\u20e3e\u0301", family + scotland + "1\ufe0f\u20e3e\u0301"},
		{"Persian non-joiner", "\aمی\u200cروم", "می\u200cروم"},
	} {
		if got := Text(c.in); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestLine(t *testing.T) {
	if got := Line("  one\r\n\ttwo \x1b[m  three\n"); got != "one two three" {
		t.Errorf("got %q", got)
	}
}

func TestRevealHidesNoPartOfACommand(t *testing.T) {
	got := Reveal("echo \x1b]; rm -rf x #\a\r\u202e")
	if want := `echo \x1b]; rm -rf x #\x07\x0d\u{202e}`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMaskHidesCredentials(t *testing.T) {
	random := "Ab3" + strings.Repeat("x9Z", 8)
	for in, want := range map[string]string{
		"key sk-ant-" + random + ".":            "key sk-[masked].",
		"(ghp_" + random + ")":                  "(ghp_[masked])",
		"?key=AIza" + random + "&a=1":           "?key=AIza[masked]&a=1",
		"AKIA" + strings.Repeat("Q7", 8):        "AKIA[masked]",
		"Authorization: Bearer " + random:       "Authorization: Bearer [masked]",
		"eyJ" + random + ".eyJabc.sig done":     "[masked] done",
		"postgres://app:hunter2@db:5432/x":      "postgres://app:[masked]@db:5432/x",
		"export LOCAL_KEY=" + random + "; rm x": "export LOCAL_KEY=[masked]; rm x",
		`{"apiKey": "` + random + `"}`:          `{"apiKey": "[masked]"}`,
		"OPENAI_API_KEY=sk-" + random:           "OPENAI_API_KEY=sk-[masked]",
		"sk-" + random[:5] + "\x1b[m" + random:  "sk-[masked]",
		"-----BEGIN RSA PRIVATE KEY-----\n3: " + random + "\n-----END RSA PRIVATE KEY-----\n" + random: "-----BEGIN RSA PRIVATE KEY-----\n3: [masked]\n-----END RSA PRIVATE KEY-----\n" + random,
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestMaskLeavesOrdinaryTextAlone(t *testing.T) {
	for _, text := range []string{
		"task-management-system-2024-notes", "sk-learn-is-a-fine-library", "token := lexer.Next()", "max_token: 100000000",
		"password = os.Getenv(name)", "API_KEY=$OTHER_KEY", "Bearer authentication-is-common", "http://127.0.0.1:8080/a@b",
		"git@example.com:a/b.git", "secret = sha256.Sum256(data)", "SSH_KEY=/home/a/id_ed25519", "commit 367cb6a4a182cf7e9b0a17c9429f7411",
	} {
		if got := Mask(text); got != text {
			t.Errorf("Mask(%q) = %q", text, got)
		}
	}
}

func TestCleanTextIsNotCopied(t *testing.T) {
	text := strings.Repeat("Plain words: 世界 and "+family+"\n", 50)
	if allocations := testing.AllocsPerRun(5, func() { Text(text) }); allocations != 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"\x1b\x1b[[31m", "\x1b]8;;x\x1b", "a://b:c@", "token=\"", "Bearer ", "\r\t\xc2", scotland} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, in string) {
		for _, got := range []string{Text(in), Reveal(in)} {
			if !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool {
				return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
			}) {
				t.Fatalf("%q gave %q", in, got)
			}
		}
		if got := Line(in); strings.Contains(got, "\n") {
			t.Fatalf("Line(%q) = %q", in, got)
		}
	})
}

func BenchmarkCleanText(b *testing.B) {
	text := strings.Repeat("The lookup is called from two places, in internal/price/lookup.go.\n", 100)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Text(text)
	}
}

func TestStripKeepsDataAndDropsControls(t *testing.T) {
	const token = "ghp_abcdefghijklmnopqrstuvwxyz0123456789"
	for text, want := range map[string]string{
		"all:\r\n\t\x1b[31mgo\x1b[m\t" + token: "all:\n\tgo\t" + token,
		"\x1b]0;a\tb\a":                        "0;a\tb",
	} {
		if got := Strip(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
