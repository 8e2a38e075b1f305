package diff

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/ui"
)

// rearrange lays the page out again, and keeps the cursor on its row.
func (p *page) rearrange() {
	if len(p.stops) > 0 {
		at := p.stops[p.cursor].row
		p.arrange()
		p.keepAt(at)
	}
}

func (p *page) open() {
	switch r := p.here(); r.kind {
	case listed:
		p.setFolded(r.file, false)
		p.goToFile(r.file)
	case heading:
		p.setFolded(r.file, !p.isFolded(r.file))
	}
}

func (p *page) isViewed(file int) bool {
	return file < p.changed && p.viewed.has(&p.Files[file])
}

func (p *page) isFolded(file int) bool {
	if folded, chosen := p.folded[nameOf(&p.Files[file])]; chosen {
		return folded
	}
	return p.isViewed(file)
}

func (p *page) setFolded(file int, folded bool) {
	if p.isFolded(file) != folded {
		p.folded[nameOf(&p.Files[file])] = folded
		p.rearrange()
	}
}

// foldAll unfolds every file if any is folded, and else folds them all.
func (p *page) foldAll() {
	anyFolded := false
	for file := range p.Files {
		anyFolded = anyFolded || p.isFolded(file)
	}
	for file := range p.Files {
		p.folded[nameOf(&p.Files[file])] = !anyFolded
	}
	p.rearrange()
}

// markViewed marks and folds the cursor's file, or undoes that. It then goes on to the next that is left to read.
func (p *page) markViewed() tea.Cmd {
	r := p.here()
	if r.file >= p.changed {
		return ui.Say(ui.Info, "That file has not changed since the review")
	}
	p.viewed.toggle(&p.Files[r.file])
	delete(p.folded, nameOf(&p.Files[r.file]))
	p.rearrange()
	switch {
	case r.kind == listed:
		p.cursor = min(p.cursor+1, len(p.Files)-1)
	case p.isViewed(r.file):
		for step := range p.changed {
			if next := (r.file + step) % p.changed; !p.isViewed(next) {
				p.goToFile(next)
				return nil
			}
		}
		p.cursor = 0
		return ui.Say(ui.Info, "Every file is viewed")
	}
	return nil
}
