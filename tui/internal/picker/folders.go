package picker

import (
	"encoding/json"
	"path/filepath"
	"strings"
)

// folders reads and shows the paths that are typed into options.
type folders struct {
	// dir is the dashboard's folder, and home the user's.
	dir, home string
}

// resolve reads a path as a shell in the dashboard's folder would.
func (f folders) resolve(path string) string {
	switch {
	case f.home != "" && (path == "~" || strings.HasPrefix(path, "~/")):
		return filepath.Join(f.home, path[1:])
	case filepath.IsAbs(path):
		return path
	default:
		return filepath.Join(f.dir, path)
	}
}

func (f folders) shorten(path string) string {
	if rest, ok := strings.CutPrefix(path, f.home+"/"); ok && f.home != "" {
		return "~/" + rest
	}
	return path
}

// getSchema reads a file's path from a JSON string, which is how setSchema has it remembered.
func (f folders) getSchema(spec request) string {
	var path string
	if json.Unmarshal(spec.Schema, &path) == nil {
		return f.shorten(path)
	}
	return strings.Join(strings.FieldsFunc(string(spec.Schema), func(r rune) bool { return r == '\n' || r == '\r' }), " ")
}

func (f folders) setSchema(spec *request, value string) (err error) {
	if strings.HasPrefix(value, "{") {
		spec.Schema = json.RawMessage(value)
		return nil
	}
	spec.schemaFile = f.resolve(value)
	spec.Schema, err = json.Marshal(spec.schemaFile)
	return err
}

func (f folders) setImages(spec *request, value string) error {
	for path := range strings.SplitSeq(value, ",") {
		if path = strings.TrimSpace(path); path != "" {
			spec.Images = append(spec.Images, f.resolve(path))
		}
	}
	return nil
}
