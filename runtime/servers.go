package runtime

import "context"

// Preview starts worktree.preview in a run's worktree, inside its sandbox if it has one, and returns the URL once
// the server listens. It lives until StopPreview, or until the worktree goes.
func (f *Fleet) Preview(ctx context.Context, ref string) (url string, err error) {
	return f.servers.Start(ctx, ref)
}

// StopPreview ends a run's preview, and reports whether it had one.
func (f *Fleet) StopPreview(ctx context.Context, ref string) (bool, error) {
	return f.servers.Stop(ctx, ref)
}

// PreviewOutput returns the end of what a run's latest preview has printed.
func (f *Fleet) PreviewOutput(ref string) (string, error) { return f.servers.Output(ref) }

// Port returns a URL on this machine's loopback that leads to a port of a run. For a sandboxed run it holds
// for as long as the run, or its preview, is at work.
func (f *Fleet) Port(ctx context.Context, ref string, port int) (url string, err error) {
	return f.servers.Reach(ctx, ref, port)
}
