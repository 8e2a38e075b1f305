package runs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// Replies answers the requests that runs wait on.
type Replies struct{ set *Set }

// Replies returns the ways to answer a request.
func (s *Set) Replies() Replies { return Replies{s} }

// Reply answers a request, named by its id or by a run whose tree has only one open. The first reply wins,
// and a later one is an error. A run that is parked or lost is resumed.
func (r Replies) Reply(ctx context.Context, request, text string) (artifacts.Receipt, error) {
	text, err := CheckText("reply", text)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	status, request, err := r.FindRequest(request)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	return r.set.send(ctx, status, artifacts.Command{Verb: artifacts.Reply, Request: request, Text: text})
}

// ReplyOption answers a request with one of its choices, counted from 1.
func (r Replies) ReplyOption(ctx context.Context, ref string, number int) (artifacts.Receipt, error) {
	_, request, err := r.findOpen(ref)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	id, choices := request.ID, request.Choices()
	switch {
	case len(choices) == 0:
		return artifacts.Receipt{}, fmt.Errorf("request %s has no options; answer it in words: muster reply %[1]s TEXT", id)
	case number < 1 || number > len(choices):
		return artifacts.Receipt{}, fmt.Errorf("request %s has no option %d; muster requests lists its options, from 1 to %d", id, number, len(choices))
	}
	return r.Reply(ctx, id, choices[number-1])
}

// findOpen is FindRequest, for the request itself and the run that waits on it.
func (r Replies) findOpen(ref string) (artifacts.Run, artifacts.Request, error) {
	status, id, err := r.FindRequest(ref)
	if err != nil {
		return status.Run, artifacts.Request{}, err
	}
	for _, request := range status.Run.Requests {
		if request.ID == id {
			return status.Run, request, nil
		}
	}
	return status.Run, artifacts.Request{}, errNoRequest(ref)
}

// FindRequest returns an open request's id, with its run. An id is the run's, a dash and a number.
func (r Replies) FindRequest(ref string) (artifacts.Status, string, error) {
	if id, _, ok := strings.Cut(ref, "-"); ok && r.set.site.Store.Has(id) {
		status, err := r.set.site.Store.Load(id)
		if err == nil && !slices.ContainsFunc(status.Run.Requests, func(open artifacts.Request) bool { return open.ID == ref }) {
			err = r.set.local.whyClosed(id, ref)
		}
		return status, ref, err
	}
	status, err := r.set.Find(ref)
	if err != nil {
		id := ref[:max(0, strings.LastIndexByte(ref, '-'))] // The id of a run may have dashes of its own.
		if status, err := r.set.Load(id); err == nil {
			return status, ref, nil
		}
		return status, "", errNoRequest(ref)
	}
	asker, askers := status, []artifacts.Run{status.Run}
	for _, below := range r.set.Descendants(status.Run) {
		if len(below.Run.Requests) > 0 {
			asker, askers = below, append(askers, below.Run)
		}
	}
	open := requestsOf(askers)
	switch len(open) {
	case 0:
		return status, "", Refusal(status.Run, artifacts.Reply)
	case 1:
		return asker, open[0].ID, nil
	default:
		return status, "", fmt.Errorf("run %s has %d open requests; name one of those that muster requests lists", status.Run.Label(), len(open))
	}
}

func (l localSource) whyClosed(id, request string) error {
	for event, err := range l.site.Store.Events(id) {
		switch answer := event.Answer; {
		case err != nil:
			return err
		case answer == nil || answer.Request != request:
		case answer.Withdrawn:
			return fmt.Errorf("request %s was withdrawn, so your reply was not used; muster status %s shows where its run stands", request, id)
		default:
			steer := artifacts.Advice{Verb: artifacts.Steer, Run: id, NeedsText: true}
			return steer.Errorf("request %s was answered already, with %.200q, so your reply was not used; to add to that", request, answer.Text)
		}
	}
	return errNoRequest(request)
}

func errNoRequest(ref string) error {
	return fmt.Errorf("there is no request %q; to list the open ones: muster requests", ref)
}
