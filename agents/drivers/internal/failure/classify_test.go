package failure_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
)

var now = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

type verdict = failure.Verdict

var (
	transient    = verdict{Failure: agents.Transient}
	rejected     = verdict{Failure: agents.Rejected}
	unsuitable   = verdict{Failure: agents.Unsuitable}
	unauthorized = verdict{Failure: agents.Unauthorized}
	outOfCredit  = verdict{Failure: agents.OutOfCredit}
	notFound     = verdict{Failure: agents.ModelNotFound}
	tooLarge     = verdict{Failure: agents.Rejected, Cause: failure.TooLarge}
	stale        = verdict{Failure: agents.Rejected, Cause: failure.StaleThinking}
	picture      = verdict{Failure: agents.Rejected, Cause: failure.Picture}
)

func limited(wait time.Duration) verdict {
	return verdict{Failure: agents.RateLimited, RetryAfter: wait}
}

// wordings has errors as providers and CLIs word them. A status of 0 is an error in mid-stream, or one that a CLI gives without it.
var wordings = []struct {
	from   string
	status int
	body   string
	want   verdict
}{
	{"Anthropic", 400, `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 213462 tokens > 200000 maximum"}}`, tooLarge},
	{"Anthropic", 413, `{"type":"error","error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}`, tooLarge},
	{"OpenAI", 400, `{"error":{"code":"context_length_exceeded","message":"Your input exceeds the context window of this model."}}`, tooLarge},
	{"Gemini", 400, `[{"error":{"code":400,"message":"The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."}}]`, tooLarge},
	{"xAI", 400, `{"code":"Client specified an invalid argument","error":"This model's maximum prompt length is 131072 but the request contains 537812 tokens."}`, tooLarge},
	{"Groq", 400, `{"error":{"message":"Please reduce the length of the messages or completion."}}`, tooLarge},
	{"Together", 400, `{"error":{"message":"The input (140000 tokens) is longer than the model's context length (131072 tokens)."}}`, tooLarge},
	{"Kimi", 400, `{"error":{"message":"Your request exceeded model token limit: 262144 (requested: 270000)"}}`, tooLarge},
	{"Z.ai", 400, `{"error":{"code":"1261","message":"Prompt too long"}}`, tooLarge},
	{"Ollama", 400, `{"error":"prompt too long; exceeded max context length by 812 tokens"}`, tooLarge},
	{"llama.cpp", 500, `{"error":{"code":500,"message":"the request exceeds the available context size, try increasing it"}}`, tooLarge},
	{"LM Studio", 400, `{"error":"The number of tokens to keep from the initial prompt is greater than the context length"}`, tooLarge},
	{"Copilot", 400, `{"error":{"message":"prompt token count of 130000 exceeds the limit of 128000"}}`, tooLarge},
	{"Qwen", 400, `{"error":{"message":"Range of input length should be [1, 129024]"}}`, tooLarge},
	{"OpenRouter", 400, `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":"{\"message\":\"Input is too long for requested model.\"}"}}}`, tooLarge},
	{"Codex", 0, `Codex ran out of room in the model's context window. Start a new thread or clear earlier history before retrying.`, tooLarge},
	{"a proxy", 413, `<html>Request Entity Too Large</html>`, tooLarge},

	{"Anthropic", 400, "{\"error\":{\"message\":\"messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.\"}}", stale},
	{"Gemini", 400, `{"error":{"code":400,"message":"Corrupted thought signature.","status":"INVALID_ARGUMENT"}}`, stale},
	{"OpenAI", 400, `{"error":{"code":"invalid_encrypted_content","message":"The encrypted content for item rs_1 could not be verified."}}`, stale},
	{"OpenAI", 404, "{\"error\":{\"message\":\"Item with id 'rs_1' not found. Items are not persisted when `store` is set to false.\"}}", stale},

	{"Anthropic", 400, `{"error":{"message":"messages.2.content.1.image.source.base64.data: At least one of the image dimensions exceed max allowed size: 8000 pixels"}}`, picture},
	{"OpenAI", 400, `{"error":{"code":"image_parse_error","message":"You uploaded an unsupported image."}}`, picture},
	{"Gemini", 400, `{"error":{"code":400,"message":"Unable to process input image."}}`, picture},
	{"Codex", 0, `Invalid image in your last message. Please remove it and try again.`, picture},
	{"OpenRouter", 404, `{"error":{"code":404,"message":"No endpoints found that support image input"}}`, picture},

	{"DeepSeek", 400, `{"error":{"message":"Insufficient Balance"}}`, outOfCredit},
	{"Codex", 0, `Quota exceeded. Check your plan and billing details.`, outOfCredit},
	{"pi", 400, `400 Insufficient balance`, outOfCredit},
	{"Z.ai", 429, `{"error":{"code":"1113","message":"Insufficient balance or no resource package. Please recharge."}}`, outOfCredit},
	{"OpenAI", 429, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota"}}`, outOfCredit},
	{"Anthropic", 400, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low to access the Anthropic API."}}`, outOfCredit},
	{"OpenRouter", 403, `{"error":{"code":403,"message":"Key limit exceeded (total limit)."}}`, outOfCredit},
	{"OpenRouter", 0, `{"error":{"code":402,"message":"This request requires more credits"}}`, outOfCredit},

	{"OpenAI", 429, `{"error":{"code":"rate_limit_exceeded","message":"Rate limit reached. Please try again in 1m2.5s."}}`, limited(62500 * time.Millisecond)},
	{"Groq", 429, `{"error":{"message":"Rate limit reached. Please try again in 250ms. Need more tokens?"}}`, limited(250 * time.Millisecond)},
	{"Azure", 429, `{"error":{"code":"429","message":"You have exceeded the token rate limit. Please retry after 20 seconds."}}`, limited(20 * time.Second)},
	{"Gemini", 429, `{"error":{"status":"RESOURCE_EXHAUSTED","message":"check your plan and billing details","details":[{"retryDelay":"37s"}]}}`, limited(37 * time.Second)},
	{"Anthropic", 400, `{"error":{"message":"You have reached your specified API usage limits. You will regain access on 2026-12-02 at 00:00 UTC."}}`, limited(12 * time.Hour)},
	{"OpenRouter", 429, `{"error":{"code":429,"message":"Provider returned error","metadata":{"raw":"it is temporarily rate-limited upstream"}}}`, limited(0)},
	{"Bedrock", 429, `{"message":"Too many tokens, please wait before trying again."}`, limited(0)},
	{"pi", 0, `You have hit your ChatGPT usage limit (plus plan). Try again in ~120 min.`, limited(2 * time.Hour)},
	{"Codex", 0, `You've hit your usage limit. Upgrade to Pro, or try again in 2 days 3 hours 5 minutes.`, limited(51*time.Hour + 5*time.Minute)},
	{"a server", 429, `{"error":{"message":"try again in 99999999999999999999 days"}}`, limited(failure.MaxWait)},

	{"Groq", 400, `{"error":{"code":"tool_use_failed","type":"invalid_request_error","message":"Tool call validation failed"}}`, transient},
	{"Groq", 0, `{"error":{"code":"tool_use_failed","type":"invalid_request_error","message":"Failed to call a function.","status_code":400}}`, transient},
	{"Anthropic", 529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, transient},
	{"Anthropic", 0, `{"type":"error","error":{"type":"api_error","message":"Internal server error"}}`, transient},
	{"Cloudflare", 524, `<html>A timeout occurred</html>`, transient},
	{"Claude Code", 0, `API Error: Connection to the API was lost (ECONNRESET). This is usually temporary — try again.`, transient},
	{"Claude Code", 529, `API Error: Overloaded`, transient},
	{"Codex", 0, `stream disconnected before completion: Transport error: network error: error decoding response body`, transient},
	{"pi", 0, `Provider finish_reason: network_error`, transient},
	{"pi", 0, `Connection error.`, transient},

	{
		"OpenAI", 429, `{"error":{"code":"rate_limit_exceeded","message":"Request too large for gpt-5.5 on tokens per min (TPM): Limit 30000, Requested 41000. ` +
			`The input or output tokens must be reduced in order to run successfully."}}`,
		verdict{Failure: agents.Unsuitable, Cause: failure.TooLarge},
	},
	{"Groq", 400, "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model", rejected},
	{"OpenAI", 400, `{"error":{"type":"invalid_request_error","message":"Web search options not supported with this model."}}`, rejected},
	{"Groq", 498, `{"error":{"code":"capacity_exceeded"}}`, transient},
	{"Gemini", 499, `{"error":{"code":499,"message":"The operation was cancelled.","status":"CANCELLED"}}`, transient},
	{"NVIDIA", 410, `{"title":"Gone","status":410}`, unsuitable},
	{"Groq", 400, "`tool calling` is not supported with this model", unsuitable},
	{"vLLM", 400, `{"message":"\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"}`, unsuitable},
	{"Together", 400, `{"error":{"code":"model_not_available","message":"Unable to access non-serverless model big."}}`, unsuitable},
	{"Groq", 400, `{"error":{"code":"model_decommissioned","type":"invalid_request_error","message":"The model has been decommissioned and is no longer supported."}}`, unsuitable},
	{"Gemini", 400, `{"error":{"code":400,"message":"User location is not supported for the API use.","status":"FAILED_PRECONDITION"}}`, unsuitable},
	{"OpenAI", 403, `{"error":{"code":"unsupported_country_region_territory","message":"Country, region, or territory not supported"}}`, unsuitable},
	{"Ollama", 400, `{"error":{"message":"\"llama3\" does not support thinking","type":"api_error"}}`, unsuitable},
	{"Ollama", 400, `{"error":{"message":"library/gemma3 does not support tools"}}`, unsuitable},

	{"Anthropic", 401, `{"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}`, unauthorized},
	{"Gemini", 400, `{"error":{"code":400,"message":"API key not valid.","details":[{"reason":"API_KEY_INVALID"}]}}`, unauthorized},
	{"xAI", 400, `{"code":"Client specified an invalid argument","error":"Incorrect API key provided: xa***."}`, unauthorized},
	{"Claude Code", 401, `Failed to authenticate. API Error: 401 Bad key`, unauthorized},
	{"Codex", 401, `unexpected status 401 Unauthorized: Bad key, url: http://127.0.0.1:4000/v1/responses`, unauthorized},
	{"Claude Code", 0, `Not logged in · Please run /login`, unauthorized},
	{"Codex", 0, "Missing environment variable: `OPENAI_API_KEY`.", unauthorized},

	{"OpenAI", 400, `{"error":{"code":"model_not_found","type":"invalid_request_error","message":"The requested model 'x' does not exist."}}`, notFound},
	{"OpenRouter", 400, `{"error":{"code":400,"message":"x/y is not a valid model ID"}}`, notFound},
	{"Ollama", 404, `{"error":"model 'x' not found"}`, notFound},

	{"OpenAI", 400, `{"error":{"code":"unsupported_value","message":"'messages[0].role' does not support 'system' with this model."}}`, rejected},
	{"OpenAI", 400, `{"error":{"code":"invalid_value","message":"Content blocks are expected to be either text or image_url type."}}`, rejected},
	{"OpenAI", 0, `{"code":"invalid_prompt","message":"Your prompt was flagged as potentially violating our usage policy."}`, rejected},
	{"vLLM", 422, `{"detail":[{"loc":["body","messages"],"msg":"Field required"}]}`, rejected},
}

func TestWordingsAreClassed(t *testing.T) {
	for _, wording := range wordings {
		parsed := failure.Parse([]byte(wording.body))
		if wording.status != 0 {
			parsed.Status = wording.status
		}
		if got := failure.Classify(parsed, now); got != wording.want {
			t.Errorf("%s, %d %s: got %+v, want %+v", wording.from, wording.status, wording.body, got, wording.want)
		}
		// A CLI passes the body on as text, and the class must not depend on the driver.
		relayed := failure.Report{Status: parsed.Status, Message: wording.body}
		if got := failure.Classify(relayed, now); got.Failure != wording.want.Failure {
			t.Errorf("%s through a CLI, %d %s: got %s, want %s", wording.from, wording.status, wording.body, got.Failure, wording.want.Failure)
		}
	}
}

func TestMessageIsTheProvidersReason(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":{"message":"Provider returned error","metadata":{"raw":"no capacity"}}}`: "Provider returned error: no capacity",
		`{"error":"no such model"}`:                       "no such model",
		`{"error":"Bad Request","message":"no messages"}`: "no messages",
		`{"detail":[{"msg":"Field required"}]}`:           `[{"msg":"Field required"}]`,
		`upstream is down`:                                "upstream is down",
	} {
		if got := failure.Parse([]byte(body)).Message; got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func FuzzARefusalGivesAWaitInRange(f *testing.F) {
	f.Add(`{"error":{"code":429,"message":"Try again in 1h2m3.5s","details":[{"retryDelay":"-3s"}]}}`, "NaN")
	f.Add(`[{"error":"rate limit","resets_at":9223372036854775807,"metadata":{"raw":1}}]`, "1e300")
	f.Fuzz(func(t *testing.T, body, wait string) {
		report := failure.Parse([]byte(body))
		report.Header = http.Header{"Retry-After": {wait}, "X-Ratelimit-Reset-Tokens": {wait}}
		verdict := failure.Classify(report, time.Unix(2e9, 0))
		if verdict.RetryAfter < 0 || verdict.RetryAfter > failure.MaxWait || report.Status != 0 && report.Status/100 != 4 && report.Status/100 != 5 {
			t.Errorf("got %+v of %+v", verdict, report)
		}
	})
}
