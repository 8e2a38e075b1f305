package builtin

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/tools"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/drivers/internal/scale"
)

// picture is a file that was read for the model, or why it could not be.
type picture struct {
	image llm.Image
	// problem says why it is left out, and change how it was made to fit.
	problem, change string
}

// checkPictures refuses a launch whose picture could not be sent. A resume or a fork goes on without it.
func checkPictures(spec agents.Spec) error {
	if spec.Dir != "" || spec.Launch.ForkOf != "" {
		return nil
	}
	for _, path := range spec.Launch.Images {
		if _, err := readPicture(spec, path); err != nil {
			return fmt.Errorf("%w; give --image a PNG, JPEG, GIF or WebP file of at most 20 MiB", err)
		}
	}
	return nil
}

func readPicture(spec agents.Spec, path string) (picture, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(spec.Launch.Cwd, path)
	}
	data, mediaType, err := files.Picture(spec.FilesOf(path), path, tools.MaxPicture)
	if err != nil {
		return picture{}, err
	}
	fitted, err := scale.Fit(scale.Picture{MediaType: mediaType, Data: data})
	if err != nil {
		return picture{}, fmt.Errorf("%s is too big, and cannot be scaled: %w", path, err)
	}
	read := picture{image: llm.Image(fitted)}
	if !bytes.Equal(fitted.Data, data) {
		read.change = fmt.Sprintf("the picture %s is scaled down, to a size that providers take", path)
	}
	return read, nil
}

// attach makes a user's message. A picture that cannot go with it becomes a note, so the run goes on.
func (c *conversation) attach(text string, paths []string) llm.Message {
	message := llm.Message{Text: text}
	for _, path := range paths {
		p, ok := c.pictures[path]
		if !ok {
			p = c.loadPicture(path)
			c.pictures[path] = p
		}
		if p.problem != "" {
			message.Text += "\n\n[" + p.problem + "]"
		} else {
			message.Images = append(message.Images, p.image)
		}
	}
	return message
}

func (c *conversation) loadPicture(path string) picture {
	if !c.model.Sees {
		return picture{problem: fmt.Sprintf("the picture %s is left out: %s cannot see pictures", path, c.model.Name())}
	}
	read, err := readPicture(c.spec, path)
	if err != nil {
		return picture{problem: fmt.Sprintf("a picture is left out: %v", err)}
	}
	return read
}

func (c *conversation) pictureWarnings() []string {
	var warnings []string
	for _, p := range c.pictures {
		if warning := cmp.Or(p.problem, p.change); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	slices.Sort(warnings)
	return warnings
}
