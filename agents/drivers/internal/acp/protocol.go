package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// protocol speaks with one process of an agent.
type protocol struct {
	*child.Session
	profile profile
	peer    peer
	// life ends with the process.
	life context.Context
	end  context.CancelFunc

	opening opening
	can     capabilities
	session string
	// role is what the next message must begin with, since the conversation has not heard it.
	role string

	turn  turn
	reply reply
	calls calls
	tally tally
	// supervisor serves contact_supervisor. It is nil if the agent lacks that tool.
	supervisor *supervisor
	// serverless is set if the agent would not take that server up.
	serverless bool
}

func newProtocol(session *child.Session, f profile, from child.Origin) *protocol {
	p := &protocol{
		Session: session, profile: f, peer: peer{send: session.Send, callbacks: map[string]func(result, *rpcError){}},
		opening: opening{from: child.Decode[handle]([]byte(from.Handle)), exists: from.Handle != "", fork: from.Fork},
		tally:   tally{Session: session, counts: f.counts, thinksApart: f.thinksApart},
	}
	p.life, p.end = context.WithCancel(context.Background())
	p.reply = reply{transcript: session.Transcript, model: &p.tally.model}
	p.opening.p = p
	p.calls = newCalls(p)
	return p
}

func (p *protocol) Command(env config.Env) ([]string, config.Env) {
	s := newSetup(p.Session, p.profile, env)
	p.profile.prepare(s)
	p.role, p.serverless = s.prompt, s.serverless
	p.calls.watched, p.tally.model = s.watched, s.model
	return s.args, s.env
}

func (p *protocol) Greet() { p.opening.greet() }

// handle is what takes up a conversation again. It is stored as JSON.
type handle struct {
	Session string `json:"session"`
	// Folder is where the conversation began. Most agents cannot move one to another.
	Folder string `json:"folder"`
	// Cost is the part of the agent's running total that is in the log, in dollars.
	Cost float64 `json:"cost,omitempty"`
}

func (p *protocol) handle() string {
	data, _ := json.Marshal(handle{Session: p.session, Folder: p.Spec.Launch.Cwd, Cost: p.tally.counted}) // The cost came from JSON.
	return string(data)
}

// Release implements child.Holder.
func (p *protocol) Release() {
	p.end()
	if p.supervisor != nil {
		p.supervisor.close()
	}
}

func (p *protocol) Receive(line []byte) {
	message := child.Decode[incoming](line)
	switch {
	case message.Method == "":
		p.peer.answered(message)
	case message.ID != nil:
		p.serve(message)
	case message.Method != "session/update":
	case !p.opening.done:
		p.opening.replayed(message.Params.Update)
	case p.turn.prompts > 0 && cmp.Or(message.Params.SessionID, p.session) == p.session:
		p.updated(message.Params.Update)
	}
}

// serve answers a request of the agent. One that went unanswered would hold up the turn for good.
func (p *protocol) serve(message incoming) {
	switch message.Method {
	case "session/request_permission":
		p.calls.asked(request{id: message.ID, options: message.Params.Options}, message.Params.ToolCall)
	case "craft/drainMidTurnQueue":
		p.drain(message.ID)
	default:
		// opencode asks the client to write each file too, though that was not offered, and goes on without.
		if !strings.HasPrefix(message.Method, "fs/") {
			p.Transcript.NoticeOnce(artifacts.NoticeWarning, p.profile.Name+" asked for "+message.Method+", which muster does not serve")
		}
		p.peer.write(outgoing{ID: message.ID, Error: &rpcError{Code: codeNoMethod, Message: "muster does not serve " + message.Method}})
	}
}

func (p *protocol) updated(u update) {
	switch u.SessionUpdate {
	case "agent_message_chunk":
		p.spoke(u)
	case "agent_thought_chunk":
		if u.Meta.Retry {
			p.retrying(strings.Trim(u.text(), "_[]*"))
			return
		}
		p.streamed(u, true)
	case "tool_call", "tool_call_update":
		p.calls.updated(u)
	case "plan":
		p.listed(u.Entries)
	case "usage_update":
		p.tally.measured(u)
		p.calls.fresh = true
	}
}

func (p *protocol) spoke(u update) {
	text := u.text()
	switch {
	case u.Meta.Usage != nil:
		p.heard()
		if !p.calls.anyOpen() {
			p.reply.end() // The usage of a reply that may be the answer must come after it.
		}
		p.tally.countCall(*u.Meta.Usage)
	case p.profile.talksOver && isNotice(text, "Info: "):
		if strings.Contains(text, "Retrying") {
			p.retrying(strings.TrimPrefix(text, "Info: "))
		}
	case p.profile.talksOver && isNotice(text, "Error: "):
		p.reply.suspect += text
	case text != "":
		p.streamed(u, false)
	}
}

func (p *protocol) streamed(u update, thinking bool) {
	p.heard()
	// A steer that has joined the turn can bring a second reply with no call between the two.
	if u.MessageID != p.reply.id && p.reply.id != "" && p.reply.text.Len() > 0 {
		p.reply.end()
		p.reply.drop()
	}
	p.reply.id = u.MessageID
	p.reply.add(u.text(), thinking)
}

// isNotice tells a whole sentence of the CLI's from a word of the model's.
func isNotice(text, prefix string) bool {
	return len(text) > len(prefix) && strings.HasPrefix(text, prefix)
}

// retrying tells that the CLI makes a model call again, so that what had come of its reply is void.
func (p *protocol) retrying(why string) {
	p.reply.drop()
	p.Transcript.Notice(artifacts.NoticeRetry, p.profile.Name+": "+why)
}

func (p *protocol) listed(entries []todo) {
	var items []artifacts.Todo
	for _, entry := range entries {
		if entry.Status != "cancelled" {
			items = append(items, artifacts.Todo{Text: entry.Content, State: entry.Status})
		}
	}
	p.Transcript.Todos(items)
}

func (p *protocol) CountCutCall() { p.tally.countCut(p.turn.prompts > 0) }

// Remedy gives none for a full window, which each of these CLIs compacts by itself or not at all.
func (p *protocol) Remedy(cause failure.Cause) child.Remedy {
	if cause == failure.Picture {
		return p.StartOverWithoutPictures()
	}
	return child.Remedy{}
}

// errorOf classes the error of a prompt, or of the opening of a conversation.
func (p *protocol) errorOf(err *rpcError) error {
	switch err.Code {
	case codeNoMethod, codeBadParams:
		return p.Errorf("refused muster's request: %s", err.text())
	case codeSignIn:
		return p.ProviderError(failure.Report{Message: err.text()}, agents.Unauthorized)
	}
	report := failure.Report{Message: err.text()}
	if json.Valid([]byte(report.Message)) {
		report = failure.Parse([]byte(report.Message))
	}
	if err.Code >= 400 && err.Code <= 599 {
		report.Status = err.Code
	} else if match := regexp.MustCompile(`(?i)(?:^|error: |HTTP |status:? )([45]\d\d)\b`).FindStringSubmatch(report.Message); match != nil {
		report.Status, _ = strconv.Atoi(match[1]) // They are three digits.
	}
	return p.ProviderError(report, "")
}
