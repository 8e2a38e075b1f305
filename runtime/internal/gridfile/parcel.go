package gridfile

import "github.com/agent-muster/muster/config"

// Parcel is what goes with a launch to its host, besides the code.
type Parcel struct {
	Settings config.Sent `json:"settings"`
	Bounds   Bounds      `json:"bounds"`
	// Author and Email are the person's, for the agent's commits.
	Author string `json:"author,omitempty"`
	Email  string `json:"email,omitempty"`
	// Files are by their paths in the folder config.SentProject.
	Files map[string]File `json:"files"`
	// Pictures has the paths of the task's, among those.
	Pictures []string `json:"pictures,omitempty"`
}

// File is a file in a parcel.
type File struct {
	Data       []byte `json:"data"`
	Executable bool   `json:"executable,omitempty"`
}
