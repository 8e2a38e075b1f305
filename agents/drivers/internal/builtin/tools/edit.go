package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/artifacts"
)

const (
	// maxDiff bounds the diff that the transcript keeps of one call.
	maxDiff = 32 << 10
	// maxPlaces bounds the places that an error lists.
	maxPlaces = 8
)

type editArgs struct{ Path, OldText, NewText string }

func (w Workspace) editTool() Tool {
	return define(agents.ToolEdit,
		"Replace one piece of a file. oldText must match exactly one place, whitespace included, so take in enough lines to make it unique.",
		toolparams.List{
			toolparams.Required("path", "The file to change"),
			toolparams.Required("oldText", "The text to replace, exactly as it is in the file"),
			toolparams.Required("newText", "The text to put in its place"),
		},
		func(args editArgs) (Action, error) {
			if args.OldText == "" {
				return Action{}, errors.New("oldText is empty; give the text to replace, or use write for a whole file")
			}
			return w.onPath(args.Path, args.Path, func(_ context.Context, path string) (artifacts.ToolResult, error) {
				return w.edit(path, args)
			})
		})
}

func (w Workspace) edit(path string, args editArgs) (artifacts.ToolResult, error) {
	before, err := files.Read(w.Files, path, maxFile)
	if err != nil {
		return artifacts.ToolResult{}, err
	}
	if err := checkText(before); err != nil {
		return artifacts.ToolResult{}, fmt.Errorf("%s is unchanged: %w", w.show(path), err)
	}
	after, err := replaceOnce(string(before), args.OldText, args.NewText)
	if err != nil {
		return artifacts.ToolResult{}, fmt.Errorf("%s is unchanged: %w", w.show(path), err)
	}
	if err := replaceFile(w.Files, path, []byte(after)); err != nil {
		return artifacts.ToolResult{}, err
	}
	result := changed("Edited "+w.show(path), before, []byte(after))
	// An edit needs no read, since the model quotes all that it replaces. But it shows nothing of the rest.
	if w.Seen().check(w.version(path, before)) == nil {
		result.Seen = w.seenWhole(path, []byte(after))
	}
	return result, nil
}

// replaceOnce matches whatever the line endings are, and keeps every byte outside the match. The new
// text gets the ending of the line where it starts.
func replaceOnce(content, oldText, newText string) (string, error) {
	content, hasBOM := strings.CutPrefix(content, bom)
	text := toLF(content)
	oldText, newText = toLF(strings.TrimPrefix(oldText, bom)), toLF(strings.TrimPrefix(newText, bom))
	if oldText == newText {
		return "", errors.New("oldText and newText are the same")
	}
	places := placesOf(text, oldText)
	if len(places) == 0 {
		return "", notFound(text, oldText)
	}
	if len(places) > 1 {
		lines := make([]string, len(places))
		for i, place := range places {
			lines[i] = strconv.Itoa(1 + strings.Count(text[:place], "\n"))
		}
		return "", fmt.Errorf("oldText matches more than one place (lines %s); add the lines around it to make it unique", strings.Join(lines, ", "))
	}
	start := advance(content, 0, places[0])
	end := advance(content, start, len(oldText))
	if usesCRLF(content, start) {
		newText = strings.ReplaceAll(newText, "\n", "\r\n")
	}
	content = content[:start] + newText + content[end:]
	if hasBOM {
		content = bom + content
	}
	return content, nil
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// placesOf finds the first few places of part, with those that overlap.
func placesOf(text, part string) []int {
	var places []int
	for from := 0; len(places) < maxPlaces && from < len(text); {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		places = append(places, from+i)
		from += i + 1
	}
	return places
}

// advance moves n bytes on from at, counting CRLF as one.
func advance(content string, at, n int) int {
	for range n {
		if strings.HasPrefix(content[at:], "\r\n") {
			at++
		}
		at++
	}
	return at
}

// usesCRLF reports how the line at the offset ends, or the one before it if that has no ending.
func usesCRLF(content string, at int) bool {
	end := strings.LastIndexByte(content, '\n')
	if i := strings.IndexByte(content[at:], '\n'); i >= 0 {
		end = at + i
	}
	return end > 0 && content[end-1] == '\r'
}

// notFound shows the model the place that it probably meant.
func notFound(text, oldText string) error {
	squeeze := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	lines, wanted := strings.Split(text, "\n"), strings.Split(strings.TrimSpace(oldText), "\n")
	first := squeeze(wanted[0])
	at := slices.IndexFunc(lines, func(line string) bool { return first != "" && squeeze(line) == first })
	if at < 0 {
		return errors.New("oldText is not in it; read the file again, and copy the text exactly")
	}
	near := strings.Join(lines[at:min(at+len(wanted), len(lines))], "\n")
	reason := "its first line is there, but the rest differs"
	if squeeze(near) == squeeze(oldText) {
		reason = "it differs only in whitespace"
	}
	return fmt.Errorf("oldText is not in it: %s. From line %d the file has:\n%.2000s", reason, at+1, near)
}

type writeArgs struct{ Path, Content string }

func (w Workspace) writeTool() Tool {
	return define(agents.ToolWrite, "Create a file, with its folders, or replace one that you have read to its end. To change part of a file, use edit.",
		toolparams.List{toolparams.Required("path", "The file to write"), toolparams.Required("content", "The whole content")},
		func(args writeArgs) (Action, error) {
			return w.onPath(args.Path, args.Path, func(_ context.Context, path string) (artifacts.ToolResult, error) {
				return w.write(path, args.Content)
			})
		})
}

func (w Workspace) write(path, content string) (artifacts.ToolResult, error) {
	before, exists, err := w.replaceable(path)
	if err != nil {
		return artifacts.ToolResult{}, err
	}
	// read shows neither CRLF nor a byte-order mark, so the model cannot know to keep them.
	if crlf := bytes.Count(before, []byte("\r\n")); crlf > 0 && crlf == bytes.Count(before, []byte("\n")) && !strings.Contains(content, "\r") {
		content = strings.ReplaceAll(content, "\n", "\r\n")
	}
	if bytes.HasPrefix(before, []byte(bom)) && !strings.HasPrefix(content, bom) {
		content = bom + content
	}
	if err := replaceFile(w.Files, path, []byte(content)); err != nil {
		return artifacts.ToolResult{}, err
	}
	verb := "Replaced "
	if !exists {
		verb = "Created "
	}
	result := changed(verb+w.show(path), before, []byte(content))
	result.Seen = w.seenWhole(path, []byte(content))
	return result, nil
}

// replaceable returns what a write to path would replace, or says why the model may not replace it.
func (w Workspace) replaceable(path string) (content []byte, exists bool, err error) {
	_, old, err := writeTarget(w.Files, path)
	if err != nil || old == nil {
		return nil, false, err
	}
	content, err = files.Read(w.Files, path, maxFile)
	if err == nil && len(content) > 0 {
		err = cmp.Or(checkText(content), w.Seen().check(w.version(path, content)))
	}
	if err != nil {
		return nil, true, fmt.Errorf("%s is unchanged: %w", w.show(path), err)
	}
	return content, true, nil
}

// changed is the result of a call that changed a file.
func changed(what string, before, after []byte) artifacts.ToolResult {
	_, hunks, _ := strings.Cut(toLF(string(diff.Diff("a", before, "b", after))), "\n+++ b\n")
	note := fmt.Sprintf("+%d −%d", strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-"))
	if len(hunks) > maxDiff {
		hunks = hunks[:strings.LastIndexByte(hunks[:maxDiff], '\n')+1] + "\\ The rest of the diff is left out\n"
	}
	return artifacts.ToolResult{Output: fmt.Sprintf("%s (%s).", what, note), Note: note, Diff: hunks}
}
