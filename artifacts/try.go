package artifacts

import "fmt"

// Try places a run among others that were given the same task. The zero Try is that of a run which has none.
type Try struct {
	Group string `json:"group"`
	// Number counts from 1 to Of.
	Number int `json:"number"`
	Of     int `json:"of"`
}

// String is "try 2/3", or empty for the zero Try.
func (t Try) String() string {
	if t.Group == "" {
		return ""
	}
	return fmt.Sprintf("try %d/%d", t.Number, t.Of)
}

// Rivals reports whether two runs are tries of the same task.
func (t Try) Rivals(other Try) bool { return t.Group != "" && t.Group == other.Group }
