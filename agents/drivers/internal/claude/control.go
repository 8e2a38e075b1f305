package claude

// hookTimeout is about the longest that a JavaScript timer can wait, in seconds: 23 days.
const hookTimeout = 2_000_000

type controlRequest struct {
	Subtype      string             `json:"subtype"`
	Hooks        map[string][]hooks `json:"hooks,omitempty"`
	CancelQueued bool               `json:"cancel_queued,omitempty"`
	Mode         string             `json:"mode,omitempty"`
	// SkipBehaviors spares get_usage a scan of all the user's conversations.
	SkipBehaviors bool `json:"skip_behaviors,omitempty"`
	// Detached lets an interrupt overtake get_usage.
	Detached bool `json:"detached,omitempty"`
}

type hooks struct {
	IDs     []string `json:"hookCallbackIds"`
	Timeout int      `json:"timeout"`
}

// control sends a request. Only one of a kind is open at a time, so its kind serves as its id.
func (p *protocol) control(request controlRequest) {
	p.Send(struct {
		Type    string         `json:"type"`
		ID      string         `json:"request_id"`
		Request controlRequest `json:"request"`
	}{"control_request", request.Subtype, request})
}
