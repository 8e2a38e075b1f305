package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

const (
	// maxAsking is how many questions of one member are dealt with at once. Further ones get no answer.
	maxAsking = 2048
	// answerWithin bounds the work on one question.
	answerWithin = wire.HoldOpen + 4*time.Second
)

// role is who may ask a question. The handlers narrow a host's rights to its own runs.
type role int

const (
	anyone role = iota
	anyMember
	onlyDesks
	onlyHosts
)

// asker is the sender of a question. Its member is nil for a guest.
type asker struct {
	name string
	*member
}

type route struct {
	role   role
	answer func(ctx context.Context, from asker, question []byte) []byte
}

// router gives each question to its handler, if its sender may ask it.
type router struct {
	ctx    context.Context //nolint:containedctx // NATS calls take without one.
	hub    *Hub
	routes map[string]route

	mu     sync.Mutex
	asking map[string]int
}

// newRouter is the one table of who may ask what.
func newRouter(ctx context.Context, h *Hub) *router {
	r := &router{ctx: ctx, hub: h, routes: map[string]route{}, asking: map[string]int{}}
	add(r, wire.Join, anyone, invitations{h}.join)
	add(r, wire.Invite, onlyDesks, invitations{h}.invite)
	add(r, wire.Renew, anyMember, members{h}.renew)
	add(r, wire.Machines, onlyDesks, members{h}.list)
	add(r, wire.Drain, onlyDesks, members{h}.drain)
	add(r, wire.Remove, onlyDesks, members{h}.remove)
	add(r, wire.Ledgers, onlyDesks, accounts{h}.list)
	add(r, wire.Append, anyMember, files{h}.append)
	add(r, wire.Read, anyMember, files{h}.read)
	add(r, wire.Roster, anyMember, roster{h}.page)
	add(r, wire.Follow, anyMember, roster{h}.follow)
	add(r, wire.Offer, anyMember, launches{h}.offer)
	add(r, wire.Launch, anyMember, launches{h}.launch)
	add(r, wire.Choose, onlyHosts, launches{h}.choose)
	add(r, wire.Command, anyMember, commands{h}.add)
	add(r, wire.Orders, onlyHosts, commands{h}.orders)
	add(r, wire.Took, onlyHosts, commands{h}.took)
	add(r, wire.Describe, anyMember, loans{h}.describe)
	add(r, wire.Borrow, onlyDesks, loans{h}.borrow)
	add(r, wire.Release, anyMember, loans{h}.release)
	add(r, wire.TakeHome, anyMember, loans{h}.takeHome)
	add(r, wire.Fates, onlyHosts, pruner{h}.fates)
	return r
}

func add[Q, A any](r *router, verb wire.Verb[Q, A], who role, handle func(context.Context, asker, Q) (A, error)) {
	r.routes[string(verb)] = route{who, func(ctx context.Context, from asker, data []byte) []byte {
		var question Q
		if err := json.Unmarshal(data, &question); err != nil {
			return refusal(wire.Errorf(wire.Refused, "the hub cannot read the question %s: %v", verb, err))
		}
		answer, err := handle(ctx, from, question)
		if err != nil {
			return refusal(err)
		}
		reply, err := json.Marshal(wire.Reply[A]{Answer: answer})
		if err != nil {
			return refusal(err)
		}
		return reply
	}}
}

func refusal(err error) []byte {
	fault := &wire.Error{Code: wire.CodeOf(err), Message: err.Error()}
	if fault.Code == "" {
		fault.Code = wire.Refused
	}
	reply, _ := json.Marshal(wire.Reply[*wire.None]{Fault: fault}) // It holds only texts.
	return reply
}

func (r *router) take(message *nats.Msg) {
	parts := strings.Split(message.Subject, ".")
	if len(parts) != 5 {
		return
	}
	protocol, name, verb := parts[1], parts[3], parts[4]
	// The hub may publish anywhere, so it must not let a member choose where.
	if !strings.HasPrefix(message.Reply, "muster."+protocol+".to."+name+".") || !r.count(name, +1) {
		return
	}
	go func() {
		defer r.count(name, -1)
		if !r.leads() {
			return
		}
		reply := r.answer(protocol, name, verb, message.Data)
		if r.leads() && errors.Is(message.Respond(reply), nats.ErrMaxPayload) {
			_ = message.Respond(refusal(fmt.Errorf("the answer to %.20q is too large for the grid", verb))) // With no answer, the member asks again.
		}
	}()
}

func (r *router) leads() bool { return r.ctx.Err() == nil && (r.hub.Leads == nil || r.hub.Leads()) }

func (r *router) count(name string, change int) (hasRoom bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asking[name]+change > maxAsking {
		return false
	}
	r.asking[name] += change
	if r.asking[name] == 0 {
		delete(r.asking, name)
	}
	return true
}

func (r *router) answer(protocol, name, verb string, question []byte) []byte {
	route, isKnown := r.routes[verb]
	from := asker{name, locked(r.hub, func() *member { return r.hub.members[name] })}
	switch {
	case protocol != strconv.Itoa(wire.Protocol) || !isKnown:
		return refusal(fmt.Errorf("the hub speaks protocol %d, and does not know %.20q of protocol %.9s; upgrade muster on the hub first, and then on its members",
			wire.Protocol, verb, protocol))
	case route.role != anyone && from.member == nil:
		return refusal(wire.Errorf(wire.Removed, "%s is no member of this grid; ask for a new invitation, from muster hosts invite", name))
	case route.role == onlyDesks && !from.desk, route.role == onlyHosts && from.desk:
		return refusal(fmt.Errorf("%s may not ask for %s", name, verb))
	}
	ctx, cancel := context.WithTimeout(r.ctx, answerWithin)
	defer cancel()
	return route.answer(ctx, from, question)
}
