package runs

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// The limits on the pictures of one message.
const (
	maxImages    = 20
	maxImageSize = 20 << 20
)

// CheckImages returns the absolute paths of pictures that every provider takes.
func CheckImages(home config.Paths, names []string) ([]string, error) {
	if len(names) > maxImages {
		return nil, fmt.Errorf("there are %d images, and the limit is %d; leave some out", len(names), maxImages)
	}
	var paths []string
	for _, name := range names {
		path, err := filepath.Abs(home.Expand(name))
		if err == nil {
			err = checkImage(path)
		}
		if err != nil {
			return nil, fmt.Errorf("use the image: %w", err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func checkImage(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() || info.Size() > maxImageSize {
		return fmt.Errorf("%s is not a file of at most %d MiB; give a smaller picture", path, maxImageSize>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 512))
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(head)) {
		return fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP picture; convert it to one", path)
	}
	return nil
}

// attach checks the pictures of a message to a run. It returns nil if there are none.
func (s *Set) attach(status artifacts.Status, names []string) (*artifacts.Attached, error) {
	if len(names) == 0 {
		return nil, nil //nolint:nilnil // Nothing is attached.
	}
	run := status.Run
	driver := config.DriverNamed(run.Driver)
	if driver.Name == "" || driver.Opaque {
		return nil, fmt.Errorf("run %s is on the %s driver, which takes no pictures with a message; send the text alone", run.Label(), run.Driver)
	}
	if driver.UsesCatalogue && run.Remote == nil {
		settings, err := config.Load(s.site.Paths, status.Launch.Cwd)
		if err != nil {
			return nil, err
		}
		// A model that the settings have lost is the runner's to report.
		if model, err := settings.Model(run.Model); err == nil && !model.Sees {
			return nil, fmt.Errorf("run %s is on %s, which cannot see pictures; move it to a model that can, or send the text alone", run.Label(), run.Model)
		}
	}
	paths, err := CheckImages(s.site.Paths, names)
	return &artifacts.Attached{Images: paths}, err
}
