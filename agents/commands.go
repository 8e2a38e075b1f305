package agents

// SlashCommand is a command or a skill of an agent CLI, which a message runs by starting with /NAME.
type SlashCommand struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}
