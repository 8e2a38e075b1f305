package entry

// serveInside does nothing, since macOS has no sandbox.
func serveInside(string) {}
