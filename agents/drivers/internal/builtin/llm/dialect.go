package llm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
)

// trait is one way in which a provider or a model differs from the others on its API.
type trait uint32

const (
	// summaries asks for the thinking to be shown, without which a model can be silent for minutes.
	summaries trait = 1 << iota
	// thinksUnasked thinks when no level is given, so that asking for summaries turns nothing on.
	thinksUnasked
	// thinksInSilence sends nothing until it has thought.
	thinksInSilence
	// bindsThinking refuses earlier thinking once anything before it has changed.
	bindsThinking
	// signsCalls refuses a reply whose first call has no signature.
	signsCalls
	// encryptedReasoning asks for the reasoning in a form that can go back.
	encryptedReasoning
	// takesReasoning takes a reply's thinking back, in the field that it came in.
	takesReasoning
	// saysReasoning calls that field reasoning. It serves for thinking that was stored without the field's name.
	saysReasoning
	// needsReasoning wants reasoning_content on every reply, if only an empty one.
	needsReasoning

	// levelInTokens takes a level as a number of tokens.
	levelInTokens
	// levelNested takes it as reasoning.effort.
	levelNested
	// levelSwitch takes thinking.type, to turn thinking on and off.
	levelSwitch
	// levelEffort takes reasoning_effort.
	levelEffort

	// eagerInput asks for a call's arguments as they are written. Otherwise they come whole, after a silence.
	eagerInput
	// buffersCalls cannot be asked for that, and sends no keep-alives meanwhile.
	buffersCalls
	// cacheMarks caches only up to the marks in a request.
	cacheMarks
	// cacheKey takes a name for the conversation, to route it to its cache.
	cacheKey
	// usageOption counts tokens only when asked to.
	usageOption
	// oldOutputLimit calls the reply's limit max_tokens, not max_completion_tokens.
	oldOutputLimit
	// plainSchemas refuses a tool's schema with anyOf, oneOf or allOf at its top.
	plainSchemas
	// optionalCallIDs has calls with no id, which go back with none.
	optionalCallIDs
	// statesCost gives the true charge in dollars, as usage.cost.
	statesCost
	// mayTruncate drops the oldest messages in silence when they do not fit, as Ollama does.
	mayTruncate
)

// row adds traits to the models that it fits, and takes others away.
type row struct {
	// api, if set, must be the model's. So must one of providers and one of ids, where there are any.
	api config.API
	// providers has names of providers and ends of host names.
	providers []string
	// ids has parts of a model's id.
	ids []string

	has, lacks trait
	// levels maps a thinking level that the model lacks to the nearest. It serves where the catalogue does not know the model.
	levels map[string]string
}

// rows is all that differs between providers. A later row wins over an earlier one.
var rows = []row{
	{api: config.Anthropic, has: summaries | bindsThinking | eagerInput | cacheMarks | levelInTokens},
	{api: config.Anthropic, ids: []string{"claude"}, has: thinksUnasked, lacks: levelInTokens, levels: map[string]string{"minimal": "low"}},
	{api: config.Anthropic, ids: claude4, lacks: thinksUnasked | bindsThinking},
	{api: config.Anthropic, ids: []string{"-4-6"}, levels: map[string]string{"xhigh": "high"}},
	{
		api: config.Anthropic, ids: []string{"claude-3", "-4-0", "-4-1", "-4-5", "-4-2025", "-4@2025"},
		has: levelInTokens, levels: map[string]string{"minimal": "minimal"},
	},
	// Other makers' models on Anthropic's API need all their thinking back.
	{api: config.Anthropic, ids: []string{"deepseek", "kimi", "glm", "minimax", "qwen"}, lacks: bindsThinking},

	{api: config.OpenAIResponses, has: summaries | encryptedReasoning | cacheKey},

	{api: config.Gemini, has: summaries | signsCalls | optionalCallIDs | buffersCalls, levels: map[string]string{"off": "low", "xhigh": "high", "max": "high"}},
	{api: config.Gemini, ids: []string{"gemini-2"}, has: levelInTokens, levels: map[string]string{"off": "off"}},
	{api: config.Gemini, ids: []string{"gemini-2.5-pro"}, levels: map[string]string{"off": "minimal"}},

	{api: config.OpenAIChat, has: takesReasoning | levelEffort | usageOption | oldOutputLimit | mayTruncate},
	{api: config.OpenAIChat, providers: []string{"openai", "api.openai.com", "openai.azure.com"}, has: thinksInSilence | cacheKey, lacks: oldOutputLimit | mayTruncate},
	{api: config.OpenAIChat, providers: []string{"generativelanguage.googleapis.com"}, has: signsCalls | buffersCalls},
	{api: config.OpenAIChat, providers: []string{"ollama", "ollama.com"}, has: buffersCalls},
	{api: config.OpenAIChat, providers: []string{"groq", "groq.com", "cerebras", "cerebras.ai", "ollama", "ollama.com"}, has: saysReasoning},
	{api: config.OpenAIChat, ids: []string{"deepseek-v4", "deepseek-flash", "deepseek-reasoner", "kimi-k3"}, has: needsReasoning},
	{api: config.OpenAIChat, providers: []string{"deepseek", "deepseek.com"}, has: needsReasoning | levelSwitch},
	{api: config.OpenAIChat, providers: moonshot, has: needsReasoning},
	{api: config.OpenAIChat, providers: moonshot, ids: []string{"kimi-k2"}, has: levelSwitch, lacks: levelEffort},
	{api: config.OpenAIChat, providers: zai, has: levelSwitch | eagerInput},
	{api: config.OpenAIChat, providers: zai, ids: []string{"glm-4", "glm-5-", "glm-5.1"}, lacks: levelEffort},
	{api: config.OpenAIChat, providers: gateways, has: levelNested | saysReasoning, lacks: levelEffort | mayTruncate},
	{api: config.OpenAIChat, ids: []string{"anthropic/"}, has: cacheMarks | bindsThinking},
	{api: config.OpenAIChat, ids: claude4, lacks: bindsThinking},
	{providers: gateways, has: statesCost},
}

// What several rows name.
var (
	claude4  = []string{"claude-3", "opus-4", "sonnet-4", "haiku-4"}
	moonshot = []string{"moonshot", "moonshot.ai", "moonshot.cn"}
	zai      = []string{"zai", "z.ai", "bigmodel.cn"}
	gateways = []string{"openrouter", "openrouter.ai", "vercel", "ai-gateway.vercel.sh"}
)

// dialect is how one model's API is spoken.
type dialect struct {
	traits trait
	levels map[string]string
}

func dialectOf(model config.Model, host string) dialect {
	d := dialect{levels: map[string]string{}}
	for _, row := range rows {
		if row.fits(model, host) {
			d.traits = d.traits&^row.lacks | row.has
			maps.Copy(d.levels, row.levels)
		}
	}
	return d
}

func (r row) fits(model config.Model, host string) bool {
	isProvider := func(name string) bool { return name == model.Provider || strings.HasSuffix("."+host, "."+name) }
	inID := func(part string) bool { return strings.Contains(strings.ToLower(model.ID), part) }
	return (r.api == "" || r.api == model.API) &&
		(r.providers == nil || slices.ContainsFunc(r.providers, isProvider)) &&
		(r.ids == nil || slices.ContainsFunc(r.ids, inID))
}

func (d dialect) has(t trait) bool { return d.traits&t != 0 }

func (d dialect) nearestLevel(level string) string { return cmp.Or(d.levels[level], level) }
