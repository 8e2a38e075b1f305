package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grants"
	"github.com/agent-muster/muster/runtime/internal/hosts"
)

const (
	// maxHostCards is how many requests for hosts a run may have open, and maxRefusals how many refusals one runner tells of.
	maxHostCards = 10
	maxRefusals  = 100
)

var errHostDenied = errors.New("the user has denied it")

func coversHost(address string) string { return "connections to " + address }

// savedHosts knows what a person has said of hosts so far, and asks nobody.
type savedHosts struct {
	site   Site
	status artifacts.Status
}

func (s savedHosts) grants() grants.Book {
	return grants.Of(s.site.Paths.State, config.ProjectRoot(s.status.Launch.Sandbox.Project))
}

// answer looks at the run, then at the runs above it and its source, and then at the project.
func (s savedHosts) answer(address string) (allowed, answered bool) {
	answers := s.status.Hosts
	for _, id := range append(slices.Clip(s.status.Launch.Ancestors), s.status.Launch.ForkOf) {
		if other, err := s.site.Store.Load(id); id != "" && err == nil {
			answers = append(slices.Clip(answers), other.Hosts...)
		}
	}
	if at := slices.IndexFunc(answers, func(answer artifacts.HostAnswer) bool { return answer.Address == address }); at >= 0 {
		return answers[at].Allowed, true
	}
	saved := s.grants().Has(coversHost(address))
	return saved, saved
}

func (s savedHosts) Ask(_ context.Context, address string) error {
	switch allowed, answered := s.answer(address); {
	case allowed:
		return nil
	case answered:
		return errHostDenied
	}
	return errors.New("it is not allowed, and no run is at work that could ask; add it to sandbox.hosts")
}

func (savedHosts) Refused(*hosts.RefusedError) {}

// tellingHosts also passes each refusal on to tell.
type tellingHosts struct {
	hosts.Person
	tell func(error)
}

func (t tellingHosts) Refused(refusal *hosts.RefusedError) {
	t.tell(refusal)
	t.Person.Refused(refusal)
}

// hostBroker takes a live run's connections to a person, with one card for each host and port. No permission answers such a card.
type hostBroker struct {
	site     Site
	log      *liveLog
	messages *messageQueue

	mu   sync.Mutex
	told map[hosts.RefusedError]bool
}

func (b *hostBroker) Ask(ctx context.Context, address string) error {
	isAsked := func(status artifacts.Status) bool {
		return slices.ContainsFunc(status.Run.Requests, func(request artifacts.Request) bool { return request.IsForHost() && request.Call.Subject == address })
	}
	err := b.log.update(func(status artifacts.Status) []artifacts.Event {
		saved := savedHosts{b.site, status}
		if _, answered := saved.answer(address); answered || isAsked(status) || len(status.Run.Requests) >= maxHostCards {
			return nil
		}
		id := fmt.Sprintf("%s-%d", status.Run.ID, status.Asked+1)
		return []artifacts.Event{{Request: &artifacts.Request{
			ID: id, Run: status.Run.ID, Kind: artifacts.Approval, Message: "connect to " + address, Asked: time.Now().UTC(),
			Options: []string{artifacts.Allow, artifacts.Always, artifacts.Deny}, Call: &artifacts.ToolCall{ID: id, Name: artifacts.NetworkCall, Subject: address},
			Covers: coversHost(address), Project: saved.grants().Project(), Folder: Folder(status),
		}}}
	})
	if err != nil {
		return err
	}
	holding, stop := context.WithTimeout(ctx, b.log.status().Launch.Sandbox.Hold)
	defer stop()
	_, _ = b.log.await(holding, func(status artifacts.Status) bool { return !isAsked(status) }) // The log tells how it ended.
	switch allowed, answered := (savedHosts{b.site, b.log.status()}).answer(address); {
	case allowed:
		return nil
	case answered:
		return errHostDenied
	case isAsked(b.log.status()):
		return errors.New("the user has been asked, and has not answered yet; it works once they allow it")
	}
	return errors.New("nobody has allowed it")
}

// Refused tells the agent too, if a call of its own is under way, since most programs hide the proxy's answer.
func (b *hostBroker) Refused(refusal *hosts.RefusedError) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.told[*refusal] || len(b.told) >= maxRefusals {
		return
	}
	b.told[*refusal] = true
	_ = b.log.update(func(status artifacts.Status) []artifacts.Event { // A write that fails halts the run.
		switch {
		case !status.Run.State.Live():
			return nil
		case len(status.OpenCalls) == 0 || slices.Contains(status.Launch.Unsupported, string(artifacts.Steer)):
			return []artifacts.Event{notice(artifacts.NoticeWarning, "%v", refusal)}
		}
		return []artifacts.Event{say(fmt.Sprintf("You work in a sandbox, and %v. Do not try to get around that. Do without it, or say in your answer that you need it.", refusal))}
	})
	b.messages.signal()
}
