package llm

import "strings"

// ending is what a provider's word for the end of a reply means.
type ending int

const (
	// stopped is the provider's filter, or a word that we do not know. Only a known good ending is complete.
	stopped ending = iota
	complete
	tooLong
	// brokeDown is a fault of the provider or a slip of the model, which a retry may pass.
	brokeDown
	windowFull
	// unsigned is a refusal of the earlier thinking, given as an ending.
	unsigned
)

func endingOf(word string) ending {
	switch strings.ToLower(word) {
	case "stop", "end", "end_turn", "stop_sequence", "eos", "eos_token", "completed", "tool_use", "tool_calls", "tool_call", "function_call":
		return complete
	case "length", "max_tokens", "max_output_tokens", "model_length":
		return tooLong
	case "", "error", "network_error", "abort", "insufficient_system_resource", "pause_turn",
		"malformed_function_call", "malformed_response", "unexpected_tool_call":
		return brokeDown
	case "model_context_window_exceeded":
		return windowFull
	case "missing_thought_signature":
		return unsigned
	}
	return stopped
}
