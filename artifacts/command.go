package artifacts

// Verb is something that a supervisor does to a run.
type Verb string

// The verbs. All but Fork and Attach travel as commands; a fork only reads its source.
const (
	Steer    Verb = "steer"
	Park     Verb = "park"
	Resume   Verb = "resume"
	Retarget Verb = "retarget"
	Fork     Verb = "fork"
	Stop     Verb = "stop"
	Reply    Verb = "reply"
	// Move puts a run on another model.
	Move Verb = "move"
	// Attach opens a run's conversation in its CLI's own screen.
	Attach Verb = "attach"
)

// Mode says when a message reaches the model.
type Mode string

// The modes of a steer.
const (
	ModeSteer    Mode = "steer"     // before the next model call
	ModeFollowUp Mode = "follow-up" // when the agent would finish
	ModeNow      Mode = "now"       // at once, cutting the current reply or tool
)

// Command is a verb on its way to a run's owner.
type Command struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Verb   Verb   `json:"verb"`
	Text   string `json:"text,omitempty"`
	Mode   Mode   `json:"mode,omitempty"`
	// Attached goes with the text of a steer or a resume. It may be nil.
	Attached *Attached `json:"attached,omitempty"`
	// Request is the id of the request that a reply answers.
	Request string `json:"request,omitempty"`
	// Model and Budget are what a resume or a move changes.
	Model  *ModelChange `json:"model,omitempty"`
	Budget *Budget      `json:"budget,omitempty"`
	// IfDue makes a resume act only on a run whose time to resume by itself has come.
	IfDue bool `json:"if_due,omitempty"`
	// IfDrained makes one act only on a run that was parked because its host is being drained.
	IfDrained bool `json:"if_drained,omitempty"`
	// Why is the reason for a park that no person asked for.
	Why *Error `json:"why,omitempty"`
	// On is where a run of a grid is to be resumed.
	On string `json:"on,omitempty"`
	// Refused is why the host of a run in a grid could not take the command. The owner only records that.
	Refused string `json:"refused,omitempty"`
}

// Attached is what a command's text carries.
type Attached struct {
	// Images are absolute paths of pictures.
	Images []string `json:"images,omitempty"`
}

// ReceiptState is what became of a command.
type ReceiptState string

// The states of a receipt. Only a command that carries a message is ever queued.
const (
	ReceiptQueued    ReceiptState = "queued"
	ReceiptDelivered ReceiptState = "delivered"
	ReceiptFailed    ReceiptState = "failed"
)

// Receipt tells what became of a command. A message joins the conversation at the place of its
// delivered receipt, and nowhere else.
type Receipt struct {
	// ID is the command's, or TaskID.
	ID      string       `json:"id"`
	Verb    Verb         `json:"verb,omitempty"`
	State   ReceiptState `json:"state"`
	Reason  string       `json:"reason,omitempty"`
	Message *Message     `json:"message,omitempty"`
	// Advice is the command that Reason ends with, if any.
	Advice Advice `json:"advice,omitzero"`
}

// TaskID is the id of the message that carries a run's first task.
const TaskID = "task"

// Origin says where a message came from.
type Origin string

// The origins of a message.
const (
	FromTask     Origin = "task"     // the task of the launch
	FromSteer    Origin = "steer"    // a steer, or the text of a resume
	FromRetarget Origin = "retarget" // a new objective
	FromMuster   Origin = "muster"   // the runtime's own word to the agent
	FromPerson   Origin = "person"   // what a person typed in the CLI's own screen
)

// Message is text for the model, in the user's voice.
type Message struct {
	ID     string   `json:"id"`
	Origin Origin   `json:"origin"`
	Mode   Mode     `json:"mode,omitempty"`
	Text   string   `json:"text"`
	Images []string `json:"images,omitempty"`
	// SchemaRound marks the message that sends back an answer which fails its schema.
	SchemaRound bool `json:"schema_round,omitempty"`
}

// Prompt is the message's text as the model is sent it.
func (m Message) Prompt() string {
	if m.Origin == FromRetarget {
		return "Your objective has changed. Drop the earlier task, and do this instead:\n\n" + m.Text
	}
	return m.Text
}
