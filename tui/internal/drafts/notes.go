package drafts

// Note is Keep for what is not typed and will not be sent, such as the marks on a diff. Typed leaves it out.
func (s *Store) Note(key, text string) {
	s.Keep(key, text)
	delete(s.typed, key)
}
