package builtin_test

import (
	"bytes"
	"image"
	imagepng "image/png"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

func thinkingOf(thought string, reply scripted.Reply) scripted.Reply {
	reply.Thinking = thought
	return reply
}

func (r *run) noticeText() string {
	var texts []string
	for _, notice := range r.notices() {
		texts = append(texts, notice.Text)
	}
	return strings.Join(texts, "\n")
}

func (r *run) writePicture(name string, width, height int) {
	var data bytes.Buffer
	r.must(imagepng.Encode(&data, image.NewGray(image.Rect(0, 0, width, height))))
	r.write(name, data.String())
}

func picturesIn(request scripted.Request) int {
	n := 0
	for _, message := range request.Messages {
		n += message.Images
	}
	return n
}

func TestResumeOnAnotherDayKeepsTheDateThatWasSent(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder(scripted.Reply{Text: "First."}))
	r.finish()
	date := regexp.MustCompile(`"date":"[\d-]+"`)
	for i, line := range r.log {
		r.log[i] = date.ReplaceAll(line, []byte(`"date":"2020-02-02"`))
	}
	today := time.Now().Format(time.DateOnly)
	for _, steer := range []string{"and this", "and that"} {
		r.steer(steer)
		r.finish()
		request := r.lastRequest()
		contains(t, request.System, "Date: 2020-02-02")
		contains(t, request.Messages[2].Text, today)
		equal(t, "last message", request.Last().Text, steer)
		equal(t, "times that the date is told", strings.Count(request.Text(), today), 1)
	}
}

func TestThinkingFromBeforeAChangedPrefixIsDropped(t *testing.T) {
	r := newRun(t, config.Anthropic, inOrder(
		thinkingOf("early-thought", bash("true")), scripted.Reply{Text: "First."},
		thinkingOf("late-thought", bash("true"))))
	r.finish()
	contains(t, string(r.lastRequest().Body), "early-thought")

	r.write("AGENTS.md", "Use tabs.")
	r.steer("and this")
	r.finish()
	equal(t, "requests", len(r.model.Requests()), 4)
	contains(t, string(r.lastRequest().Body), "Use tabs.", "late-thought")
	lacks(t, string(r.lastRequest().Body), "early-thought")
	contains(t, r.noticeText(), "without its earlier thinking")
}

func TestStaleSignatureIsCuredOnce(t *testing.T) {
	stale := scripted.Reply{Status: 400, Text: "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation."}
	r := newRun(t, config.Anthropic, inOrder(
		thinkingOf("early-thought", bash("true")), stale, thinkingOf("late-thought", bash("true")), scripted.Reply{Text: "First."},
		scripted.Reply{Text: "Second."}, stale, stale))
	equal(t, "answer", r.finish(), "First.")
	contains(t, r.noticeText(), "earlier thinking is left out", "bound to a different conversation")

	r.finish()
	contains(t, string(r.lastRequest().Body), "late-thought")
	lacks(t, string(r.lastRequest().Body), "early-thought")

	_, err := r.turn(t.Context())
	equal(t, "failure", providerError(t, err).Failure, agents.Rejected)
	equal(t, "requests", len(r.model.Requests()), 7)
	r.finish()
	contains(t, string(r.lastRequest().Body), "late-thought") // A cure that did not help does not last.
}

func TestPictureThatIsTooTallIsScaled(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(scripted.Tool("read", args{"path": "page.png"})))
		r.writePicture("page.png", 64, 9000)
		r.finish()
		equal(t, "requests", len(r.model.Requests()), 2)
		equal(t, "pictures", picturesIn(r.lastRequest()), 1)
		contains(t, r.noticeText(), "scaled down")
	})
}

func TestPictureThatIsRefusedBecomesANote(t *testing.T) {
	for _, words := range []string{"Could not process image", "bad request"} {
		r := newRun(t, config.Anthropic, inOrder(
			scripted.Tool("read", args{"path": "good.png"}), scripted.Tool("read", args{"path": "bad.png"}), scripted.Reply{Status: 400, Text: words}))
		r.writePicture("good.png", 8, 8)
		r.writePicture("bad.png", 9, 9)
		for range 2 {
			r.finish()
			equal(t, "pictures", picturesIn(r.lastRequest()), 1)
			contains(t, r.lastRequest().Text(), "the provider refused it")
		}
		contains(t, r.noticeText(), "latest pictures are left out", words)
	}
}

func TestPicturesThatTheNextModelRefusesAreLeftOut(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder(bash("true"), scripted.Reply{Status: 404, Text: "No endpoints found that support image input"}))
	r.writePicture("a.png", 8, 8)
	r.pending[0].Images = []string{r.path("a.png")}
	r.finish()
	equal(t, "pictures", picturesIn(r.lastRequest()), 0)
}

func TestFullWindowIsJudgedByTheRequestsSize(t *testing.T) {
	for tokens, compacts := range map[int64]bool{60_000: true, 5000: false} {
		first := bash("true")
		first.Usage = &scripted.Usage{Input: tokens}
		r := newRun(t, config.OpenAIChat, summarizing(theSummary, first, scripted.Reply{Status: 400, Text: "words that nobody has seen"}))
		_, err := r.turn(t.Context())
		equal(t, "it goes on", err == nil, compacts)
		equal(t, "it is compacted", strings.Contains(r.lastRequest().Text(), "THE SUMMARY"), compacts)
	}
}

func TestCutCallIsCountedAndARefusalIsNot(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		text := strings.Repeat("word ", 400)
		r := newRun(t, api, inOrder(scripted.Reply{Status: 500}, scripted.Reply{Text: text, Cut: true}, scripted.Reply{Text: text, Hold: make(chan struct{})}))
		for range 2 {
			_, err := r.turn(t.Context())
			equal(t, "failure", providerError(t, err).Failure, agents.Transient)
		}
		before := len(r.deltas())
		r.cutWhen(func() bool { return len(r.deltas()) > before })
		equal(t, "calls paid for", len(r.usages()), 2)
		for _, usage := range r.usages() {
			if !usage.Cut || !usage.Estimate || usage.Input < 500 || usage.Output != 500 || *usage.CostUSD <= 0 {
				t.Errorf("got %+v, want an estimate of the request and of 500 tokens of reply", usage)
			}
		}
	})
}

func TestServerThatDropsMessagesIsWarnedOf(t *testing.T) {
	for counted, warned := range map[int64]bool{4095: true, 12_000: false} {
		r := newRun(t, config.OpenAIChat, inOrder(scripted.Reply{Text: "Done.", Usage: &scripted.Usage{Input: counted}}))
		r.steer(strings.Repeat("word ", 10_000))
		r.finish()
		equal(t, "warned", strings.Contains(r.noticeText(), "OLLAMA_CONTEXT_LENGTH"), warned)
	}
}

func TestLevelThatTheModelLacksBecomesTheNearest(t *testing.T) {
	r := newRun(t, config.OpenAIResponses, inOrder())
	r.spec.Settings.Providers["openai"] = config.Provider{BaseURL: r.model.BaseURL(config.OpenAIResponses)}
	r.spec.Launch.Model, r.spec.Launch.Thinking = "openai/gpt-5.6-sol", "minimal"
	r.finish()
	equal(t, "requests", len(r.model.Requests()), 1)
	contains(t, string(r.lastRequest().Body), `"effort":"low"`)
	contains(t, r.noticeText(), `no thinking level "minimal"`)
}
