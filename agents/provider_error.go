package agents

import "time"

// Failure is the class of a provider's error. It decides what the runtime does next.
type Failure string

// The classes of provider errors.
const (
	// Transient is a network fault, a 5xx, or a stream that was cut or silent.
	Transient Failure = "transient"
	// RateLimited is a 429, or a subscription's usage limit.
	RateLimited Failure = "rate_limit"
	// Unauthorized is a key or a login that is missing or refused.
	Unauthorized Failure = "auth"
	// OutOfCredit is a quota or a balance that has run out.
	OutOfCredit Failure = "billing"
	// ModelNotFound is a model that the provider does not have.
	ModelNotFound Failure = "not_found"
	// Unsuitable is a request that this model refuses and another may take, such as from a region that it does not serve.
	Unsuitable Failure = "unsuitable"
	// Rejected is a request that the provider will never take as it is.
	Rejected Failure = "rejected"
)

// ProviderError is a model call that failed. It never holds a key.
type ProviderError struct {
	Failure Failure
	// Status is the HTTP status, or 0.
	Status  int
	Message string
	// RetryAfter is how long the provider asked us to wait, or 0.
	RetryAfter time.Duration
}

func (e *ProviderError) Error() string { return e.Message }
