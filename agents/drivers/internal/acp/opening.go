package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
)

const (
	// replayPause is how long a replay that has no marked end must be quiet to count as over.
	replayPause = 300 * time.Millisecond
	// serverTimeout is how long a CLI has to fetch muster's tool before the first prompt.
	serverTimeout = 20 * time.Second
)

// handle is what takes up a conversation again. It is stored as JSON.
type handle struct {
	Session string `json:"session"`
	// Folder is where the conversation began. Most agents cannot move one to another.
	Folder string `json:"folder"`
	// Cost is the part of the agent's running total that is in the log, in dollars.
	Cost float64 `json:"cost,omitempty"`
}

// opening is how far the greeting has come.
type opening struct {
	from         handle
	exists, fork bool
	// replays counts the updates that have come so far.
	replays int
	done    bool
}

func (p *protocol) handle() string {
	data, _ := json.Marshal(handle{Session: p.session, Folder: p.Spec.Launch.Cwd, Cost: p.tally.counted}) // The cost came from JSON.
	return string(data)
}

func (p *protocol) Greet() {
	// With no files and no terminal on offer, the agent uses its own tools.
	hello := fmt.Sprintf(`{"protocolVersion":%d,"clientCapabilities":{},"clientInfo":{"name":"muster","version":"1"}}`, version)
	p.must("initialize", json.RawMessage(hello), func(agent result) {
		if agent.ProtocolVersion != version {
			p.Check(p.Errorf("speaks version %d of ACP, and muster version %d", agent.ProtocolVersion, version))
			return
		}
		p.can = agent.AgentCapabilities
		p.openSession(sessionParams{Cwd: p.Spec.Launch.Cwd, Servers: p.servers()})
	})
}

// must is a call whose refusal ends the opening.
func (p *protocol) must(method string, params any, then func(result)) {
	p.peer.call(method, params, func(answer result, err *rpcError) {
		if err != nil {
			p.refused(method, err)
		} else {
			then(answer)
		}
	})
}

func (p *protocol) refused(method string, err *rpcError) {
	if err.Code == codeSignIn {
		p.Check(p.errorOf(err))
	} else {
		p.Check(p.Errorf("refused %s: %s", method, err.text()))
	}
}

func (p *protocol) servers() []mcpServer {
	switch {
	case !p.HasTool(agents.ToolContactSupervisor), p.serverless:
	case !p.can.MCPCapabilities.HTTP:
		p.Transcript.NoticeOnce(artifacts.NoticeWarning, p.profile.Name+" takes no MCP server over HTTP, so the agent cannot ask questions")
	default:
		var err error
		if p.supervisor, err = serveSupervisor(p); err == nil {
			return []mcpServer{p.supervisor.entry}
		}
		p.Check(err)
	}
	return []mcpServer{}
}

func (p *protocol) openSession(params sessionParams) {
	from := p.opening.from
	params.SessionID, p.tally.counted = from.Session, from.Cost
	moved := from.Folder != params.Cwd
	switch {
	case !p.opening.exists:
		p.must("session/new", params, func(opened result) { p.configure(opened.SessionID, opened) })
	case p.opening.fork && moved:
		p.Check(p.Errorf("cannot fork a conversation of %s into another folder; start from a fresh context", from.Folder))
	case moved || from.Session == "" || !p.can.LoadSession:
		p.Reopen("")
	case !p.opening.fork:
		p.load(params)
	case p.profile.fork == branchOfOpen:
		p.takeUp("session/resume", params, func(result) {
			p.must(string(branchOfOpen), sessionParams{SessionID: from.Session, Cwd: params.Cwd}, func(branch result) {
				params.SessionID = branch.NewSessionID
				p.load(params)
			})
		})
	default:
		p.takeUp(string(p.profile.fork), params, func(opened result) { p.configure(opened.SessionID, opened) })
	}
}

// load has the conversation replayed, which shows the messages that it holds.
func (p *protocol) load(params sessionParams) {
	p.takeUp("session/load", params, func(opened result) {
		p.afterReplay(func() { p.configure(params.SessionID, opened) })
	})
}

func (p *protocol) takeUp(method string, params sessionParams, then func(result)) {
	p.peer.call(method, params, func(opened result, err *rpcError) {
		switch {
		case err == nil:
			then(opened)
		case err.Code == codeNotFound, err.Code == codeInternal && p.profile.hidesLoadError,
			failure.Report{Message: err.text()}.Says("invalid session identifier", "no previous sessions", "session not found"):
			p.Reopen("")
		default:
			p.refused(method, err)
		}
	})
}

func (p *protocol) afterReplay(then func()) {
	if !p.profile.replaysLate {
		then()
		return
	}
	seen := p.opening.replays
	p.After(p.life, replayPause, func() {
		if p.opening.replays == seen {
			then()
		} else {
			p.afterReplay(then)
		}
	})
}

// replayed looks in the past for messages that reached the conversation before their receipts were written.
func (p *protocol) replayed(u update) {
	p.opening.replays++
	if u.SessionUpdate != "user_message_chunk" {
		return
	}
	run, ids := readMark(u.text())
	if run != "" {
		p.role = ""
	}
	if run == p.Spec.Launch.ID {
		p.Outbox.Joined(ids...)
	}
}

// configure sets the run's model and thinking level, since a conversation that is loaded keeps its old ones.
func (p *protocol) configure(session string, opened result) {
	p.session = session
	if session == "" {
		p.Check(p.Errorf("gave no id for the conversation"))
		return
	}
	if p.opening.fork {
		p.Outbox.Mark(p.handle())
	}
	model := p.Spec.Launch.Model
	option, listed := optionFor("model", opened.ConfigOptions)
	current := nameOf(option.CurrentValue)
	if !listed && opened.Models != nil {
		current = opened.Models.CurrentModelID
	}
	p.tally.model = cmp.Or(model, current, p.tally.model)
	value, known := option.valueOf(model)
	switch {
	case model == "" || p.profile.setsModel || model == current:
		p.setThinking(opened)
	case listed && !known:
		p.Check(&agents.ProviderError{
			Failure: agents.ModelNotFound, Message: fmt.Sprintf("%s has no model %q; it has %s", p.profile.Name, model, option.summary()),
		})
	case listed:
		// Qwen Code would write the other way of saying this to the user's settings.
		p.must("session/set_config_option", sessionParams{SessionID: session, ConfigID: option.ID, Value: value}, p.setThinking)
	default:
		p.must("session/set_model", sessionParams{SessionID: session, ModelID: model}, p.setThinking)
	}
}

func (p *protocol) setThinking(offered result) {
	level := p.Spec.Launch.Thinking
	option, _ := optionFor("thought_level", offered.ConfigOptions)
	value, known := option.valueOf(level)
	if !known && level == "off" {
		value, known = option.valueOf("none")
	}
	switch {
	case level == "" || p.profile.setsThinking:
	case known:
		p.must("session/set_config_option", sessionParams{SessionID: p.session, ConfigID: option.ID, Value: value}, func(result) { p.awaitServer() })
		return
	default:
		p.Transcript.NoticeOnce(artifacts.NoticeWarning, p.profile.Name+" offers no thinking level "+level+" for this model, so its own applies")
	}
	p.awaitServer()
}

// awaitServer ends the greeting, once a CLI that would not wait for muster's tool has fetched it.
func (p *protocol) awaitServer() {
	ready := func() {
		p.opening.done = true
		p.Ready()
	}
	if p.supervisor == nil || !p.profile.connectsLate || p.supervisor.fetched {
		ready()
		return
	}
	p.supervisor.onFetch = ready
	p.After(p.life, serverTimeout, func() {
		if !p.opening.done {
			p.Transcript.Notice(artifacts.NoticeWarning, p.profile.Name+" has not taken up muster's MCP server, so the agent may be unable to ask questions")
			ready()
		}
	})
}
