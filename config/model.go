package config

// API is a protocol that a provider speaks.
type API string

// The APIs of the built-in driver.
const (
	OpenAIChat      API = "openai-chat"
	OpenAIResponses API = "openai-responses"
	Anthropic       API = "anthropic"
	Gemini          API = "gemini"
)

// Model is a model of the built-in driver, with all that is needed to call it but the key itself.
type Model struct {
	Provider string
	ID       string
	API      API
	BaseURL  string
	// KeyEnv names the variable that holds the key. It is empty for a server that needs none.
	KeyEnv string
	// Context and MaxOutput are in tokens, and 0 where they are unknown.
	Context   int64
	MaxOutput int64
	// Price is nil where it is unknown.
	Price *Price
	// Thinks and Sees say whether it takes a thinking level, and images.
	Thinks bool
	Sees   bool
}

// Name is provider/id.
func (m Model) Name() string { return m.Provider + "/" + m.ID }

// Price is in dollars per million tokens.
type Price struct {
	Input      float64 `yaml:"input"`
	Output     float64 `yaml:"output"`
	CacheRead  float64 `yaml:"cache_read"`
	CacheWrite float64 `yaml:"cache_write"`
}

// Cost is what so many tokens cost, in dollars. input leaves out the cached ones.
func (p Price) Cost(input, output, cacheRead, cacheWrite int64) float64 {
	return (float64(input)*p.Input + float64(output)*p.Output +
		float64(cacheRead)*p.CacheRead + float64(cacheWrite)*p.CacheWrite) / 1e6
}
