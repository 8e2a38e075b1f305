package transcript

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// Log reads pages of a run's events.
type Log interface {
	EventsAfter(id string, offset int64) (artifacts.Page, error)
	EventsBefore(id string, offset int64) (artifacts.Page, error)
}

// windowBytes bounds how much of a log is held. What scrolls out of it is read again when it is needed.
const windowBytes = 8 << 20

// pageKind is which page is asked for.
type pageKind int

const (
	lastPage pageKind = iota
	firstPage
	olderPage
	newerPage
	// matchPage is the one that starts at the window's match.
	matchPage
)

// pageMsg names its window, so that one for a run that is no longer shown is dropped.
type pageMsg struct {
	window   *window
	pageKind pageKind
	page     artifacts.Page
	err      error
}

// window is the stretch of a log that is in memory.
type window struct {
	blockList
	pages []artifacts.Page
	// older and newer say that the log goes on beyond the pages.
	older, newer bool
	// readAt is the run's last event when the end of the log was last asked for.
	readAt int64
	// match is the place that the window was opened on, until it has been shown.
	match runtime.Match
	busy  bool
	err   error
}

func (w *window) read(log Log, id string, what pageKind) tea.Cmd {
	w.busy = true
	read, offset := log.EventsAfter, int64(0)
	switch what {
	case lastPage:
		read, offset = log.EventsBefore, -1
	case olderPage:
		read, offset = log.EventsBefore, w.pages[0].Start
	case matchPage:
		offset = w.match.Offset
	case newerPage:
		offset = w.pages[len(w.pages)-1].End
	}
	return func() tea.Msg {
		page, err := read(id, offset)
		return pageMsg{w, what, page, err}
	}
}

// accept adds a page, and reports whether the blocks were made anew.
func (w *window) accept(msg pageMsg) (rebuilt bool) {
	w.busy, w.err = false, msg.err
	if msg.err != nil {
		return false
	}
	if msg.pageKind == lastPage || msg.pageKind == olderPage {
		w.older = msg.page.More
		w.pages = slices.Insert(w.pages, 0, msg.page)
		for w.overfull() {
			w.pages, w.newer = slices.Delete(w.pages, len(w.pages)-1, len(w.pages)), true
		}
		w.rebuild()
		return true
	}
	w.older = w.older || msg.pageKind == matchPage && msg.page.Start > 0
	w.newer = msg.page.More
	w.append(msg.page)
	if !w.overfull() {
		for _, event := range msg.page.Events {
			w.take(event)
		}
		return false
	}
	for w.overfull() {
		w.pages, w.older = slices.Delete(w.pages, 0, 1), true
	}
	w.rebuild()
	return true
}

// append joins the small pages of a live stream, so that the window is cut in large steps.
func (w *window) append(page artifacts.Page) {
	if n := len(w.pages); n > 0 && page.End-w.pages[n-1].Start < windowBytes/8 {
		last := &w.pages[n-1]
		last.Events, last.End = append(last.Events, page.Events...), page.End
		return
	}
	w.pages = append(w.pages, page)
}

// overfull always leaves a few pages, since a single event may be larger than the window.
func (w *window) overfull() bool {
	return len(w.pages) > 3 && w.pages[len(w.pages)-1].End-w.pages[0].Start > windowBytes
}

func (w *window) rebuild() {
	w.blockList = blockList{}
	for _, page := range w.pages {
		for _, event := range page.Events {
			w.take(event)
		}
	}
}

// overfullSoon reports that reading more could push something out at the other end.
func (w *window) overfullSoon() bool {
	return len(w.pages) >= 3 && w.pages[len(w.pages)-1].End-w.pages[0].Start > windowBytes/2
}
