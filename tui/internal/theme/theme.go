// Package theme names the roles of colour on the screen. No colour is written anywhere else.
package theme

import (
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/agent-muster/muster/tui/internal/cells"
)

// Depth is how many colours a terminal shows.
type Depth int

// The depths. NoColor keeps bold, faint and reverse.
const (
	NoColor Depth = iota
	Colors16
	Colors256
	TrueColor
)

// Options choose a theme.
type Options struct {
	Light bool
	Depth Depth
	// ASCII draws borders and glyphs with ASCII characters.
	ASCII bool
}

// Style is a look, kept as the sequence that starts it so that drawing is only joining strings.
type Style struct{ start string }

// Of returns one line of text in the style.
func (s Style) Of(text string) string {
	if s.start == "" || text == "" {
		return text
	}
	return s.start + text + cells.Reset
}

// And returns both looks at once. Where they differ, other wins.
func (s Style) And(other Style) Style { return Style{s.start + other.start} }

// Under lays the style beneath a line that has styles of its own.
func (s Style) Under(line string) string {
	return s.Of(strings.ReplaceAll(line, cells.Reset, cells.Reset+s.start))
}

// Each puts every line in the style, in place.
func (s Style) Each(lines []string) []string {
	for i, line := range lines {
		lines[i] = s.Of(line)
	}
	return lines
}

// Theme holds a style for each role.
type Theme struct {
	Plain, Bold, Italic, Struck Style
	Muted, Border               Style
	Accent, Brand               Style
	Attention, Working          Style
	Done, Failed, Parked        Style
	Code, Added, Removed        Style
	Selected, Cursor, Match     Style

	Syntax      Syntax
	Plus, Minus DiffSide

	ascii *strings.Replacer
}

// Syntax holds the colours of code.
type Syntax struct{ Comment, String, Constant, Keyword, Function Style }

// DiffSide is the look of the added or of the removed lines of a diff.
type DiffSide struct {
	// Line lies under the whole line, and Word under the words that changed.
	Sign, Line, Word Style
	// Syntax is false where Line is itself a colour of the text, for want of a background that is faint enough.
	Syntax bool
}

// shade is a colour at each depth: on a dark background, on a light one, and among the 16.
type shade struct{ dark, dark256, light, light256, basic string }

// New makes the theme.
func New(options Options) *Theme {
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetHasDarkBackground(!options.Light)
	renderer.SetColorProfile([]termenv.Profile{termenv.ANSI, termenv.ANSI, termenv.ANSI256, termenv.TrueColor}[options.Depth])
	base := renderer.NewStyle()
	color := func(s shade) lipgloss.TerminalColor {
		if options.Depth == NoColor {
			return lipgloss.NoColor{}
		}
		return lipgloss.CompleteAdaptiveColor{
			Dark:  lipgloss.CompleteColor{TrueColor: s.dark, ANSI256: s.dark256, ANSI: s.basic},
			Light: lipgloss.CompleteColor{TrueColor: s.light, ANSI256: s.light256, ANSI: s.basic},
		}
	}
	ink := func(s shade) Style { return compile(base.Foreground(color(s))) }
	paper := func(s shade) Style { return compile(base.Background(color(s))) }
	t := &Theme{
		Bold:      compile(base.Bold(true)),
		Italic:    compile(base.Italic(true)),
		Struck:    compile(base.Strikethrough(true)),
		Cursor:    compile(base.Reverse(true)),
		Muted:     ink(shade{"#8b93a7", "246", "#646b7a", "242", ""}),
		Border:    ink(shade{"#474e61", "239", "#b9bfcc", "250", ""}),
		Accent:    ink(shade{"#82aaff", "111", "#2456c9", "26", "4"}),
		Attention: ink(shade{"#ffc266", "215", "#a85b00", "130", "3"}),
		Working:   ink(shade{"#5fd0dc", "80", "#08778a", "30", "6"}),
		Done:      ink(shade{"#8fd18a", "114", "#237a31", "28", "2"}),
		Failed:    ink(shade{"#ff7f8a", "210", "#c4262e", "160", "1"}),
		Parked:    ink(shade{"#c3a1f5", "183", "#7a45c2", "97", "5"}),
		Code:      ink(shade{"#e0b995", "180", "#8a4a1c", "94", "6"}),
		Selected:  paper(shade{"#2a3042", "236", "#e4e9f5", "254", ""}),
	}
	if options.Depth <= Colors16 {
		// Bright black is the background itself in some palettes, so quiet text is faint instead.
		t.Muted = compile(base.Faint(true))
		t.Border, t.Selected = t.Muted, t.Bold
	}
	t.Added, t.Removed = t.Done, t.Failed
	t.Syntax = Syntax{Comment: t.Muted, String: t.Code, Constant: t.Working, Keyword: t.Parked, Function: t.Accent}
	t.Plus, t.Minus = DiffSide{Line: t.Added, Word: t.Cursor}, DiffSide{Line: t.Removed, Word: t.Cursor}
	if options.Depth > Colors16 {
		t.Plus = DiffSide{t.Added, paper(shade{"#16301f", "22", "#e2f7e4", "194", ""}), paper(shade{"#27663a", "28", "#a6e6b0", "157", ""}), true}
		t.Minus = DiffSide{t.Removed, paper(shade{"#3a1b21", "52", "#fde9e9", "224", ""}), paper(shade{"#802c38", "88", "#f9b9bc", "217", ""}), true}
	}
	t.Brand = t.Accent.And(t.Cursor).And(t.Bold)
	t.Match = t.Attention.And(t.Cursor)
	if options.ASCII {
		t.ascii = asciiGlyphs()
	}
	return t
}

func compile(style lipgloss.Style) Style {
	start, _, _ := strings.Cut(style.Render("x"), "x")
	if start == "\x1b[m" {
		return Style{}
	}
	return Style{start}
}

// Finish makes a whole frame ready for the terminal.
func (t *Theme) Finish(frame string) string {
	if t.ascii == nil {
		return frame
	}
	return t.ascii.Replace(frame)
}

// asciiGlyphs swaps each glyph for a character of the same width, so that no layout depends on it.
func asciiGlyphs() *strings.Replacer {
	return strings.NewReplacer(strings.Fields(`
		╭ + ╮ + ╰ + ╯ + ─ - ━ = │ | ├ + └ + ┼ + ▌ > ▸ > ▾ v › > ‹ < • * · . … ~ − - → > ← < ↑ ^ ↓ v
		± d ◆ ? ▲ ! ● * ○ o ‖ = ✓ + ✗ x ■ # ◇ % ↻ @ █ # ▪ * ▣ S ┃ | ▁ _ ▂ _ ▃ _ ▄ = ▅ = ▆ # ▇ #`)...)
}
