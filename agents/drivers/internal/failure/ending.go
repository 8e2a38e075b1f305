package failure

import (
	"slices"
	"strings"
)

// IsRefusal reports whether a reply's ending, by its provider's name for it, means that a filter or the
// model refused to go on. To ask again would be paid for, and end the same way.
func IsRefusal(ending string) bool {
	return slices.Contains([]string{
		"refusal", "content_filter", "content_filtered", "guardrail_intervened", "sensitive", "safety", "recitation",
		"blocklist", "prohibited_content", "spii", "image_safety", "image_prohibited_content", "image_recitation",
	}, strings.ToLower(ending))
}
