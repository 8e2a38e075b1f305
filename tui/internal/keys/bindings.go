package keys

import "github.com/charmbracelet/bubbles/key"

// Action is something that a key does. Its value is its name in the setting ui.keys.
type Action string

// Scope is where a binding acts. Within a scope a key has one action.
type Scope string

// The scopes. Their values head the sections of the key reference.
const (
	Browsing   Scope = "In the fleet and in a run"
	Searching  Scope = "While a search is shown"
	Queueing   Scope = "In the merge queue"
	Dialog     Scope = "In a dialog"
	Editing    Scope = "In a text field"
	Confirming Scope = "When asked to confirm"
	Anywhere   Scope = "Anywhere"
)

// The actions. The table in defaults says what each does.
const (
	None Action = ""

	Up          Action = "up"
	Down        Action = "down"
	Top         Action = "top"
	Bottom      Action = "bottom"
	PageUp      Action = "page-up"
	PageDown    Action = "page-down"
	ScrollUp    Action = "scroll-up"
	ScrollDown  Action = "scroll-down"
	Open        Action = "open"
	Back        Action = "back"
	NextTab     Action = "next-tab"
	PreviousTab Action = "previous-tab"

	Diff         Action = "diff"
	Comment      Action = "comment"
	SendComments Action = "send-comments"
	Apply        Action = "apply"
	Resolve      Action = "resolve"
	Discard      Action = "discard"
	TakeBack     Action = "take-back"
	Widen        Action = "widen"
	SinceReview  Action = "since-review"
	Compare      Action = "compare"
	Keep         Action = "keep"
	SideBySide   Action = "side-by-side"
	MoreContext  Action = "more-context"
	LessContext  Action = "less-context"
	NextHunk     Action = "next-hunk"
	PriorHunk    Action = "previous-hunk"

	PullRequest Action = "pull-request"
	FixPull     Action = "fix-pull-request"

	Land       Action = "land"
	Queue      Action = "queue"
	Sooner     Action = "sooner"
	Afterwards Action = "afterwards"
	Dequeue    Action = "dequeue"
	Reword     Action = "reword"

	Archive   Action = "archive"
	Rename    Action = "rename"
	Unread    Action = "unread"
	FoldGroup Action = "fold-group"
	OneLine   Action = "one-line"

	Hasten   Action = "hasten"
	Postpone Action = "postpone"

	Move Action = "move"
	Cost Action = "cost"
	Find Action = "find"

	New         Action = "new"
	Again       Action = "again"
	Answer      Action = "answer"
	Inbox       Action = "inbox"
	Option      Action = "option"
	Steer       Action = "steer"
	Talk        Action = "talk"
	Attach      Action = "attach"
	Retarget    Action = "retarget"
	Fork        Action = "fork"
	Park        Action = "park"
	Resume      Action = "resume"
	Stop        Action = "stop"
	Mark        Action = "mark"
	MarkAll     Action = "mark-all"
	Filter      Action = "filter"
	Group       Action = "group"
	Here        Action = "here"
	Unfold      Action = "unfold"
	UnfoldAll   Action = "unfold-all"
	NextBlock   Action = "next-block"
	PriorBlock  Action = "previous-block"
	Copy        Action = "copy"
	CopyID      Action = "copy-id"
	Editor      Action = "editor"
	Pager       Action = "pager"
	Shell       Action = "shell"
	Preview     Action = "preview"
	Help        Action = "help"
	Quit        Action = "quit"
	Suspend     Action = "suspend"
	NextMatch   Action = "next-match"
	PriorMatch  Action = "previous-match"
	Submit      Action = "submit"
	Cancel      Action = "cancel"
	Yes         Action = "yes"
	NextField   Action = "next-field"
	PriorField  Action = "previous-field"
	Above       Action = "above"
	Below       Action = "below"
	PageAbove   Action = "page-above"
	KeepOptions Action = "keep-options"
	PageBelow   Action = "page-below"
	Newline     Action = "newline"
	PutBack     Action = "undo"
	Left        Action = "left"
	Right       Action = "right"
	WordLeft    Action = "word-left"
	WordRight   Action = "word-right"
	LineStart   Action = "line-start"
	LineEnd     Action = "line-end"
	Erase       Action = "erase"
	EraseRight  Action = "erase-right"
	EraseWord   Action = "erase-word"
	EraseStart  Action = "erase-to-start"
	EraseToEnd  Action = "erase-to-end"
	UndoChange  Action = "undo-change"
	RedoChange  Action = "redo-change"
	Earlier     Action = "earlier"
	Later       Action = "later"
	Compose     Action = "compose"
)

// Binding is an action with its keys and its help.
type Binding struct {
	Action Action
	Scope  Scope
	key.Binding
}

func bind(action Action, scope Scope, keys []string, help string) Binding {
	return Binding{action, scope, key.NewBinding(key.WithKeys(keys...), key.WithHelp("", help))}
}

func defaults() []Binding {
	type k = []string
	return []Binding{
		bind(New, Browsing, k{"n"}, "Launch an agent, a workflow or a team"),
		bind(Answer, Browsing, k{"a"}, "Answer the run's request, or go to the oldest one"),
		bind(Option, Browsing, k{"1", "2", "3", "4", "5", "6", "7", "8", "9"}, "Pick an option of the card on screen"),
		bind(Inbox, Browsing, k{"i"}, "Walk through every open request, oldest first"),
		bind(Steer, Browsing, k{"s"}, "Steer the run, or resume it with a message"),
		bind(Talk, Browsing, k{"W"}, "Talk to the run, in a box that stays open"),
		bind(Attach, Browsing, k{"T"}, "Take the run over in its CLI's own screen"),
		bind(Park, Browsing, k{"p"}, "Park the run"),
		bind(Resume, Browsing, k{"r"}, "Resume the run; at its budget, ask for a higher limit"),
		bind(Retarget, Browsing, k{"t"}, "Retarget the run: give it a new objective"),
		bind(Fork, Browsing, k{"f"}, "Fork a new run from the conversation"),
		bind(Stop, Browsing, k{"x"}, "Stop the run for good, after a confirmation"),
		bind(Again, Browsing, k{"R"}, "Run again, with the task open for editing"),
		bind(Move, Browsing, k{"m"}, "Move the run to another model"),
		bind(Hasten, Browsing, k{"<"}, "Move a task up the backlog"),
		bind(Postpone, Browsing, k{">"}, "Move a task down the backlog"),
		bind(Diff, Browsing, k{"d"}, "Show the run's changes"),
		bind(Comment, Browsing, k{"c"}, "Comment on the line of the diff, or edit its comment"),
		bind(SendComments, Browsing, k{"C"}, "Send all the comments to the run, as one message"),
		bind(SinceReview, Browsing, k{"S"}, "Show only what changed since the review, or all again"),
		bind(Widen, Browsing, k{"w"}, "Give the run the whole width, or share it again"),
		bind(SideBySide, Browsing, k{"\\"}, "Show the diff side by side, or in one column"),
		bind(MoreContext, Browsing, k{"+", "="}, "Show more lines around each change"),
		bind(LessContext, Browsing, k{"-"}, "Show fewer lines around each change"),
		bind(PriorHunk, Browsing, k{"{"}, "Go to the previous hunk of the diff"),
		bind(NextHunk, Browsing, k{"}"}, "Go to the next hunk of the diff"),
		bind(Apply, Browsing, k{"A"}, "Apply the run's work to the checkout"),
		bind(Land, Browsing, k{"L"}, "Land the run's work: test it, and commit it"),
		bind(Queue, Browsing, k{"Q"}, "Show the merge queue"),
		bind(Resolve, Browsing, k{"M"}, "Send a conflict back to the agent, to merge"),
		bind(Discard, Browsing, k{"D"}, "Discard the run's work, after a confirmation"),
		bind(TakeBack, Browsing, k{"U"}, "Undo the run's apply or discard"),
		bind(PullRequest, Browsing, k{"P"}, "Push the work, and open, update or follow its pull request"),
		bind(FixPull, Browsing, k{"B"}, "Send the pull request's failed checks and comments back"),
		bind(Compare, Browsing, k{"V"}, "Put the tries of the run's task side by side"),
		bind(Keep, Browsing, k{"O"}, "Keep only this try, after a confirmation"),
		bind(Archive, Browsing, k{"X"}, "Archive the run, or bring it back"),
		bind(Rename, Browsing, k{"N"}, "Give the run another name"),
		bind(Unread, Browsing, k{"u"}, "Mark the run as seen, or as unread"),
		bind(Cost, Browsing, k{"$"}, "Show the cost by day, project, agent and model"),
		bind(Find, Browsing, k{"F", "ctrl+f"}, "Search all transcripts, and go to a match"),
		bind(Mark, Browsing, k{"space"}, "Mark a run to act on many, or a file of the diff as viewed"),
		bind(MarkAll, Browsing, k{"*"}, "Mark every run in the group, or clear the marks"),
		bind(Filter, Browsing, k{"/"}, "Filter the fleet, or search the open transcript or diff"),
		bind(Group, Browsing, k{"b"}, "Group by attention, project or workflow"),
		bind(Here, Browsing, k{"."}, "Show only this project, or all again"),
		bind(Unfold, Browsing, k{"z"}, "Unfold or fold a workflow's children, or a file"),
		bind(FoldGroup, Browsing, k{"Z"}, "Fold or unfold the group"),
		bind(OneLine, Browsing, k{"_"}, "Show each run on one line, or on several"),
		bind(UnfoldAll, Browsing, k{"o"}, "Unfold or fold all tool calls and thinking, or all files"),
		bind(PriorBlock, Browsing, k{"["}, "Select the previous block, or file of the diff"),
		bind(NextBlock, Browsing, k{"]"}, "Select the next block, or file of the diff"),
		bind(Copy, Browsing, k{"y"}, "Copy the selected block, or the latest answer"),
		bind(CopyID, Browsing, k{"Y"}, "Copy the run's id"),
		bind(Editor, Browsing, k{"e"}, "Open the transcript, or the diff's line, in the editor"),
		bind(Pager, Browsing, k{"v"}, "Open the transcript in the pager"),
		bind(Shell, Browsing, k{"!"}, "Start a shell in the run's folder or worktree"),
		bind(Preview, Browsing, k{"E"}, "Start the project's server in the worktree, and show it"),
		bind(Open, Browsing, k{"enter", "l", "right"}, "Open the run, or unfold the selected block"),
		bind(Back, Browsing, k{"esc", "h", "left"}, "Go back, or clear the search, marks or filter"),
		bind(NextTab, Browsing, k{"tab"}, "Show the next tab"),
		bind(PreviousTab, Browsing, k{"shift+tab"}, "Show the previous tab"),
		bind(Down, Browsing, k{"j", "down"}, "Move down"),
		bind(Up, Browsing, k{"k", "up"}, "Move up"),
		bind(PageDown, Browsing, k{"pgdown", "ctrl+d"}, "Move a page down"),
		bind(PageUp, Browsing, k{"pgup", "ctrl+u"}, "Move a page up"),
		bind(Top, Browsing, k{"g", "home"}, "Go to the top"),
		bind(Bottom, Browsing, k{"G", "end"}, "Go to the bottom, and follow the transcript"),
		bind(ScrollDown, Browsing, k{"J"}, "Scroll the run down without opening it"),
		bind(ScrollUp, Browsing, k{"K"}, "Scroll the run up without opening it"),
		bind(Help, Browsing, k{"?"}, "List the keys, and run one"),
		bind(Quit, Browsing, k{"q", "ctrl+c"}, "Quit; the runs go on"),

		bind(NextMatch, Searching, k{"n"}, "Go to the next match: up a transcript, down a diff"),
		bind(PriorMatch, Searching, k{"N"}, "Go to the previous match"),

		bind(Sooner, Queueing, k{"K"}, "Move the run up the queue"),
		bind(Afterwards, Queueing, k{"J"}, "Move the run down the queue"),
		bind(Reword, Queueing, k{"e"}, "Edit the message of its commit"),
		bind(Dequeue, Queueing, k{"x"}, "Take the run out of the queue"),

		bind(Submit, Dialog, k{"enter"}, "Send, or choose"),
		bind(Cancel, Dialog, k{"esc", "ctrl+c"}, "Close, and keep the text as a draft"),
		bind(NextField, Dialog, k{"tab"}, "Go to the next field, steer mode or request"),
		bind(PriorField, Dialog, k{"shift+tab"}, "Go to the previous one"),
		bind(Above, Dialog, k{"up", "ctrl+p"}, "Move up"),
		bind(Below, Dialog, k{"down", "ctrl+n"}, "Move down"),
		bind(PageAbove, Dialog, k{"pgup"}, "Scroll up"),
		bind(PageBelow, Dialog, k{"pgdown"}, "Scroll down"),
		bind(KeepOptions, Dialog, k{"ctrl+s"}, "Make the picker's agent and options the project's defaults"),

		bind(Newline, Editing, k{"ctrl+j", "alt+enter"}, "Start a new line; Shift+Enter counts as alt+enter"),
		bind(Left, Editing, k{"left", "ctrl+b"}, "Move left, or to the previous choice"),
		bind(Right, Editing, k{"right", "ctrl+f"}, "Move right, or to the next choice"),
		bind(WordLeft, Editing, k{"alt+b", "ctrl+left", "alt+left"}, "Move a word left"),
		bind(WordRight, Editing, k{"alt+f", "ctrl+right", "alt+right"}, "Move a word right"),
		bind(LineStart, Editing, k{"home", "ctrl+a"}, "Go to the start of the line"),
		bind(LineEnd, Editing, k{"end", "ctrl+e"}, "Go to the end of the line"),
		bind(Erase, Editing, k{"backspace", "ctrl+h"}, "Erase to the left"),
		bind(EraseRight, Editing, k{"delete", "ctrl+d"}, "Erase to the right"),
		bind(EraseWord, Editing, k{"ctrl+w", "alt+backspace"}, "Erase a word"),
		bind(EraseStart, Editing, k{"ctrl+u"}, "Erase to the start of the line"),
		bind(EraseToEnd, Editing, k{"ctrl+k"}, "Erase to the end of the line"),
		bind(PutBack, Editing, k{"ctrl+y"}, "Put back what was last erased"),
		bind(UndoChange, Editing, k{"ctrl+_", "alt+z"}, "Undo the last change"),
		bind(RedoChange, Editing, k{"alt+/", "alt+Z"}, "Redo it"),
		bind(Earlier, Editing, k{"ctrl+r", "alt+p"}, "Recall an earlier text from the history"),
		bind(Later, Editing, k{"alt+n"}, "Recall a later one"),
		bind(Compose, Editing, k{"ctrl+g"}, "Write the text in the editor"),

		bind(Yes, Confirming, k{"y"}, "Go ahead; any other key cancels"),

		bind(Suspend, Anywhere, k{"ctrl+z"}, "Suspend the dashboard"),
	}
}
