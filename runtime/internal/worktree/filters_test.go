package worktree

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestApplyKeepsWhatGitDoesNotSeeOfAFile(t *testing.T) {
	const hides = "git config filter.f.clean 'sed /local/d'; echo 'file filter=f' > .gitattributes"
	for name, test := range map[string]struct{ setup, users, agents, want string }{
		"CRLF that git strips":    {"git config core.autocrlf input", "a\r\nb\r\n", "a\nb\nc\n", "a\r\nb\r\nc\r\n"},
		"LF where git adds CR":    {"git config core.autocrlf true", "a\nb\n", "a\r\nb\r\nc\r\n", "a\nb\nc\n"},
		"CRLF where git adds it":  {"echo '* text eol=crlf' > .gitattributes", "a\r\nb\r\n", "a\r\nb\r\nc\n", "a\r\nb\r\nc\r\n"},
		"mixed line endings":      {"git config core.autocrlf input", "a\r\nb\nc\n", "a\nb\nc\nd\n", "a\r\nb\nc\nd\n"},
		"lines that are hidden":   {hides, "local\na\nb\n", "a\nb\nc\n", "local\na\nb\nc\n"},
		"hidden lines in the way": {hides, "a\nlocal\n", "a\nb\n", ""},
		"a filter both ways": {
			"git config filter.f.clean 'tr a-z A-Z'; git config filter.f.smudge 'tr A-Z a-z'; echo 'file filter=f' > .gitattributes",
			"a\n", "a\nb\n", "a\nb\n",
		},
		"a mode that is not tracked": {"echo a > file; git add file; git config core.fileMode false", "exec:a\n", "b\n", "exec:b\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, nil)
			r.sh(r.dir, test.setup)
			r.put(r.dir, "file", test.users)
			s := r.space()
			r.put(s.Path(), "file", test.agents)
			err := r.apply(s, Landing{})
			if test.want != "" {
				r.must(err)
				r.equal(r.files(r.dir)["file"], test.want)
				r.undo(s)
			} else if !errors.Is(err, errFiltered) {
				t.Fatalf("got %v, want %v", err, errFiltered)
			}
			r.equal(r.files(r.dir)["file"], test.users)
		})
	}
}

func TestWhatGitAltersOfTheAgentsFilesIsKept(t *testing.T) {
	r := newRepo(t, map[string]string{".gitattributes": "* text=auto\n"})
	s := r.space()
	r.put(s.Path(), "run.bat", "a\r\n")
	r.put(s.Path(), "plain", "a\n")
	seen, err := s.Measure(t.Context())
	r.must(err)
	life := &Life{Worktree: s, Seen: seen}
	kept, err := life.rescue(t.Context(), r.runDir, "")
	r.must(err)
	if files := r.files(kept); len(files) != 1 || files["run.bat"] != "a\r\n" {
		t.Fatalf("kept %q, want run.bat as it was written", files)
	}
	r.must(life.restore(kept))
	r.equal(r.files(s.Path())["run.bat"], "a\r\n")
}

func TestAMergeDriverCannotDropTheWork(t *testing.T) {
	lines := strings.Repeat("line\n", 10)
	r := newRepo(t, map[string]string{".gitattributes": "file merge=ours\n", "file": lines})
	r.git("config", "merge.ours.driver", "true")
	s := r.space()
	r.put(s.Path(), "file", "agent's\n"+lines)
	r.put(r.dir, "file", lines+"user's\n")
	r.must(r.apply(s, Landing{}))
	r.equal(r.files(r.dir)["file"], "agent's\n"+lines+"user's\n")
}

func TestApplyNeverWritesThroughALink(t *testing.T) {
	r := newRepo(t, map[string]string{"folder/file": "1\n"})
	s := r.space()
	r.put(s.Path(), "folder/new", "agent's\n")
	r.put(r.home, "outside/file", "1\n")
	r.put(r.dir, "folder", "link:../outside")
	if _, ok := errors.AsType[*ConflictError](r.apply(s, Landing{})); !ok || len(r.files(filepath.Join(r.home, "outside"))) != 1 {
		t.Fatal("want a conflict, with nothing written where the link leads")
	}
}
