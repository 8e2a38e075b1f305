package keys

// Action is something that a key does. Its value is its name in the setting ui.keys.
type Action string

// Scope is where a binding acts. Within a scope a key has one action.
type Scope string

// The scopes. Their values head the sections of the key reference.
const (
	Browsing   Scope = "In the fleet and in a run"
	Searching  Scope = "While a search is shown"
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

	Move Action = "move"
	Cost Action = "cost"
	Find Action = "find"

	New        Action = "new"
	Again      Action = "again"
	Answer     Action = "answer"
	Inbox      Action = "inbox"
	Option     Action = "option"
	Steer      Action = "steer"
	Retarget   Action = "retarget"
	Fork       Action = "fork"
	Park       Action = "park"
	Resume     Action = "resume"
	Stop       Action = "stop"
	Mark       Action = "mark"
	MarkAll    Action = "mark-all"
	Filter     Action = "filter"
	Group      Action = "group"
	Here       Action = "here"
	Unfold     Action = "unfold"
	UnfoldAll  Action = "unfold-all"
	NextBlock  Action = "next-block"
	PriorBlock Action = "previous-block"
	Copy       Action = "copy"
	CopyID     Action = "copy-id"
	Editor     Action = "editor"
	Pager      Action = "pager"
	Shell      Action = "shell"
	Help       Action = "help"
	Quit       Action = "quit"
	Suspend    Action = "suspend"
	NextMatch  Action = "next-match"
	PriorMatch Action = "previous-match"
	Submit     Action = "submit"
	Cancel     Action = "cancel"
	Yes        Action = "yes"
	NextField  Action = "next-field"
	PriorField Action = "previous-field"
	Above      Action = "above"
	Below      Action = "below"
	PageAbove  Action = "page-above"
	PageBelow  Action = "page-below"
	Newline    Action = "newline"
	Undo       Action = "undo"
	Left       Action = "left"
	Right      Action = "right"
	WordLeft   Action = "word-left"
	WordRight  Action = "word-right"
	LineStart  Action = "line-start"
	LineEnd    Action = "line-end"
	Erase      Action = "erase"
	EraseRight Action = "erase-right"
	EraseWord  Action = "erase-word"
	EraseStart Action = "erase-to-start"
	EraseToEnd Action = "erase-to-end"
)

// Binding is an action with its keys and its help.
type Binding struct {
	Action Action
	Scope  Scope
	Keys   []string
	Help   string
}

func defaults() []Binding {
	type k = []string
	return []Binding{
		{New, Browsing, k{"n"}, "Launch an agent, a workflow or a team"},
		{Answer, Browsing, k{"a"}, "Answer the run's request, or go to the oldest one"},
		{Option, Browsing, k{"1", "2", "3", "4", "5", "6", "7", "8", "9"}, "Pick an option of the card on screen"},
		{Inbox, Browsing, k{"i"}, "Walk through every open request, oldest first"},
		{Steer, Browsing, k{"s"}, "Steer the run, or resume it with a message"},
		{Park, Browsing, k{"p"}, "Park the run"},
		{Resume, Browsing, k{"r"}, "Resume the run, with a higher limit if it parked at one"},
		{Retarget, Browsing, k{"t"}, "Retarget the run: give it a new objective"},
		{Fork, Browsing, k{"f"}, "Fork a new run from the conversation"},
		{Stop, Browsing, k{"x"}, "Stop the run for good, after a confirmation"},
		{Again, Browsing, k{"R"}, "Run again, with the task open for editing"},
		{Move, Browsing, k{"m"}, "Move the run to another model"},
		{Diff, Browsing, k{"d"}, "Show the run's changes"},
		{Comment, Browsing, k{"c"}, "Comment on the line of the diff, or edit its comment"},
		{SendComments, Browsing, k{"C"}, "Send all the comments to the run, as one message"},
		{Apply, Browsing, k{"A"}, "Apply the run's work to the checkout"},
		{Resolve, Browsing, k{"M"}, "Send a conflict back to the agent, to merge"},
		{Discard, Browsing, k{"D"}, "Discard the run's work, after a confirmation"},
		{TakeBack, Browsing, k{"U"}, "Undo the run's apply or discard"},
		{Cost, Browsing, k{"$"}, "Show the cost by day, project, agent and model"},
		{Find, Browsing, k{"F", "ctrl+f"}, "Search all transcripts, and go to a match"},
		{Mark, Browsing, k{"space"}, "Mark the run, to steer, park, resume or stop many"},
		{MarkAll, Browsing, k{"*"}, "Mark every run in the group, or clear the marks"},
		{Filter, Browsing, k{"/"}, "Filter the fleet, or search the open transcript"},
		{Group, Browsing, k{"b"}, "Group by attention, project or workflow"},
		{Here, Browsing, k{"."}, "Show only this project, or all again"},
		{Unfold, Browsing, k{"z"}, "Unfold or fold a workflow's children"},
		{UnfoldAll, Browsing, k{"o"}, "Unfold or fold all tool calls and thinking"},
		{PriorBlock, Browsing, k{"["}, "Select the previous block, or file of the diff"},
		{NextBlock, Browsing, k{"]"}, "Select the next block, or file of the diff"},
		{Copy, Browsing, k{"y"}, "Copy the selected block, or the latest answer"},
		{CopyID, Browsing, k{"Y"}, "Copy the run's id"},
		{Editor, Browsing, k{"e"}, "Open the transcript in the editor"},
		{Pager, Browsing, k{"v"}, "Open the transcript in the pager"},
		{Shell, Browsing, k{"!"}, "Start a shell in the run's folder or worktree"},
		{Open, Browsing, k{"enter", "l", "right"}, "Open the run, or unfold the selected block"},
		{Back, Browsing, k{"esc", "h", "left"}, "Go back, or clear the search, marks or filter"},
		{NextTab, Browsing, k{"tab"}, "Show the next tab"},
		{PreviousTab, Browsing, k{"shift+tab"}, "Show the previous tab"},
		{Down, Browsing, k{"j", "down"}, "Move down"},
		{Up, Browsing, k{"k", "up"}, "Move up"},
		{PageDown, Browsing, k{"pgdown", "ctrl+d"}, "Move a page down"},
		{PageUp, Browsing, k{"pgup", "ctrl+u"}, "Move a page up"},
		{Top, Browsing, k{"g", "home"}, "Go to the top"},
		{Bottom, Browsing, k{"G", "end"}, "Go to the bottom, and follow the transcript"},
		{ScrollDown, Browsing, k{"J"}, "Scroll the run down without opening it"},
		{ScrollUp, Browsing, k{"K"}, "Scroll the run up without opening it"},
		{Help, Browsing, k{"?"}, "List the keys, and run one"},
		{Quit, Browsing, k{"q", "ctrl+c"}, "Quit; the runs go on"},

		{NextMatch, Searching, k{"n"}, "Go to the next match, further up"},
		{PriorMatch, Searching, k{"N"}, "Go to the previous match, further down"},

		{Submit, Dialog, k{"enter"}, "Send, or choose"},
		{Cancel, Dialog, k{"esc", "ctrl+c"}, "Close, and keep the text as a draft"},
		{NextField, Dialog, k{"tab"}, "Go to the next field, steer mode or request"},
		{PriorField, Dialog, k{"shift+tab"}, "Go to the previous one"},
		{Above, Dialog, k{"up", "ctrl+p"}, "Move up"},
		{Below, Dialog, k{"down", "ctrl+n"}, "Move down"},
		{PageAbove, Dialog, k{"pgup"}, "Scroll up"},
		{PageBelow, Dialog, k{"pgdown"}, "Scroll down"},

		{Newline, Editing, k{"ctrl+j", "alt+enter"}, "Start a new line"},
		{Left, Editing, k{"left", "ctrl+b"}, "Move left, or to the previous choice"},
		{Right, Editing, k{"right", "ctrl+f"}, "Move right, or to the next choice"},
		{WordLeft, Editing, k{"alt+b", "ctrl+left", "alt+left"}, "Move a word left"},
		{WordRight, Editing, k{"alt+f", "ctrl+right", "alt+right"}, "Move a word right"},
		{LineStart, Editing, k{"home", "ctrl+a"}, "Go to the start of the line"},
		{LineEnd, Editing, k{"end", "ctrl+e"}, "Go to the end of the line"},
		{Erase, Editing, k{"backspace", "ctrl+h"}, "Erase to the left"},
		{EraseRight, Editing, k{"delete", "ctrl+d"}, "Erase to the right"},
		{EraseWord, Editing, k{"ctrl+w", "alt+backspace"}, "Erase a word"},
		{EraseStart, Editing, k{"ctrl+u"}, "Erase to the start of the line"},
		{EraseToEnd, Editing, k{"ctrl+k"}, "Erase to the end of the line"},
		{Undo, Editing, k{"ctrl+y"}, "Put back what was last erased"},

		{Yes, Confirming, k{"y"}, "Go ahead; any other key cancels"},

		{Suspend, Anywhere, k{"ctrl+z"}, "Suspend the dashboard"},
	}
}
