package artifacts

import "strings"

// The first release of format 1 stored some facts only as English. This file reads those sentences
// into the fields that hold the facts now, as a log, a status or the index is decoded. Nothing else
// parses muster's own words, apart from the demo's scripted model, which has only words to go by. The
// texts here are frozen: they are what lies on users' disks, and do not follow today's messages.
const (
	oldGatePassed  = "gate passed: "
	oldCutCall     = "This call was cut before it finished."
	oldSchemaRound = "Your answer does not match its schema: "
	oldCommand     = ": muster "
	oldHasUsed     = " has used "
)

// fillFromOldText sets the fields that an event of the first release lacks.
func (e *Event) fillFromOldText() {
	switch {
	case e.State != nil:
		e.State.Error.fillFromOldText()
	case e.Receipt != nil && e.Receipt.State == ReceiptFailed && e.Receipt.Advice == Advice{}:
		e.Receipt.Advice = oldAdvice(e.Receipt.Reason)
	case e.Receipt != nil && e.Receipt.Message != nil:
		message := e.Receipt.Message
		if message.Origin == FromMuster && strings.HasPrefix(message.Text, oldSchemaRound) {
			message.SchemaRound = true
		}
	case e.Notice != nil && e.Notice.Kind == NoticeInfo && strings.HasPrefix(e.Notice.Text, oldGatePassed):
		e.Notice.GatePassed = true
	case e.ToolEnd != nil && e.ToolEnd.Cut && strings.HasPrefix(e.ToolEnd.Output, oldCutCall):
		e.ToolEnd.Explained = true
	}
}

// fillFromOldText sets the cause and the advice of an error that has neither. e may be nil.
func (e *Error) fillFromOldText() {
	if e == nil || e.Cause != "" || e.Advice != (Advice{}) {
		return
	}
	e.Advice = oldAdvice(e.Message)
	if e.Code != CodeBudget {
		return
	}
	e.Cause, _, _ = strings.Cut(e.Message, "; ")
	if e.Advice.Limit != "" {
		_, e.Advice.Used, _ = strings.Cut(e.Cause, oldHasUsed)
	}
}

// oldAdvice reads the command that ends a message, as in "its runner died; to go on: muster resume k3f9".
func oldAdvice(message string) Advice {
	at := strings.LastIndex(message, oldCommand)
	if at < 0 {
		return Advice{}
	}
	word, operands, _ := strings.Cut(message[at+len(oldCommand):], " ")
	run, rest, _ := strings.Cut(operands, " ")
	flag, hasNumber := strings.CutSuffix(rest, " N")
	limit, isLimit := strings.CutPrefix(flag, "--max-")
	switch verb := Verb(word); {
	case run == "":
		return Advice{}
	case verb == Resume && operands == "--all":
		return Advice{Verb: verb}
	case verb == Resume && hasNumber && isLimit:
		return Advice{Verb: verb, Run: run, Limit: limit}
	case (verb == Resume || verb == Steer) && rest == "TEXT":
		return Advice{Verb: verb, Run: run, NeedsText: true}
	case (verb == Resume || verb == Fork) && rest == "":
		return Advice{Verb: verb, Run: run}
	default:
		return Advice{}
	}
}
