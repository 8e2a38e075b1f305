package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/artifacts"
)

const (
	// maxReadLines and maxRead bound one page of a file.
	maxReadLines = 2000
	maxRead      = 48 << 10
	// maxLine bounds one line of a file. It is the size of the reader's buffer too.
	maxLine = 16 << 10
)

// MaxPicture is the largest picture that is read. It is scaled down as it is sent, if a provider might refuse it.
const MaxPicture = 20 << 20

type readArgs struct {
	Path          string
	Offset, Limit int
}

func (w Workspace) readTool() Tool {
	description := fmt.Sprintf("Read a text file, up to %d lines at a time.", maxReadLines)
	if w.Sees {
		description += " It also shows you PNG, JPEG, GIF and WebP pictures."
	}
	return define(agents.ToolRead, description,
		toolparams.List{
			toolparams.Required("path", "The file, absolute or relative to the working folder"),
			toolparams.Optional("offset", "integer", "The first line to read, counted from 1"),
			toolparams.Optional("limit", "integer", "How many lines to read"),
		},
		func(args readArgs) (Action, error) {
			if args.Offset < 0 || args.Limit < 0 {
				return Action{}, errors.New("offset and limit cannot be negative")
			}
			return w.onPath(args.Path, args.Path, func(ctx context.Context, path string) (artifacts.ToolResult, error) {
				return w.read(ctx, path, max(args.Offset, 1), min(cmp.Or(args.Limit, maxReadLines), maxReadLines))
			})
		})
}

const notUTF8Note = "\n[This file is not UTF-8. Bytes that could not be read are shown as \uFFFD, and edit and write refuse it.]"

func (w Workspace) read(ctx context.Context, path string, offset, limit int) (artifacts.ToolResult, error) {
	file, info, err := files.Open(w.Files, path)
	if err != nil {
		return artifacts.ToolResult{}, err
	}
	defer file.Close()
	// The page and the digest come from the same bytes, though the file may change meanwhile.
	head, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	switch {
	case err != nil:
		return artifacts.ToolResult{}, err
	case files.PictureType(head) != "":
		return w.readImage(path)
	case isBinary(head):
		return artifacts.ToolResult{}, fmt.Errorf("%s is a binary file of %d bytes, or text in UTF-16; it cannot be read as UTF-8", path, info.Size())
	}

	shown, err := readPage(ctx, io.MultiReader(bytes.NewReader(bytes.TrimPrefix(head, []byte(bom))), file), offset, limit)
	if err != nil {
		return artifacts.ToolResult{}, err
	}
	if shown.lines == 0 && offset > 1 {
		return artifacts.ToolResult{}, fmt.Errorf("offset %d is past the end: %s has %s", offset, path, count(shown.first-1, "line", "lines"))
	}
	result := artifacts.ToolResult{Output: cmp.Or(shown.text, "(the file is empty)"), Note: count(shown.lines, "line", "lines")}
	if shown.more {
		next := offset + shown.lines
		result.Output += fmt.Sprintf("\n[Lines %d-%d. There is more: go on with offset=%d.]", offset, next-1, next)
	}
	isWholeFile := len(head) <= maxFile
	if !utf8.ValidString(shown.text) || isWholeFile && !utf8.Valid(head) {
		result.Output += notUTF8Note
	} else if isWholeFile {
		result.Seen = w.Seen().afterRead(w.version(path, head), shown)
	}
	return result, nil
}

// page is the part of a file that one read shows.
type page struct {
	text string
	// first is the number of its first line, and lines how many it has.
	first, lines int
	// intact counts its lines up to the first that was cut.
	intact int
	// more is set if the file goes on after it.
	more bool
}

func readPage(ctx context.Context, file io.Reader, offset, limit int) (page, error) {
	reader := bufio.NewReaderSize(file, maxLine)
	shown := page{first: 1}
	var text strings.Builder
	for {
		line, cut, err := nextLine(ctx, reader)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return page{}, err
		}
		if shown.first < offset {
			shown.first++
			continue
		}
		if shown.lines == limit || text.Len()+len(line) > maxRead {
			shown.more = true
			break
		}
		if !cut && shown.intact == shown.lines {
			shown.intact++
		}
		text.WriteString(line)
		shown.lines++
	}
	shown.text = text.String()
	return shown, nil
}

// nextLine returns a line with LF for its ending, cut if it is too long, or io.EOF.
func nextLine(ctx context.Context, reader *bufio.Reader) (line string, cut bool, err error) {
	data, err := reader.ReadSlice('\n')
	line, skipped := string(data), 0
	for errors.Is(err, bufio.ErrBufferFull) && ctx.Err() == nil {
		data, err = reader.ReadSlice('\n')
		skipped += len(data)
	}
	if errors.Is(err, io.EOF) && line != "" {
		err = nil
	}
	if skipped > 0 {
		// The cut can fall inside a character.
		line = strings.ToValidUTF8(line, "\uFFFD") + fmt.Sprintf("[… %d more bytes on this line]\n", skipped)
	} else if text, ok := strings.CutSuffix(line, "\r\n"); ok {
		line = text + "\n"
	}
	return line, skipped > 0, cmp.Or(ctx.Err(), err)
}

func (w Workspace) readImage(path string) (artifacts.ToolResult, error) {
	if !w.Sees {
		return artifacts.ToolResult{}, fmt.Errorf("%s is a picture, and this model cannot see pictures", path)
	}
	data, mediaType, err := files.Picture(w.Files, path, MaxPicture)
	if err != nil {
		return artifacts.ToolResult{}, err
	}
	kept, err := w.keepImage(data, mediaType)
	if err != nil {
		return artifacts.ToolResult{}, err
	}
	return artifacts.ToolResult{Output: "The picture follows.", Note: "picture", Images: []string{kept}}, nil
}

// keepImage saves a copy, so that the conversation stays as it was when the original changes.
func (w Workspace) keepImage(data []byte, mediaType string) (string, error) {
	sum := sha256.Sum256(data)
	return w.keep(fmt.Sprintf("%x.%s", sum[:8], strings.TrimPrefix(mediaType, "image/")), data)
}

func (w Workspace) lsTool() Tool {
	return define(agents.ToolLs, "List a folder. The names of folders end in /, and links show their target.",
		toolparams.List{toolparams.Optional("path", "string", "The folder; the working folder by default")},
		func(args struct{ Path string }) (Action, error) {
			return w.onPath(cmp.Or(args.Path, "."), args.Path, w.ls)
		})
}

func (w Workspace) ls(_ context.Context, path string) (artifacts.ToolResult, error) {
	entries, err := w.Files.ReadDir(path)
	if err != nil {
		return artifacts.ToolResult{}, err
	}
	var list strings.Builder
	for _, entry := range entries {
		list.WriteString(entry.Name())
		if entry.IsDir() {
			list.WriteString("/")
		} else if entry.Type()&os.ModeSymlink != 0 {
			target, _ := w.Files.Readlink(path + "/" + entry.Name()) // A link that has just gone shows no target.
			list.WriteString(" -> " + target)
		}
		list.WriteString("\n")
	}
	return artifacts.ToolResult{Output: w.bounded(cmp.Or(list.String(), "(the folder is empty)")), Note: count(len(entries), "entry", "entries")}, nil
}
