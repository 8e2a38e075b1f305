package llm

import (
	"cmp"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// Reply is what a call gave.
type Reply struct {
	Parts []artifacts.Part
	// Unfinished says how the reply was cut short, such as at the length limit. Its calls must not run.
	Unfinished string
	// Usage is zero if the provider did not tell. After an error it may be incomplete.
	Usage Usage
	// Cost is the provider's own charge in dollars, where it states one.
	Cost *float64
	// Paid is set if the provider began on the request, so that even a call that failed has a cost.
	Paid bool
	// Model is the id that the provider gave for the model that replied, or empty.
	Model string
	// NearLimit is set if the provider said that little is left of a rate limit.
	NearLimit bool
	// LostThinking is set if the model's latest thinking was left out, because something before it has changed.
	LostThinking bool
	// Truncated is set if the provider counted far fewer tokens than it was sent.
	Truncated bool
}

// Usage counts a call's tokens. Input leaves out the cached ones, and Output includes thinking.
type Usage struct {
	Input, Output, CacheRead, CacheWrite int64
}

// Prompt is the size of the request.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// inRange bounds what a server has counted. A count below zero, or one that overflows a sum, would give a run its budget back.
func (u Usage) inRange() Usage {
	const most = 1 << 40
	bound := func(count int64) int64 { return min(max(count, 0), most) }
	return Usage{Input: bound(u.Input), Output: bound(u.Output), CacheRead: bound(u.CacheRead), CacheWrite: bound(u.CacheWrite)}
}

func (c *Client) finish(d *draft, wire *exchange, out outgoing, claimID func(string) string) Reply {
	usage := d.usage.inRange()
	reply := Reply{
		Usage: usage, Model: d.model, Unfinished: c.unfinished(d),
		NearLimit: nearLimit(wire.header), LostThinking: out.lostThinking,
		Truncated: out.has(mayTruncate) && truncated(usage.Prompt(), out.textSize),
	}
	if out.has(statesCost) {
		reply.Cost = d.cost
	}
	for _, piece := range d.pieces {
		if part, ok := piece.part(out.prefix, claimID); ok {
			reply.Parts = append(reply.Parts, part)
		}
	}
	// A stream that opens only to give an error is a refusal like any other.
	streamed := wire.status/100 == 2 && wire.refused == nil
	reply.Paid = streamed && (d.fault == nil || len(reply.Parts) > 0)
	return reply
}

func (c *Client) unfinished(d *draft) string {
	switch ending := endingOf(d.ending); {
	case ending == tooLong:
		return "was cut at the length limit"
	case ending != complete:
		return "was stopped by the provider (" + c.oneLine(d.reason()) + ")"
	case d.refusal.Len() > 0:
		return "was a refusal: " + c.oneLine(d.refusal.String())
	}
	return ""
}

// truncated reports whether a server has kept under half of a request that would overflow a small window.
func truncated(counted int64, textSize int) bool {
	const (
		bytesPerToken = 4
		smallWindow   = 4096
	)
	sent := int64(textSize / bytesPerToken)
	// A server that cuts to its window keeps a good part of it. A smaller count has some other meaning.
	return sent > smallWindow && counted >= smallWindow/4 && counted < sent/2
}

// part returns the piece as the log holds it, or false if it is empty.
func (p *piece) part(prefix string, claimID func(string) string) (artifacts.Part, bool) {
	part := artifacts.Part{Text: p.text.String(), Thinking: p.kind == thinking, Commentary: p.seal.Phase == commentary}
	if p.kind == toolCall {
		args := strings.TrimSpace(part.Text)
		if args == "null" {
			args = ""
		}
		part.Text, part.Call = "", &artifacts.ToolCall{ID: p.callID, Name: p.name, Args: cmp.Or(args, "{}")}
		if claimID != nil {
			part.Call.ID = claimID(p.callID)
		}
		if part.Call.ID != p.callID {
			p.seal.CallID = &p.callID
		}
	}
	if part.Text == "" && part.Call == nil && p.seal.encode() == nil {
		return part, false
	}
	if part.Thinking {
		p.seal.Prefix = prefix
	}
	part.Opaque = p.seal.encode()
	return part, true
}
