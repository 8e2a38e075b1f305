package theme

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"

	"github.com/agent-muster/muster/config"
)

// answerTimeout is how long the first frame waits for a terminal that may never answer.
const answerTimeout = 150 * time.Millisecond

// Detect chooses the options from the settings, the environment and, if need be, the terminal itself.
// It also returns what the user typed while the terminal was asked.
func Detect(settings config.UI, env config.Env, in, out *os.File) (Options, string) {
	options := Options{Light: settings.Theme == "light", Depth: depth(env), ASCII: settings.ASCII || onlyASCII(env)}
	if settings.Theme == "light" || settings.Theme == "dark" || options.Depth <= Colors16 {
		return options, ""
	}
	background := env.Get("COLORFGBG")
	options.Light = strings.HasSuffix(background, ";15") || strings.HasSuffix(background, ";7")

	answers := regexp.MustCompile(`\x1b\]11;(rgba?:[0-9a-fA-F/]+)(?:\a|\x1b\\)|\x1b\[\?[0-9;]*c`)
	read := ask(in, out)
	for _, match := range answers.FindAllStringSubmatch(read, -1) {
		if match[1] != "" {
			options.Light = isLight(match[1])
		}
	}
	return options, answers.ReplaceAllString(read, "")
}

func depth(env config.Env) Depth {
	name, color := env.Get("TERM"), env.Get("COLORTERM")
	switch {
	case env.Get("NO_COLOR") != "", name == "dumb", strings.HasPrefix(name, "vt"):
		return NoColor
	case color == "truecolor", color == "24bit", strings.HasSuffix(name, "-direct"):
		return TrueColor
	case strings.Contains(name, "256color"):
		return Colors256
	}
	for _, modern := range []string{"kitty", "ghostty", "alacritty", "wezterm", "foot"} {
		if strings.Contains(name, modern) {
			return TrueColor
		}
	}
	return Colors16
}

func onlyASCII(env config.Env) bool {
	name := env.Get("TERM")
	return name == "linux" || name == "dumb" || strings.HasPrefix(name, "vt")
}

func isLight(spec string) bool {
	_, channels, _ := strings.Cut(spec, ":")
	parts, luma := strings.Split(channels, "/"), 0.0
	for i, weight := range []float64{0.299, 0.587, 0.114} {
		if i >= len(parts) {
			return false
		}
		value, err := strconv.ParseUint(parts[i], 16, 16)
		if err != nil || len(parts[i]) > 4 {
			return false
		}
		luma += weight * float64(value) / float64(uint64(1)<<(4*len(parts[i]))-1)
	}
	return luma > 0.5
}

// ask asks for the background and then for the terminal's identity, which all terminals give. When
// that answer is in, the first has come too or never will.
func ask(in, out *os.File) string {
	state, err := term.MakeRaw(in.Fd())
	if err != nil {
		return ""
	}
	defer func() { _ = term.Restore(in.Fd(), state) }() // Bubble Tea reports a terminal that cannot be set.
	if _, err := out.WriteString(ansi.RequestBackgroundColor + ansi.RequestPrimaryDeviceAttributes); err != nil {
		return ""
	}
	var read string
	buffer, fd := make([]byte, 256), int(in.Fd())
	for deadline := time.Now().Add(answerTimeout); time.Now().Before(deadline); {
		if _, identity, _ := strings.Cut(read, "\x1b[?"); strings.Contains(identity, "c") {
			break
		}
		// On macOS, poll does not work on a terminal.
		var readable unix.FdSet
		readable.Set(fd)
		wait := unix.NsecToTimeval(max(0, time.Until(deadline).Nanoseconds()))
		if ready, err := unix.Select(fd+1, &readable, nil, nil, &wait); err != nil || ready == 0 {
			continue
		}
		n, err := in.Read(buffer)
		if err != nil {
			break
		}
		read += string(buffer[:n])
	}
	return read
}
