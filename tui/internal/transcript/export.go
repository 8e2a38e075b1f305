package transcript

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Export writes a run's whole transcript as Markdown that is safe for a terminal, a page at a time.
func Export(out io.Writer, log Log, id string) error {
	buffer := bufio.NewWriter(out)
	var s blockList
	for offset, more := int64(0), true; more; {
		page, err := log.EventsAfter(id, offset)
		if err != nil {
			return err
		}
		for _, event := range page.Events {
			s.take(event)
		}
		offset, more = page.End, page.More
		// The last blocks are held back, since the next page may complete them.
		whole := len(s.blocks)
		if more {
			whole = max(0, whole-64)
		}
		for _, b := range s.blocks[:whole] {
			if _, err := buffer.WriteString(plain.Text(b.markdown()) + "\n\n"); err != nil {
				return err
			}
		}
		s.blocks, s.calls = slices.Delete(s.blocks, 0, whole), nil
	}
	return buffer.Flush()
}

func (b *block) markdown() string {
	switch b.kind {
	case message:
		return words.Dots("## Message", b.note) + "\n\n" + b.text
	case reply:
		return words.Dots("## Reply", b.note) + "\n\n" + b.text
	case thinking:
		return "### Thinking\n\n" + b.text
	case summary:
		return "### Compacted\n\n" + b.text
	case exchange:
		return "## Request\n\n" + b.whole()
	case outcome:
		return words.Join("\n\n", "## "+words.Title(b.note), b.text)
	case tool:
		heading, text, fence := "### Tool call", strings.TrimRight(b.whole(), "\n"), "```"
		if b.depth > 0 {
			heading = "#### Tool call of a subagent"
		}
		if b.result != nil && b.result.Failed {
			heading += " · failed"
		}
		if strings.Contains(text, fence) {
			fence = "~~~~~~~~"
		}
		return heading + "\n\n" + fence + "\n" + text + "\n" + fence
	default:
		return "> " + b.text
	}
}
