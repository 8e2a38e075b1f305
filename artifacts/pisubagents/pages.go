package pisubagents

import (
	"fmt"
	"sort"

	"github.com/agent-muster/muster/artifacts"
)

// pageSize is how much of a file one page covers, unless a single line is longer.
const pageSize = 256 << 10

// A transcript is the opening events, the events of a file's lines, and a closing event once the run
// is at rest. Only the middle part is in a file, so a place in a transcript is 0 before the opening,
// even before the line at an offset, and odd after the closing.
func placeOf(offset int64) int64 { return 2 * (offset + 1) }
func offsetOf(place int64) int64 { return place/2 - 1 }
func isClosed(place int64) bool  { return place%2 == 1 }

// EventsAfter reads a page of a run's events that starts at offset. The first event, at 0, is a Launch.
func (s *Source) EventsAfter(id string, offset int64) (artifacts.Page, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := s.find(id)
	if err != nil {
		return artifacts.Page{}, err
	}
	page := artifacts.Page{Start: offset, End: v.end()}
	if isClosed(offset) || offset >= page.End {
		return artifacts.Page{Start: offset, End: offset}, nil
	}
	lines := v.thread.lines[v.lineAt(offset):]
	for i, size := 0, 0; i < len(lines); i++ {
		if page.More = size >= pageSize; page.More {
			page.End, lines = placeOf(lines[i].at), lines[:i]
			break
		}
		size += lines[i].size
	}
	return v.fill(page, lines)
}

// EventsBefore reads a page of a run's events that ends at offset, or the last page if offset is negative.
func (s *Source) EventsBefore(id string, offset int64) (artifacts.Page, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := s.find(id)
	if err != nil {
		return artifacts.Page{}, err
	}
	if offset < 0 {
		offset = v.end()
	}
	if offset == 0 {
		return artifacts.Page{}, nil
	}
	page := artifacts.Page{End: offset}
	lines := v.thread.lines[:v.lineAt(offset)]
	for i, size := len(lines)-1, 0; i > 0; i-- {
		if size += lines[i].size; size >= pageSize {
			page.Start, page.More, lines = placeOf(lines[i].at), true, lines[i:]
			break
		}
	}
	return v.fill(page, lines)
}

// end is the place after the last event.
func (v *view) end() int64 {
	switch end := placeOf(v.thread.file.offset); {
	case !v.State.Live():
		return end + 1
	case v.awaitsTask():
		return 0
	default:
		return end
	}
}

// lineAt returns the index of the first line at or after a place.
func (v *view) lineAt(place int64) int {
	return sort.Search(len(v.thread.lines), func(i int) bool { return v.thread.lines[i].at >= offsetOf(place) })
}

func (v *view) fill(page artifacts.Page, lines []line) (artifacts.Page, error) {
	if page.Start <= 0 {
		page.Events = v.opening()
	}
	events, err := v.read(lines)
	if err != nil {
		return artifacts.Page{}, fmt.Errorf("read the transcript of run %s: %w", v.id, err)
	}
	page.Events = append(page.Events, events...)
	if isClosed(page.End) && v.State != artifacts.Unreadable {
		closing := &artifacts.StateChange{To: v.State, Output: v.Output, Error: v.Error}
		page.Events = append(page.Events, artifacts.Event{Seq: seqAt(offsetOf(page.End)) + 1, Time: v.Changed, State: closing})
	}
	return page, nil
}

func (v *view) opening() []artifacts.Event {
	events := []artifacts.Event{{Format: artifacts.Format, Seq: 1, Time: v.Created, Launch: &artifacts.Launch{
		ID: v.id, Task: v.Task, Cwd: v.Cwd, Agent: artifacts.Role{Name: v.Agent}, Driver: v.Driver, Model: v.Model, Unsupported: v.Unsupported,
	}}}
	if damage := v.folder.damage; damage != nil {
		warning := notice(artifacts.NoticeWarning, fmt.Sprintf("its status is damaged (%v), so it is shown from its log", damage))
		warning.Seq, warning.Time = 2, v.Created
		events = append(events, warning)
	}
	return events
}

func (v *view) read(lines []line) ([]artifacts.Event, error) {
	if len(lines) == 0 {
		return nil, nil
	}
	file, err := openRegular(v.thread.file.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var events []artifacts.Event
	for _, l := range lines {
		var text []byte
		if l.size > 0 {
			text = make([]byte, l.size)
			if _, err := file.ReadAt(text, l.at); err != nil {
				return nil, err
			}
		}
		if r, ok := parseRecord(text); ok {
			events = append(events, translate(v.id, r, l)...)
		}
	}
	for _, event := range events {
		// The event of a failed steer lacks its text.
		if event.Receipt != nil && event.Receipt.Message == nil {
			known, _ := receiptOf(v.Run, event.Receipt.ID) // One that is too old stays without.
			event.Receipt.Message = known.Message
		}
	}
	return events, nil
}
