package builtin

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/tools"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
)

// picture is a file that was read for the model, or why it could not be.
type picture struct {
	image   llm.Image
	problem string
}

// checkPictures refuses a launch whose picture could not be sent. A resume or a fork goes on without it.
func checkPictures(spec agents.Spec) error {
	if spec.Dir != "" || spec.Launch.ForkOf != "" {
		return nil
	}
	for _, path := range spec.Launch.Images {
		if _, err := readPicture(spec.Launch.Cwd, path); err != nil {
			return fmt.Errorf("%w; give --image a PNG, JPEG, GIF or WebP file of at most 3.75 MB", err)
		}
	}
	return nil
}

func readPicture(cwd, path string) (llm.Image, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(cwd, path)
	}
	data, mediaType, err := files.Picture(path, tools.MaxPicture)
	return llm.Image{MediaType: mediaType, Data: data}, err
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
	image, err := readPicture(c.spec.Launch.Cwd, path)
	if err != nil {
		return picture{problem: fmt.Sprintf("a picture is left out: %v", err)}
	}
	return picture{image: image}
}

func (c *conversation) missingPictures() []string {
	var problems []string
	for _, p := range c.pictures {
		if p.problem != "" {
			problems = append(problems, p.problem)
		}
	}
	slices.Sort(problems)
	return problems
}
