package launch

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
)

// The limits on the pictures of one launch.
const (
	maxImages    = 20
	maxImageSize = 20 << 20
)

// CheckImages returns the absolute paths of pictures that every provider takes.
func (l *Launcher) CheckImages(names []string) ([]string, error) {
	if len(names) > maxImages {
		return nil, fmt.Errorf("there are %d images, and the limit is %d; leave some out", len(names), maxImages)
	}
	var paths []string
	for _, name := range names {
		path, err := filepath.Abs(l.site.Paths.Expand(name))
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
