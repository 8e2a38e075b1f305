package flow

import (
	"sync"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// parkedChildren follows which of a workflow's children are parked. It is safe for concurrent use.
type parkedChildren struct {
	// changed is signalled when summary may have a new answer.
	changed chan struct{}

	mu sync.Mutex
	// seen has how far each child's log was read, since news of it comes by two ways.
	seen   map[string]int64
	parked map[string]artifacts.Parking
}

func newParkedChildren() *parkedChildren {
	return &parkedChildren{changed: make(chan struct{}, 1), seen: map[string]int64{}, parked: map[string]artifacts.Parking{}}
}

func (p *parkedChildren) note(child artifacts.Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if child.Seq < p.seen[child.ID] {
		return
	}
	p.seen[child.ID] = child.Seq
	_, wasParked := p.parked[child.ID]
	delete(p.parked, child.ID)
	if child.State == artifacts.Parked {
		parking := artifacts.Parking{Until: child.ResumeAt}
		if child.Error != nil {
			parking.Code = child.Error.Code
		}
		p.parked[child.ID] = parking
	}
	if wasParked || child.State == artifacts.Parked {
		wait.Wake(p.changed)
	}
}

// summary tells of the children with the commonest reason.
func (p *parkedChildren) summary() (most artifacts.Parking) {
	p.mu.Lock()
	defer p.mu.Unlock()
	groups := map[artifacts.ErrorCode]artifacts.Parking{}
	for _, child := range p.parked {
		group := groups[child.Code]
		group.Code = child.Code
		group.Children++
		if !child.Until.IsZero() && (group.Until.IsZero() || child.Until.Before(group.Until)) {
			group.Until = child.Until
		}
		groups[child.Code] = group
	}
	for _, group := range groups {
		if group.Children > most.Children || group.Children == most.Children && group.Code > most.Code {
			most = group
		}
	}
	return most
}

// Parked implements workflow.Fleet.
func (c *liveChildren) Parked() artifacts.Parking { return c.parked.summary() }

// ParkedChanged implements workflow.Fleet.
func (c *liveChildren) ParkedChanged() <-chan struct{} { return c.parked.changed }
