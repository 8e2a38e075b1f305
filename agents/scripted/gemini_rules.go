package scripted

import (
	"encoding/base64"
	"slices"
	"strings"
)

// standIns are the signatures that Google documents for a call that Gemini did not make.
const standIns = "skip_thought_signature_validator context_engineering_is_the_way_to_go"

// geminiRules inspects a request to generateContent. It knows fields by their camelCase names only.
type geminiRules struct{ *inspection }

func checkGemini(in *inspection) {
	g, body := geminiRules{in}, in.body
	g.only(body, "model contents systemInstruction tools toolConfig generationConfig safetySettings cachedContent")
	g.only(body.get("generationConfig"), `maxOutputTokens thinkingConfig temperature topK topP seed stopSequences candidateCount
		frequencyPenalty presencePenalty mediaResolution responseMimeType responseModalities responseSchema responseJsonSchema`)
	g.thinkingSettings(body.get("generationConfig").get("thinkingConfig"))
	for _, group := range body.get("tools").items() {
		g.only(group, "functionDeclarations")
		for _, function := range group.get("functionDeclarations").items() {
			g.function(function)
		}
	}
	for _, part := range body.get("systemInstruction").get("parts").items() {
		g.part(part)
	}
	contents := body.get("contents").items()
	g.turns(contents)
	const unpaired = "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn: %s"
	in.pairCalls(unpaired, unpaired)
	g.currentTurnIsSigned(contents)
	if in.overflows() {
		g.fail("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", in.tokens(), in.Window)
	}
}

func (g geminiRules) only(n node, known string) {
	if key := n.unknown(known); key != "" {
		g.fail("Invalid JSON payload received. Unknown name %q at '%s': Cannot find field.", key, n.path)
	}
}

func (g geminiRules) thinkingSettings(settings node) {
	g.only(settings, "includeThoughts thinkingBudget thinkingLevel")
	budget, level := settings.get("thinkingBudget"), strings.ToUpper(settings.get("thinkingLevel").text())
	isPro := strings.Contains(g.request.Model, "-pro")
	switch {
	case budget.present() && level != "":
		g.fail("You can only set only one of thinking budget and thinking level.")
	case budget.present() && budget.number() == 0 && isPro:
		g.fail("Budget 0 is invalid. This model only works in thinking mode.")
	case level == "":
	case g.isFamily("gemini-2"):
		g.fail("Thinking level is not supported for this model.")
	case !among(level, "MINIMAL LOW MEDIUM HIGH XHIGH"),
		level == "XHIGH" && g.isFamily("gemini-3"),
		level == "MINIMAL" && (isPro || g.isFamily("gemini-3.7 gemini-3.8 gemini-4")):
		g.fail("Thinking level %s is not supported for this model. Please retry with other thinking level.", level)
	}
}

func (g geminiRules) function(function node) {
	g.only(function, "name description parameters parametersJsonSchema response responseJsonSchema behavior")
	name := strings.NewReplacer(".", "_", ":", "_").Replace(function.get("name").text())
	whole := function.get("parametersJsonSchema")
	switch {
	case !isName(name, 128) || strings.ContainsAny(name[:1], "0123456789-"):
		g.fail("* GenerateContentRequest.%s.name: Invalid function name. Must start with a letter or an underscore.", function.path)
	case whole.present() && function.get("parameters").present():
		g.fail("* GenerateContentRequest.%s: parameters_json_schema must not be set when parameters is set.", function.path)
	case danglingRef(whole) != "":
		g.fail("* GenerateContentRequest.%s: reference to undefined schema %s", whole.path, danglingRef(whole))
	}
	g.openAPISchema(function.get("parameters"))
}

// openAPISchema holds a schema to the subset that the field "parameters" takes.
func (g geminiRules) openAPISchema(schema node) {
	if !schema.present() {
		return
	}
	g.only(schema, `type format title description nullable enum default example pattern minimum maximum minLength maxLength
		items minItems maxItems properties required propertyOrdering minProperties maxProperties anyOf`)
	if len(schema.get("type").items()) > 0 {
		g.fail(`Invalid JSON payload received. Unknown name "type" at '%s': Proto field is not repeating, cannot start list.`, schema.path)
	}
	g.openAPISchema(schema.get("items"))
	for _, choice := range schema.get("anyOf").items() {
		g.openAPISchema(choice)
	}
	for _, name := range schema.get("properties").keys() {
		g.openAPISchema(schema.get("properties").get(name))
	}
}

// partsWith returns the parts of a turn that have field.
func partsWith(turn node, field string) []node {
	return slices.DeleteFunc(turn.get("parts").items(), func(part node) bool { return !part.get(field).present() })
}

func (g geminiRules) turns(contents []node) {
	if len(contents) == 0 {
		g.fail("* GenerateContentRequest.contents: contents is not specified")
	}
	var previous node
	for i, turn := range contents {
		g.only(turn, "role parts")
		role := turn.get("role").text()
		results, asked := len(partsWith(turn, "functionResponse")), len(partsWith(previous, "functionCall"))
		switch {
		case role != "" && !among(role, "user model"):
			g.fail("Please use a valid role: user, model.")
		case len(turn.get("parts").items()) == 0:
			g.fail("* GenerateContentRequest.%s.parts: contents.parts must not be empty.", turn.path)
		case len(partsWith(turn, "functionCall")) > 0 && (i == 0 || previous.get("role").text() == "model"):
			g.fail("Please ensure that function call turn comes immediately after a user turn or after a function response turn.")
		case results > 0 && asked == 0:
			g.fail("Please ensure that function response turn comes immediately after a function call turn.")
		case results != asked:
			g.fail("Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
		case i == len(contents)-1 && role == "model":
			g.fail("Requests ending with a model turn are not supported.")
		}
		for _, part := range turn.get("parts").items() {
			g.part(part)
		}
		previous = turn
	}
}

func (g geminiRules) part(part node) {
	call, result, inline := part.get("functionCall"), part.get("functionResponse"), part.get("inlineData")
	signature := part.get("thoughtSignature").text()
	g.only(part, "text thought thoughtSignature inlineData functionCall functionResponse mediaResolution")
	g.only(call, "id name args")
	g.only(result, "id name response parts")
	g.only(inline, "mimeType data")
	_, isPicture := decodePicture(inline.get("data").text())
	// A reply can end in a signed empty text, which may come back.
	hasText := part.get("text").text() != "" || part.get("text").present() && signature != ""
	switch {
	case !hasText && !call.present() && !result.present() && !inline.present():
		g.fail("* GenerateContentRequest.%s.data: required oneof field 'data' must have one initialized field", part.path)
	case result.present() && result.get("name").text() == "":
		g.fail("* GenerateContentRequest.%s.name: Name cannot be empty.", result.path)
	case result.present() && result.get("response").fields() == nil, call.get("args").present() && call.get("args").fields() == nil:
		g.fail("Invalid value at '%s' (type.googleapis.com/google.protobuf.Struct)", part.path)
	case inline.present() && !isPicture:
		g.fail("Unable to process input image. Please retry or report in https://developers.generativeai.google/guide/troubleshooting")
	case signature != "" && signature != g.thoughtSignature(call.get("name").text()) && !isStandIn(signature):
		g.fail("Corrupted thought signature.")
	}
	for _, inner := range result.get("parts").items() {
		g.part(inner)
	}
}

// thoughtSignature signs this model's call of a tool, or its text if tool is "".
func (in *inspection) thoughtSignature(tool string) string {
	return base64.StdEncoding.EncodeToString([]byte(signature + seal(in.request.Model, tool)))
}

// isStandIn takes a stand-in as it is written, or in base64, as Google's SDKs send it.
func isStandIn(signature string) bool {
	decoded, err := base64.StdEncoding.DecodeString(signature)
	return among(signature, standIns) || err == nil && among(string(decoded), standIns)
}

// currentTurnIsSigned demands a signature on the first call of each step since the user last spoke.
func (g geminiRules) currentTurnIsSigned(contents []node) {
	if g.isFamily("gemini-2") {
		return
	}
	for i, turn := range slices.Backward(contents) {
		if turn.get("role").text() != "model" && len(partsWith(turn, "functionResponse")) == 0 {
			return
		}
		if calls := partsWith(turn, "functionCall"); len(calls) > 0 && calls[0].get("thoughtSignature").text() == "" {
			g.fail("Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly. "+
				"Additional data, function call `default_api:%s` , position %d.", calls[0].get("functionCall").get("name").text(), i+1)
		}
	}
}
