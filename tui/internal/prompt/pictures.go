package prompt

import (
	"path/filepath"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/field"
)

// longestPath is the size past which a paste is not looked at as a file's path.
const longestPath = 4096

func isPicture(path string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path)))
}

// picturesIn returns the pictures that a field mentions, whose relative paths start from dir.
func picturesIn(f *field.Model, dir string) (paths []string) {
	for _, path := range f.Mentions() {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			path = filepath.Join(dir, path)
		}
		if isPicture(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// mentionDropped turns a picture that was dropped on the terminal into a mention. A terminal pastes its
// path, bare or quoted as for a shell.
func mentionDropped(f *field.Model, key tea.KeyMsg) tea.KeyMsg {
	if !key.Paste || len(key.Runes) > longestPath {
		return key
	}
	path := unquote(strings.TrimSpace(string(key.Runes)))
	if !filepath.IsAbs(path) || !isPicture(path) || strings.ContainsAny(path, "\r\n") || strings.HasSuffix(f.Word(), "@") {
		return key
	}
	mention := field.Mention(path) + " "
	if f.Word() != "" {
		mention = " " + mention
	}
	key.Runes = []rune(mention)
	return key
}

// unquote undoes the two ways in which terminals quote a path: single quotes around it, or a backslash before each special character.
func unquote(path string) string {
	if len(path) > 1 && strings.HasPrefix(path, "'") && strings.HasSuffix(path, "'") {
		return strings.ReplaceAll(path[1:len(path)-1], `'\''`, "'")
	}
	return strings.NewReplacer(`\\`, `\`, `\`, "").Replace(path)
}
