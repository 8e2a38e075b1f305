package scripted

import "strings"

// openAIRules has the rules that OpenAI's two APIs share.
type openAIRules struct{ *inspection }

// openAIEfforts has the levels of reasoning that each family takes. The first match counts.
var openAIEfforts = []struct{ families, levels string }{
	{"gpt-4", ""},
	{"o3 o4", "low medium high"},
	{"gpt-5.1", "none low medium high"},
	{"gpt-5.2 gpt-5.3 gpt-5.4 gpt-5.5", "none low medium high xhigh"},
	{"gpt-6-astra gpt-6.1-sol gpt-6.2 gpt-6.3", "low medium high xhigh max"},
	{"gpt-5.6 gpt-6", "none low medium high xhigh max"},
	{"gpt-5", "minimal low medium high"},
}

func (o openAIRules) only(n node, known string) {
	if key := n.unknown(known); key != "" {
		o.failAt(n.get(key).path, "unknown_parameter", "Unknown parameter: '%s'.", n.get(key).path)
	}
}

func (o openAIRules) require(fields ...node) {
	for _, field := range fields {
		if !field.present() {
			o.failAt(field.path, "missing_required_parameter", "Missing required parameter: '%s'.", field.path)
		}
	}
}

func (o openAIRules) notEmpty(lists ...node) {
	for _, list := range lists {
		if list.isEmptyList() {
			o.failAt(list.path, "empty_array", "Invalid '%s': empty array. Expected an array with minimum length 1, but got an empty array instead.", list.path)
		}
	}
}

func (o openAIRules) oneOf(field node, values string) {
	if !among(field.text(), values) {
		o.failAt(field.path, "invalid_value", "Invalid value: '%s'. Supported values are: %s.", field.text(), quoteWords(values))
	}
}

func (o openAIRules) atMost(field node, limit int) {
	if length := len(field.text()); length > limit {
		o.failAt(field.path, "string_above_max_length",
			"Invalid '%s': string too long. Expected a string with maximum length %d, but got a string with length %d instead.", field.path, limit, length)
	}
}

func quoteWords(words string) string { return "'" + strings.Join(strings.Fields(words), "', '") + "'" }

func (o openAIRules) effort(effort node) {
	levels := "none minimal low medium high xhigh max"
	for _, row := range openAIEfforts {
		if o.isFamily(row.families) {
			levels = row.levels
			break
		}
	}
	switch {
	case !effort.present():
	case levels == "":
		o.failAt(effort.path, "unsupported_parameter", "Unsupported parameter: '%s' is not supported with this model.", effort.path)
	case !among(effort.text(), levels):
		o.failAt(effort.path, "unsupported_value", "Unsupported value: '%s' is not supported with the '%s' model. Supported values are: %s.",
			effort.text(), o.request.Model, quoteWords(levels))
	}
}

func (o openAIRules) function(function node) {
	name, schema := function.get("name"), function.get("parameters")
	invalid := func(why string) {
		o.failAt(schema.path, "invalid_function_parameters", "Invalid schema for function '%s': %s.", name.text(), why)
	}
	o.atMost(name, 64)
	switch {
	case !isName(name.text(), 64):
		o.failAt(name.path, "invalid_value", "Invalid '%s': string does not match pattern. Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'.", name.path)
	case schema.present() && schema.get("type").text() != "object":
		invalid(`schema must be a JSON Schema of 'type: "object"'`)
	case danglingRef(schema) != "":
		invalid("reference to component '" + danglingRef(schema) + "' which was not found in the schema")
	case function.get("strict").value == true && schema.get("additionalProperties").value != false:
		invalid("In context=(), 'additionalProperties' is required to be supplied and to be false")
	}
}

func (o openAIRules) picture(url node) {
	const maxBytes = 20 << 20
	_, data, _ := strings.Cut(url.text(), ";base64,")
	if _, ok := decodePicture(data); !ok || len(data) > maxBytes {
		o.failAt(url.path, "invalid_image_format", "You uploaded an unsupported image. "+
			"Please make sure your image is below 20 MB in size and is of one the following formats: ['png', 'jpeg', 'gif', 'webp'].")
	}
}
