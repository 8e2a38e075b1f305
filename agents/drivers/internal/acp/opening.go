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

// opening leads a new process from its greeting to a conversation that is ready for a prompt.
type opening struct {
	p            *protocol
	from         handle
	exists, fork bool
	// replays counts the updates that have come so far.
	replays int
	done    bool
}

func (o *opening) greet() {
	// With no files and no terminal on offer, the agent uses its own tools.
	hello := fmt.Sprintf(`{"protocolVersion":%d,"clientCapabilities":{},"clientInfo":{"name":"muster","version":"1"}}`, version)
	o.must("initialize", json.RawMessage(hello), func(agent result) {
		if agent.ProtocolVersion != version {
			o.p.Check(o.p.Errorf("speaks version %d of ACP, and muster version %d", agent.ProtocolVersion, version))
			return
		}
		o.p.can = agent.AgentCapabilities
		o.openSession(sessionParams{Cwd: o.p.Spec.Launch.Cwd, Servers: o.servers()})
	})
}

// must is a call whose refusal ends the opening.
func (o *opening) must(method string, params any, then func(result)) {
	o.p.peer.call(method, params, func(answer result, err *rpcError) {
		if err != nil {
			o.refused(method, err)
		} else {
			then(answer)
		}
	})
}

func (o *opening) refused(method string, err *rpcError) {
	if err.Code == codeSignIn {
		o.p.Check(o.p.errorOf(err))
	} else {
		o.p.Check(o.p.Errorf("refused %s: %s", method, err.text()))
	}
}

func (o *opening) servers() []mcpServer {
	switch {
	case !o.p.HasTool(agents.ToolContactSupervisor), o.p.serverless:
	case !o.p.can.MCPCapabilities.HTTP:
		o.p.Transcript.NoticeOnce(artifacts.NoticeWarning, o.p.profile.Name+" takes no MCP server over HTTP, so the agent cannot ask questions")
	default:
		var err error
		o.p.supervisor, err = serveSupervisor(o.p)
		if err == nil {
			return []mcpServer{o.p.supervisor.entry}
		}
		o.p.Check(err)
	}
	return []mcpServer{}
}

func (o *opening) openSession(params sessionParams) {
	from := o.from
	params.SessionID, o.p.tally.counted = from.Session, from.Cost
	moved := from.Folder != params.Cwd
	switch {
	case !o.exists:
		o.must("session/new", params, func(opened result) { o.configure(opened.SessionID, opened) })
	case o.fork && moved:
		o.p.Check(o.p.Errorf("cannot fork a conversation of %s into another folder; start from a fresh context", from.Folder))
	case moved || from.Session == "" || !o.p.can.LoadSession:
		o.p.Reopen("")
	case !o.fork:
		o.load(params)
	case o.p.profile.fork == branchOfOpen:
		o.takeUp("session/resume", params, func(result) {
			o.must(string(branchOfOpen), sessionParams{SessionID: from.Session, Cwd: params.Cwd}, func(branch result) {
				params.SessionID = branch.NewSessionID
				o.load(params)
			})
		})
	default:
		o.takeUp(string(o.p.profile.fork), params, func(opened result) { o.configure(opened.SessionID, opened) })
	}
}

// load has the conversation replayed, which shows the messages that it holds.
func (o *opening) load(params sessionParams) {
	o.takeUp("session/load", params, func(opened result) {
		o.afterReplay(func() { o.configure(params.SessionID, opened) })
	})
}

func (o *opening) takeUp(method string, params sessionParams, then func(result)) {
	o.p.peer.call(method, params, func(opened result, err *rpcError) {
		switch {
		case err == nil:
			then(opened)
		case err.Code == codeNotFound, err.Code == codeInternal && o.p.profile.hidesLoadError,
			failure.Report{Message: err.text()}.Says("invalid session identifier", "no previous sessions", "session not found"):
			o.p.Reopen("")
		default:
			o.refused(method, err)
		}
	})
}

func (o *opening) afterReplay(then func()) {
	if !o.p.profile.replaysLate {
		then()
		return
	}
	seen := o.replays
	o.p.After(o.p.life, replayPause, func() {
		if o.replays == seen {
			then()
		} else {
			o.afterReplay(then)
		}
	})
}

// replayed looks in the past for messages that reached the conversation before their receipts were written.
func (o *opening) replayed(u update) {
	o.replays++
	if u.SessionUpdate != "user_message_chunk" {
		return
	}
	run, ids := readMark(u.text())
	if run != "" {
		o.p.role = ""
	}
	if run == o.p.Spec.Launch.ID {
		o.p.Outbox.Joined(ids...)
	}
}

// configure sets the run's model and thinking level, since a conversation that is loaded keeps its old ones.
func (o *opening) configure(session string, opened result) {
	o.p.session = session
	if session == "" {
		o.p.Check(o.p.Errorf("gave no id for the conversation"))
		return
	}
	if o.fork {
		o.p.Outbox.Mark(o.p.handle())
	}
	model := o.p.Spec.Launch.Model
	option, listed := optionFor("model", opened.ConfigOptions)
	current := nameOf(option.CurrentValue)
	if !listed && opened.Models != nil {
		current = opened.Models.CurrentModelID
	}
	o.p.tally.model = cmp.Or(model, current, o.p.tally.model)
	value, known := option.valueOf(model)
	switch {
	case model == "" || o.p.profile.setsModel || model == current:
		o.setThinking(opened)
	case listed && !known:
		o.p.Check(&agents.ProviderError{
			Failure: agents.ModelNotFound, Message: fmt.Sprintf("%s has no model %q; it has %s", o.p.profile.Name, model, option.summary()),
		})
	case listed:
		// Qwen Code would write the other way of saying this to the user's settings.
		o.must("session/set_config_option", sessionParams{SessionID: session, ConfigID: option.ID, Value: value}, o.setThinking)
	default:
		o.must("session/set_model", sessionParams{SessionID: session, ModelID: model}, o.setThinking)
	}
}

func (o *opening) setThinking(offered result) {
	level := o.p.Spec.Launch.Thinking
	option, _ := optionFor("thought_level", offered.ConfigOptions)
	value, known := option.valueOf(level)
	if !known && level == "off" {
		value, known = option.valueOf("none")
	}
	switch {
	case level == "" || o.p.profile.setsThinking:
	case known:
		o.must("session/set_config_option", sessionParams{SessionID: o.p.session, ConfigID: option.ID, Value: value}, func(result) { o.awaitServer() })
		return
	default:
		o.p.Transcript.NoticeOnce(artifacts.NoticeWarning, o.p.profile.Name+" offers no thinking level "+level+" for this model, so its own applies")
	}
	o.awaitServer()
}

// awaitServer ends the greeting, once a CLI that would not wait for muster's tool has fetched it.
func (o *opening) awaitServer() {
	ready := func() {
		o.done = true
		o.p.Ready()
	}
	if o.p.supervisor == nil || !o.p.profile.connectsLate || o.p.supervisor.fetched {
		ready()
		return
	}
	o.p.supervisor.onFetch = ready
	o.p.After(o.p.life, serverTimeout, func() {
		if !o.done {
			o.p.Transcript.Notice(artifacts.NoticeWarning, o.p.profile.Name+" has not taken up muster's MCP server, so the agent may be unable to ask questions")
			ready()
		}
	})
}
