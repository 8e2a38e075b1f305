package runtime

func (f *Fleet) confine(*plan) error { return nil }
