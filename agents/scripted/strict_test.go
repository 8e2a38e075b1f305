package scripted_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
)

// conversation is a client of a strict server whose model always thinks, speaks and calls ls.
type conversation struct {
	t   *testing.T
	url string
}

func converse(t *testing.T, strict scripted.Strict, route string) conversation {
	strict.Window = 10_000
	server, err := scripted.StartStrict(strict, func(scripted.Request) scripted.Reply {
		return scripted.Reply{Thinking: "hm", Text: "looking", Calls: []scripted.Call{{Name: "ls"}}}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return conversation{t, server.URL() + route}
}

// accepts sends body, and returns a function that finds the last value of a field in the reply.
func (c conversation) accepts(body string) (field func(name string) string) {
	c.t.Helper()
	status, reply, err := post(c.t.Context(), c.url, body)
	if err != nil || status != 200 {
		c.t.Fatalf("got %d %s, %v for\n%s", status, reply, err, body)
	}
	return func(name string) string {
		found := regexp.MustCompile(`"`+name+`":"([^"]+)"`).FindAllStringSubmatch(reply, -1)
		if found == nil {
			return ""
		}
		return found[len(found)-1][1]
	}
}

// flaw turns a good request into one that is refused with the words in says.
type flaw struct{ old, new, says string }

func (c conversation) refuses(good, shape string, flaws []flaw) {
	c.t.Helper()
	c.accepts(good)
	for _, flaw := range flaws {
		status, reply, err := post(c.t.Context(), c.url, strings.Replace(good, flaw.old, flaw.new, 1))
		said := fmt.Sprint(status, " ", reply)
		if err != nil || status/100 != 4 || !strings.Contains(said, flaw.says) || !strings.Contains(said, shape) {
			c.t.Errorf("with %.80s for %.80s: got %.300s, %v; want %s", flaw.new, flaw.old, said, err, flaw.says)
		}
	}
}

func pngOf(t *testing.T, width, height int) string {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(data.Bytes())
}

const schema = `{"type":"object","properties":{"at":{"$ref":"#/$defs/place"}},"$defs":{"place":{"type":["string","null"]}}}`

var tooLong = strings.Repeat("word", 11_000)

func TestStrictAnthropic(t *testing.T) {
	c := converse(t, scripted.Strict{}, "/v1/messages")
	const mark = `,"cache_control":{"type":"ephemeral"}`
	small := pngOf(t, 2, 2)
	body := `{"model":"claude-opus-5-5","max_tokens":2000,"thinking":{"type":"adaptive"},"system":"Monday",
		"tools":[{"name":"ls","input_schema":` + schema + `}],"messages":[{"role":"user","content":"go"}`
	var thoughts []string
	for step := range 3 {
		thought := `{"type":"thinking","thinking":"hm","signature":"` + c.accepts(body+"]}")("signature") + `"},`
		thoughts = append(thoughts, thought)
		body += fmt.Sprintf(`,{"role":"assistant","content":[%s{"type":"tool_use","id":"c%d","name":"ls","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c%[2]d","content":"out"}]}`, thought, step)
	}
	picture := `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + small + `"}}`
	body += `,{"role":"user","content":[{"type":"text","text":"more"},` + picture + `]}]}`

	const bound = "bound to a different conversation"
	c.refuses(body, `"type":"invalid_request_error"},"request_id"`, []flaw{
		{"Monday", "Tuesday", bound},
		{`"name":"ls"`, `"name":"dir"`, bound},
		{`"out"`, `"cut"`, bound},
		{thoughts[1], "", bound},
		{`"hm"`, `"ah"`, "messages.1.content.0: Invalid `signature` in `thinking` block\""},
		{thoughts[0], `{"type":"thinking","thinking":"hm"},`, "signature: Field required"},
		{`"system"`, `"seed":1,"system"`, "seed: Extra inputs"},
		{`"role":"user"`, `"role":"assistant"`, "first message"},
		{`"more"`, `""`, "must be non-empty"},
		{`"tool_use_id":"c2"`, `"tool_use_id":"c9"`, "unexpected `tool_use_id`"},
		{`{"type":"tool_result"`, `{"type":"text","text":"first"},{"type":"tool_result"`, "without `tool_result`"},
		{`"id":"c0"`, `"id":"functions.ls:0"`, "should match pattern"},
		{`"$defs":`, `"defs":`, "#/$defs/place"},
		{small, pngOf(t, 2, 8001), "8000 pixels"},
		{picture, strings.Repeat(picture+",", 20) + strings.Replace(picture, small, pngOf(t, 2001, 2), 1), "many-image"},
		{"image/png", "image/jpeg", "does not match"},
		{picture, strings.Repeat(`{"type":"text","text":"x"`+mark+`},`, 5) + picture, "Found 5"},
		{`"adaptive"`, `"disabled"`, "not supported for this model"},
		{"claude-opus-5-5", "claude-haiku-4-5", "adaptive thinking is not supported"},
		{`-opus-5-5","max_tokens":2000,"thinking":{"type":"adaptive"`, `","max_tokens":2000,"thinking":{"type":"enabled","budget_tokens":2000`, "greater than"},
		{"more", tooLong, "prompt is too long"},
	})
	c.accepts(strings.Replace(body, thoughts[0], "", 1))
	c.accepts(strings.Replace(body, `"content":"go"`, `"content":[{"type":"text","text":"go"`+mark+`}]`, 1))
	c.accepts(strings.NewReplacer("Monday", "Tuesday", thoughts[0], "", thoughts[1], "", thoughts[2], "").Replace(body))
	c.accepts(strings.NewReplacer("Monday", "Tuesday", "opus", "sonnet").Replace(body))
}

func TestStrictResponses(t *testing.T) {
	c := converse(t, scripted.Strict{}, "/v1/responses")
	const include = `"include":["reasoning.encrypted_content"],`
	body := `{"model":"gpt-5.6-sol","store":false,` + include + `"reasoning":{"effort":"low"},
		"tools":[{"type":"function","name":"ls","parameters":` + schema + `}],"input":[{"role":"user","content":"go"}`
	if got := c.accepts(strings.Replace(body, include, "", 1) + "]}")("encrypted_content"); got != "" {
		t.Errorf("got encrypted content %q without asking", got)
	}
	reply := c.accepts(body + "]}")
	if got := reply("phase"); got != "commentary" {
		t.Errorf("the text before a call has the phase %q", got)
	}
	callID, encrypted := reply("call_id"), `,"encrypted_content":"`+reply("encrypted_content")+`"`
	reasoning := `,{"type":"reasoning","id":"rs_` + strings.Split(callID, "_")[1] + `","summary":[]` + encrypted + `}`
	call := `,{"type":"function_call","id":"fc_` + callID + `","call_id":"` + callID + `","name":"ls","arguments":"{}"}`
	result := `,{"type":"function_call_output","call_id":"` + callID + `","output":"done"}`
	c.refuses(body+reasoning+call+result+"]}", `"type":"invalid_request_error"}}`, []flaw{
		{encrypted, "", `404 {"error":{"code":null,"message":"Item with id`},
		{encrypted, `,"encrypted_content":"x"`, "invalid_encrypted_content"},
		{reasoning, "", "without its required 'reasoning' item"},
		{call + result, "", "without its required following item"},
		{result, "", "No tool output found"},
		{result, result + result, "No tool call found"},
		{`"summary":[]`, `"summary":[],"signature":""`, "Unknown parameter: 'input[1].signature'"},
		{`"low"`, `"minimal"`, "unsupported_value"},
		{`"$defs":`, `"defs":`, "invalid_function_parameters"},
		{`"go"`, `[{"type":"output_text","text":"go"}]`, "Invalid value: 'output_text'"},
		{`"go"`, `[{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]`, "unsupported image"},
		{"done", tooLong, "context_length_exceeded"},
	})
}

func TestStrictChat(t *testing.T) {
	for field, other := range map[string]string{"reasoning_content": "reasoning", "reasoning": "reasoning_content", "reasoning_details": "reasoning_content"} {
		c := converse(t, scripted.Strict{Reasoning: field}, "/v1/chat/completions")
		body := `{"model":"big","messages":[{"role":"user","content":"go"}`
		reply := c.accepts(body + "]}")
		thought := `"` + field + `":"` + reply(field) + `",`
		if field == "reasoning_details" {
			thought = `"reasoning_details":[{"type":"reasoning.encrypted","data":"` + reply("data") + `"}],`
		}
		callID := "call_" + reply("id") + "_0"
		result := `,{"role":"tool","tool_call_id":"` + callID + `","content":"done"}`
		body += `,{"role":"assistant",` + thought + `"tool_calls":[{"id":"` + callID + `","type":"function","function":{"name":"ls","arguments":"{}"}}]}` + result + "]}"
		c.refuses(body, `"type":"invalid_request_error"}}`, []flaw{
			{thought, "", field},
			{thought, `"` + other + `":"hm",`, "property '" + other + "' is unsupported"},
			{result, "", "must be followed by tool messages"},
			{result, result + `,{"role":"assistant","content":""}`, "content or tool_calls must be set"},
			{`"done"`, `[{"type":"image_url","image_url":{"url":""}}]`, "only allowed for messages with role 'user'"},
			{`"big"`, `"big","tools":[]`, "empty_array"},
			{`"big"`, `"big","top_k":1`, "unknown_parameter"},
			{`"big"`, `"gpt-5.5","max_tokens":9`, "max_completion_tokens"},
			{"done", tooLong, "context_length_exceeded"},
		})
		foreign := strings.NewReplacer(thought, "", callID, "toolu_1").Replace(body)
		c.accepts(foreign)
		if field == "reasoning_content" {
			c.refuses(foreign, "", []flaw{{"big", "deepseek-v4", "Missing `reasoning_content`"}})
		}
	}
}

func TestStrictGemini(t *testing.T) {
	c := converse(t, scripted.Strict{}, "/v1beta/models/gemini-3.1-pro:streamGenerateContent")
	const user = `{"role":"user","parts":[{"text":"go"}]}`
	body := `{"generationConfig":{"thinkingConfig":{"thinkingLevel":"LOW"}},
		"tools":[{"functionDeclarations":[{"name":"ls","parametersJsonSchema":` + schema + `}]}],"contents":[` + user
	signature := c.accepts(body + "]}")("thoughtSignature")
	const result = `{"functionResponse":{"name":"ls","response":{"output":"done"}}}`
	body += `,{"role":"model","parts":[{"functionCall":{"name":"ls"},"thoughtSignature":"` + signature + `"},{"functionCall":{"name":"ls"}}]},
		{"role":"user","parts":[` + result + "," + result + `]}]}`
	c.refuses(body, `"status":"INVALID_ARGUMENT"`, []flaw{
		{signature, "", "missing a thought_signature"},
		{signature, "AAAA", "Corrupted thought signature"},
		{result + ",", result + `]},{"role":"user","parts":[`, "number of function response parts"},
		{user + ",", "", "immediately after a user turn"},
		{`"model"`, `"assistant"`, "valid role"},
		{`"go"`, `""`, "one initialized field"},
		{`{"text":"go"}`, `{"inlineData":{"mimeType":"image/png","data":"AAAA"}}`, "Unable to process input image"},
		{"parametersJsonSchema", "parameters", `Unknown name \"$defs\"`},
		{`"$defs":`, `"defs":`, "undefined schema"},
		{`"LOW"`, `"MINIMAL"`, "not supported for this model"},
		{`"LOW"`, `"LOW","thinkingBudget":9`, "only one of"},
		{"done", tooLong, "exceeds the maximum number of tokens"},
	})
	c.accepts(strings.Replace(body, signature, "skip_thought_signature_validator", 1))
	c.accepts(strings.TrimSuffix(strings.Replace(body, signature, "", 1), "]}") + "," + user + "]}")
}
