package field

// The oldest changes are forgotten past either limit.
const (
	maxChanges     = 500
	maxChangeBytes = 32 << 20
)

// changes holds what a field was before each change, and before each undo.
type changes struct {
	past, future []content
	// last is the kind of the latest change. A row of changes of one kind is undone at once.
	last changeKind
}

type changeKind int

const (
	single changeKind = iota
	typing
	erasing
)

func (h *changes) record(before content, kind changeKind) {
	joins := kind != single && kind == h.last
	h.last, h.future = kind, nil
	if joins {
		return
	}
	h.past = append(h.past, before)
	size := 0
	for at := len(h.past) - 1; at > 0; at-- {
		size += len(h.past[at].text)
		if size > maxChangeBytes || len(h.past)-at >= maxChanges {
			clear(h.past[:at])
			h.past = h.past[at:]
			return
		}
	}
}

func (h *changes) undo(now content) content { return h.step(&h.past, &h.future, now) }

func (h *changes) redo(now content) content { return h.step(&h.future, &h.past, now) }

func (h *changes) step(from, to *[]content, now content) content {
	n := len(*from)
	if n == 0 {
		return now
	}
	then := (*from)[n-1]
	*from, *to, h.last = (*from)[:n-1], append(*to, now), single
	return then
}
