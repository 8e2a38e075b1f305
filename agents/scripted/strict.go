package scripted

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"image"
	_ "image/gif" // The formats of pictures that are measured.
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
)

// Strict describes the provider that a strict server plays.
type Strict struct {
	// Window is the most tokens that a request may hold, or 0 for no limit. Four bytes of the system
	// prompt, the tools or the conversation are a token, and a picture is 1,000. With a window, a Reply
	// without Usage reports this count.
	Window int
	// Reasoning is the field in which thinking comes on OpenAI chat, and must come back:
	// "reasoning_content" (the default, as at DeepSeek), "reasoning" (Groq) or "reasoning_details" (OpenRouter).
	Reasoning string
}

// StartStrict is Start for a server that refuses what the real APIs refuse, in their words: unknown
// fields, roles out of order, empty content, bad pictures and schemas, thinking settings that the model
// does not take, and reasoning that does not come back as it went out. Its replies are signed as theirs
// are, and any strict server accepts another's signatures. A model that it does not know by name takes
// any thinking setting, and is otherwise as strict as its maker's newest.
func StartStrict(strict Strict, script func(Request) Reply) (*Server, error) {
	strict.Reasoning = cmp.Or(strict.Reasoning, reasoningContent)
	if _, ok := chatExtensions[strict.Reasoning]; !ok {
		return nil, fmt.Errorf("start the scripted model: Reasoning is %q; use %s, %s or %s",
			strict.Reasoning, reasoningContent, reasoningText, reasoningDetails)
	}
	return start(&strict, script)
}

// inspection holds one request to its API's rules. It keeps the first fault, and what the reply needs
// in order to be signed.
type inspection struct {
	Strict
	isStrict bool
	request  Request
	body     node
	fault    *fault
	// thinks says that the model reasons even if the script shows no thinking.
	thinks bool
	// binding is where Anthropic's next thinking block stands.
	binding binding
	// encrypts says that the client asked OpenAI for encrypted reasoning.
	encrypts bool
}

// fault is why a request is refused. Only OpenAI reports code and param.
type fault struct {
	status               int
	code, param, message string
}

func (in *inspection) applyRules(strict Strict, rules func(*inspection)) {
	in.Strict, in.isStrict = strict, true
	if err := json.Unmarshal(in.request.Body, &in.body.value); err != nil {
		in.fail("The request body is not valid JSON: %v", err)
		return
	}
	rules(in)
}

// pairCalls holds a conversation to the rule that even a lenient server keeps: each call has one result,
// straight after it. The two formats word the faults, given the call's id.
func (in *inspection) pairCalls(noResult, noCall string) {
	var open []string
	for _, message := range in.request.Messages {
		if message.Role == RoleTool {
			i := slices.Index(open, message.CallID)
			if i < 0 {
				in.fail(noCall, message.CallID)
				return
			}
			open = slices.Delete(open, i, i+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		for _, call := range message.Calls {
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		in.fail(noResult, open[0])
	}
}

func (in *inspection) fail(format string, args ...any) { in.failAt("", "", format, args...) }

func (in *inspection) failAt(param, code, format string, args ...any) {
	in.fault = cmp.Or(in.fault, &fault{http.StatusBadRequest, code, param, fmt.Sprintf(format, args...)})
}

// write answers with the fault, in the shape of api's errors.
func (f *fault) write(w http.ResponseWriter, api config.API) {
	orNull := func(text string) any {
		if text == "" {
			return nil
		}
		return text
	}
	var body object
	switch api {
	case config.Anthropic:
		body = object{"type": "error", "error": object{"type": "invalid_request_error", "message": f.message}, "request_id": "req_scripted"}
	case config.Gemini:
		body = object{"error": object{"code": f.status, "message": f.message, "status": "INVALID_ARGUMENT"}}
	default:
		body = object{"error": object{"message": f.message, "type": "invalid_request_error", "param": orNull(f.param), "code": orNull(f.code)}}
	}
	begin(w, Reply{Status: f.status}, "application/json")
	_, _ = w.Write(encode(body)) // A client that left needs no answer.
}

// tokens is the size of the request, as Strict.Window counts it.
func (in *inspection) tokens() int {
	const bytesPerToken, tokensPerPicture = 4, 1000
	size := len(in.request.System) + len(in.request.Text()) + len(encode(in.body.get("tools").value))
	tokens := size / bytesPerToken
	for _, message := range in.request.Messages {
		tokens += message.Images * tokensPerPicture
	}
	return tokens
}

func (in *inspection) overflows() bool { return in.Window > 0 && in.tokens() > in.Window }

// reasoningMark begins the id of a reply in which this model reasoned. When a call comes back, its id
// then tells whether reasoning must come with it.
func (in *inspection) reasoningMark() string { return seal(in.request.API, in.request.Model)[:6] }

// seal stands in for a signature or a cipher: it changes if any of values does.
func seal(values ...any) string {
	sum := sha256.Sum256(encode(values))
	return hex.EncodeToString(sum[:12])
}

// picture is what a provider finds in a picture's data. WebP is not measured, and has no size.
type picture struct {
	mediaType   string
	longestSide int
}

func decodePicture(encoded string) (found picture, ok bool) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return picture{}, false
	}
	found.mediaType = http.DetectContentType(data)
	if found.mediaType == "image/webp" {
		return found, true
	}
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	found.longestSide = max(size.Width, size.Height)
	return found, err == nil
}

// danglingRef returns a $ref in schema that points at nothing, or "".
func danglingRef(schema node) string {
	for part := range schema.all() {
		pointer, local := strings.CutPrefix(part.get("$ref").text(), "#/")
		if !local {
			continue
		}
		target := schema
		for step := range strings.SplitSeq(pointer, "/") {
			target = target.get(strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
		}
		if !target.present() {
			return "#/" + pointer
		}
	}
	return ""
}

// isName reports whether text is at most limit letters, digits, underscores and hyphens.
func isName(text string, limit int) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return text != "" && len(text) <= limit && strings.Trim(text, allowed) == ""
}

// among reports whether word is one of the words of list.
func among(word, list string) bool {
	for listed := range strings.FieldsSeq(list) {
		if word == listed {
			return true
		}
	}
	return false
}

// isFamily reports whether the model's name begins with one of the words of families.
func (in *inspection) isFamily(families string) bool {
	for family := range strings.FieldsSeq(families) {
		if strings.HasPrefix(in.request.Model, family) {
			return true
		}
	}
	return false
}
