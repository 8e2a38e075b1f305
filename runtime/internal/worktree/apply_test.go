package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// repo is a repository whose user has every setting that could spoil a patch.
type repo struct {
	t                 *testing.T
	env               config.Env
	home, dir, runDir string
}

func newRepo(t *testing.T, files map[string]string) *repo {
	t.Helper()
	t.Parallel()
	home := filepath.Join(physical(t.TempDir()), "My Work", "it's ü")
	r := &repo{t: t, home: home, dir: filepath.Join(home, "project"), runDir: filepath.Join(home, "run")}
	r.env = config.Env{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	r.must(errors.Join(os.MkdirAll(r.dir, 0o700), os.Mkdir(r.runDir, 0o700)))
	r.put(home, ".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")
	r.git("init", "--quiet", "--initial-branch=main")
	for name, text := range files {
		r.put(r.dir, name, text)
	}
	r.git("add", "--all")
	r.git("commit", "--quiet", "--allow-empty", "--message=first")
	r.put(home, ".gitconfig", `[user]
name = Tester
email = tester@example.com
[diff]
external = false
noprefix = true
context = 0
renames = copies
suppressBlankEmpty = true
[color]
ui = always
diff = always
[apply]
whitespace = fix
[commit]
gpgSign = true
`)
	for _, hook := range []string{"post-checkout", "reference-transaction", "pre-commit"} {
		r.put(r.dir, ".git/hooks/"+hook, "exec:#!/bin/sh\nexit 1\n")
	}
	return r
}

func (r *repo) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *repo) gitIn(dir string, args ...string) string {
	r.t.Helper()
	command := exec.Command("git", append([]string{"-c", "core.hooksPath=/dev/null", "-c", "commit.gpgSign=false", "-c", "color.ui=false"}, args...)...)
	command.Dir, command.Env = dir, r.env
	out, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

func (r *repo) git(args ...string) string { return r.gitIn(r.dir, args...) }

// put writes a file. A text that begins with "exec:" can be run, and one with "link:" is a link.
func (r *repo) put(root, name, text string) {
	r.t.Helper()
	path := filepath.Join(root, name)
	r.must(errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755)))
	if target, ok := strings.CutPrefix(text, "link:"); ok {
		r.must(os.Symlink(target, path))
	} else if script, ok := strings.CutPrefix(text, "exec:"); ok {
		r.must(os.WriteFile(path, []byte(script), 0o755))
	} else {
		r.must(os.WriteFile(path, []byte(text), 0o644))
	}
}

// files reads a working tree in the notation of put.
func (r *repo) files(root string) map[string]string {
	r.t.Helper()
	files := map[string]string{}
	r.must(filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, root+"/")
		switch {
		case err != nil:
			return err
		case info.Name() == ".git" && info.IsDir():
			return filepath.SkipDir
		case info.Name() == ".git" || info.IsDir():
			return nil
		case info.Mode()&fs.ModeSymlink != 0:
			target, err := os.Readlink(path)
			files[name] = "link:" + target
			return err
		case info.Mode()&0o100 != 0:
			files[name] = "exec:"
		}
		data, err := os.ReadFile(path)
		files[name] += string(data)
		return err
	}))
	return files
}

func (r *repo) has(want map[string]string) {
	r.t.Helper()
	if got := r.files(r.dir); !maps.Equal(got, want) {
		r.t.Fatalf("the checkout has\n%q, want\n%q", got, want)
	}
}

func (r *repo) index() string {
	data, err := os.ReadFile(filepath.Join(r.dir, ".git", "index"))
	r.must(err)
	return string(data)
}

func (r *repo) space() *Worktree {
	r.t.Helper()
	s, err := Plan(r.t.Context(), r.env, r.dir, filepath.Join(r.home, "worktrees"), "")
	r.must(err)
	r.must(s.Claim(r.t.Context(), "k3f9"))
	r.must(s.Fill(r.t.Context()))
	return s
}

func (r *repo) apply(s *Worktree, to Landing) error {
	r.t.Helper()
	seen, err := MeasureAtRest(r.t.Context(), IgnoredOf(s, artifacts.Work{}))
	r.must(err)
	_, err = s.Versions().Save(r.t.Context(), r.runDir)
	r.must(err)
	to.Message = "The work"
	if to.IgnoredRoot != "" {
		to.Ignored = seen.Ignored.Files
	}
	_, err = s.Applier().Apply(r.t.Context(), r.runDir, to)
	return err
}

func (r *repo) undo(s *Worktree) {
	r.t.Helper()
	wrote, err := s.Applier().Undo(r.t.Context(), r.runDir)
	if err != nil || !wrote {
		r.t.Fatalf("undo: %v, %v", wrote, err)
	}
}

func (r *repo) conflicts(err error, files ...string) {
	r.t.Helper()
	if conflict, ok := errors.AsType[*ConflictError](err); !ok || !slices.Equal(conflict.Files, files) {
		r.t.Fatalf("got %v, want a conflict in %q", err, files)
	}
}

func (r *repo) equal(got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("got %q, want %q", got, want)
	}
}

func oddNames() []string {
	return []string{"plain.txt", "two words", "файл.md", "日本/語.go", "-rf", "a*b", ":(top)x", "tab\there", "line\nbreak", `q"uo\te`, "deep/er/est", "trailing "}
}

func randomText(random *rand.Rand) string {
	id := random.Uint64()
	return []string{
		fmt.Sprintf("%x\n\nend  \n", id), fmt.Sprintf("%x\r\nno newline", id), fmt.Sprintf("\x00\xff%x\x00", id),
		fmt.Sprintf("exec:#!/bin/sh\n%x\n", id), fmt.Sprintf("link:../%x", id), "",
	}[random.IntN(6)]
}

// shuffle makes random changes to the files below one folder, and commits or stages some of them.
func (r *repo) shuffle(random *rand.Rand, root, folder string) {
	for range 10 {
		files := r.files(root)
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !strings.HasPrefix(name, folder) })
		fresh := fmt.Sprintf("%s%d/%s", folder, random.IntN(1000), oddNames()[random.IntN(len(oddNames()))])
		name := names[random.IntN(len(names))]
		switch random.IntN(9) {
		case 0:
			r.put(root, fresh, randomText(random))
		case 1:
			r.must(os.Remove(filepath.Join(root, name)))
		case 2:
			r.must(os.Remove(filepath.Join(root, name)))
			r.put(root, fresh, files[name])
		case 3: // A file becomes a folder.
			r.must(os.Remove(filepath.Join(root, name)))
			r.put(root, name+"/inner", randomText(random))
		case 4: // A folder becomes a file.
			if parent := filepath.Dir(name); parent+"/" != folder {
				r.put(root, parent, randomText(random))
			}
		case 5:
			r.put(root, name, "exec:"+strings.TrimPrefix(files[name], "exec:"))
		case 6:
			r.gitIn(root, "add", "--all")
			if random.IntN(2) == 0 {
				r.gitIn(root, "commit", "--quiet", "--allow-empty", "--message=some")
			}
		default:
			r.put(root, name, randomText(random))
		}
	}
}

func TestApplyBringsBothSidesExactly(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 5))
			lines := strings.Repeat("line\n", 10)
			first := map[string]string{"both": "top\n" + lines + "bottom\n"}
			for _, name := range oddNames() {
				first["agent/"+name], first["user/"+name] = randomText(random), randomText(random)
			}
			r := newRepo(t, first)
			shape := drawShape(seed)
			t.Logf("the shape is %+v", shape)
			shape.give(r)
			r.shuffle(random, r.dir, "agent/")
			s := r.space()
			r.has(r.files(s.Path()))
			r.shuffle(random, s.Path(), "agent/")
			r.shuffle(random, r.dir, "user/")
			r.put(s.Path(), "both", "agent's\n"+lines+"bottom\n")
			r.put(r.dir, "both", "top\n"+lines+"user's\n")
			shape.workIn(r, s, random)
			shape.checkRefusals(r, s)

			before, index, head := r.files(r.dir), r.index(), r.git("rev-parse", "HEAD")
			want := r.files(s.Path())
			maps.DeleteFunc(want, func(name, _ string) bool {
				return strings.HasPrefix(name, "user/") || strings.Contains(name, "node_modules")
			})
			for name, text := range before {
				if strings.HasPrefix(name, "user/") {
					want[name] = text
				}
			}
			want["both"] = "agent's\n" + lines + "user's\n"
			r.must(r.apply(s, Landing{IgnoredRoot: s.Path()}))
			r.has(want)
			r.undo(s)
			if shape.sparse && !shape.partial {
				before["far/edited"] = "old\n" // It stays on disk, as it was in the commit.
			}
			r.has(before)
			if r.index() != index || r.git("rev-parse", "HEAD") != head || r.git("stash", "list") != "" {
				t.Fatal("the index, HEAD or the stash has changed")
			}
		})
	}
}

func TestApplyNeverWritesOverWhatGitOverlooks(t *testing.T) {
	for name, test := range map[string]struct{ users, agents, conflict string }{
		"an ignored file":                   {"x.log", "x.log", "x.log"},
		"an ignored file in a folder's way": {"x.log", "x.log/inner", "x.log/inner"},
		"an ignored file inside a folder":   {"out/x.log", "out", "out"},
		"a file assumed to be unchanged":    {"assumed", "assumed", "assumed"},
		"a file that is skipped":            {"skipped", "skipped", "skipped"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, map[string]string{".gitignore": "*.log\n", "assumed": "1\n", "skipped": "2\n"})
			r.git("update-index", "--assume-unchanged", "assumed")
			r.git("update-index", "--skip-worktree", "skipped")
			s := r.space()
			r.put(s.Path(), test.agents, "the agent's\n")
			r.put(s.Path(), "other", "fits\n")
			r.gitIn(s.Path(), "add", "--force", test.agents)
			r.put(r.dir, test.users, "the user's\n")
			before := r.files(r.dir)
			r.conflicts(r.apply(s, Landing{}), test.conflict)
			r.has(before)
		})
	}
}

func TestAFileThatBecomesIgnoredIsNotDeleted(t *testing.T) {
	r := newRepo(t, map[string]string{"local.conf": "mine\n"})
	s := r.space()
	r.gitIn(s.Path(), "rm", "--quiet", "--cached", "local.conf")
	r.put(s.Path(), ".gitignore", "local.conf\n")
	r.must(r.apply(s, Landing{}))
	r.has(map[string]string{"local.conf": "mine\n", ".gitignore": "local.conf\n"})
}

func TestModesAndLineEndingsSurvive(t *testing.T) {
	r := newRepo(t, map[string]string{".gitattributes": "* text=auto\n", "secret": "one\r\n"})
	path := filepath.Join(r.dir, "secret")
	r.must(os.Chmod(path, 0o600))
	s := r.space()
	r.put(s.Path(), "secret", "exec:two\n")
	r.must(r.apply(s, Landing{}))
	info, err := os.Stat(path)
	r.must(err)
	r.equal(info.Mode().String(), "-rwx------")
	r.undo(s)
	r.equal(r.files(r.dir)["secret"], "one\r\n")
}

func TestCommitAndBranchLeaveUncommittedWorkBehind(t *testing.T) {
	lines := strings.Repeat("line\n", 10)
	r := newRepo(t, map[string]string{"both": "top\n" + lines + "bottom\n", "gone": "gone\n"})
	r.put(r.dir, "both", "top\n"+lines+"staged\n")
	r.git("add", "both")
	r.put(r.dir, "draft", "untracked\n")
	s, first, before := r.space(), r.git("rev-parse", "HEAD"), r.files(r.dir)
	r.put(s.Path(), "both", "agent's\n"+lines+"staged\n")
	r.must(os.Remove(filepath.Join(s.Path(), "gone")))
	alone := func(commit string) {
		r.equal(r.git("show", commit+":both"), "agent's\n"+lines+"bottom")
		r.equal(r.git("ls-tree", "--name-only", commit), "both")
		r.equal(r.git("log", "-1", "--format=%P %an %s", commit), first+" Tester The work")
	}

	r.must(r.apply(s, Landing{Branch: "feature/x"}))
	alone("feature/x")
	r.has(before)
	r.undo(s)
	r.equal(r.git("branch", "--list", "feature/x"), "")

	r.must(r.apply(s, Landing{Commit: true}))
	alone("main")
	r.equal(r.git("status", "--porcelain"), "M  both\n?? draft")
	r.equal(r.git("show", ":both"), "agent's\n"+lines+"staged")
	r.undo(s)
	r.has(before)
	r.equal(r.git("rev-parse", "main"), first)
	r.equal(r.git("status", "--porcelain"), "M  both\n?? draft")

	r.put(s.Path(), "draft", "built on\n")
	r.conflicts(r.apply(s, Landing{Commit: true}), "draft")
	for _, name := range []string{"main", "-x", "a..b"} {
		if err := r.apply(s, Landing{Branch: name}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("the branch %s gave %v", name, err)
		}
	}
	r.has(before)
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	lines := strings.Repeat("line\n", 10)
	r := newRepo(t, map[string]string{"file": "top\n" + lines + "bottom\n"})
	s := r.space()
	r.put(s.Path(), "file", "agent's\n"+lines+"bottom\n")
	r.must(r.apply(s, Landing{}))
	r.put(r.dir, "file", "in the way\n"+lines+"bottom\n")
	_, err := s.Applier().Undo(t.Context(), r.runDir)
	r.conflicts(err, "file")
	r.put(r.dir, "file", "agent's\n"+lines+"later\n")
	r.undo(s)
	r.has(map[string]string{"file": "top\n" + lines + "later\n"})
}

func TestUndoTakesBackACommitOnlyOnItsBranch(t *testing.T) {
	r := newRepo(t, nil)
	s := r.space()
	r.put(s.Path(), "file", "work\n")
	r.git("branch", "other")
	r.must(r.apply(s, Landing{Commit: true}))
	r.git("switch", "--quiet", "other")
	if _, err := s.Applier().Undo(t.Context(), r.runDir); err == nil || !strings.Contains(err.Error(), "git checkout main") {
		t.Fatalf("got %v, want to be sent back to main", err)
	}
	r.git("switch", "--quiet", "main")
	r.undo(s)
	r.equal(r.git("log", "--format=%s"), "first")
}

func TestWhatIsStagedDuringTheCheckStaysStaged(t *testing.T) {
	lines := strings.Repeat("line\n", 10)
	r := newRepo(t, map[string]string{"both": lines})
	s := r.space()
	r.put(s.Path(), "both", "agent's\n"+lines)
	r.put(r.dir, "both", lines+"user's\n")
	r.must(r.apply(s, Landing{Commit: true, Check: func(context.Context, string) error {
		r.git("add", "both")
		return nil
	}}))
	r.equal(r.git("status", "--porcelain"), "M  both")
}

func TestAPatchOverTheLimitIsRefused(t *testing.T) {
	r := newRepo(t, nil)
	s := r.space()
	r.put(s.Path(), "huge", strings.Repeat(strings.Repeat("x", 1023)+"\n", maxOutput/1024))
	_, err := s.Measure(t.Context())
	r.must(err)
	if _, err := s.Versions().Save(t.Context(), r.runDir); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("got %v, want %v", err, ErrTooLarge)
	}
}

// TestMain lets the test binary stand in for a muster that is killed while it applies.
func TestMain(m *testing.M) {
	if path := os.Getenv("APPLY_WORKTREE"); path != "" {
		fmt.Println(applyInChild(path))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func applyInChild(path string) error {
	ctx, home := context.Background(), os.Getenv("HOME")
	s, err := Plan(ctx, os.Environ(), filepath.Join(home, "project"), filepath.Join(home, "worktrees"), "")
	if err != nil {
		return err
	}
	s.Name, s.Filled = filepath.Base(path), true
	if _, err = s.Measure(ctx); err == nil {
		_, err = s.Applier().Apply(ctx, filepath.Join(home, "run"), Landing{Commit: true, Message: "The work"})
	}
	return err
}

// killApply applies in a child whose git kills it in place of the call that has this argument.
func (r *repo) killApply(s *Worktree, argument string) {
	r.t.Helper()
	program, err := exec.LookPath("git")
	r.must(err)
	r.put(r.home, "bin/git", fmt.Sprintf("exec:#!/bin/sh\ncase \"$*\" in *'%s'*) kill -9 $PPID; exit 1;; esac\nexec '%s' \"$@\"\n", argument, program))
	child := exec.Command(os.Args[0])
	child.Env = r.env.With("APPLY_WORKTREE", s.Path()).With("PATH", filepath.Join(r.home, "bin"))
	if out, err := child.CombinedOutput(); err == nil || child.ProcessState.ExitCode() != -1 {
		r.t.Fatalf("the child was not killed: %v\n%s", err, out)
	}
}

func TestAKilledApplyIsRolledBackOrFinished(t *testing.T) {
	before := map[string]string{"a": "1\n", "b": "2\n", "c": "3\n", "d": "4\n"}
	after := map[string]string{"a": "one\n", "b": "two\n", "c": "three\n", "new/e": "five\n"}
	start := func(t *testing.T, argument string) (*repo, *Worktree) {
		r := newRepo(t, before)
		s := r.space()
		r.must(os.Remove(filepath.Join(s.Path(), "d")))
		for name, text := range after {
			r.put(s.Path(), name, text)
		}
		r.killApply(s, argument)
		r.has(after)
		return r, s
	}
	t.Run("before the commit", func(t *testing.T) {
		r, s := start(t, "muster apply")
		r.put(r.dir, "b", "2\n") // As if the kill had come before this file's turn.
		r.put(r.dir, "c", "edited since\n")
		note, err := s.Applier().Recover(t.Context())
		r.must(err)
		r.equal(note, "rolled back an apply that was cut short, except in files that were edited since: c")
		r.has(map[string]string{"a": "1\n", "b": "2\n", "c": "edited since\n", "d": "4\n"})
	})
	t.Run("before a launch", func(t *testing.T) {
		r, _ := start(t, "muster apply")
		r.has(r.files(r.space().Path()))
		r.has(before)
	})
	t.Run("after the commit", func(t *testing.T) {
		r, s := start(t, "--index-info")
		r.must(r.apply(s, Landing{Commit: true}))
		r.has(after)
		r.equal(r.git("status", "--porcelain"), "")
		r.equal(r.git("log", "--format=%s"), "The work\nfirst")
		r.undo(s)
		r.has(before)
	})
}

func TestAnEditDuringTheCheckIsNotWrittenOver(t *testing.T) {
	r := newRepo(t, map[string]string{"a": "1\n", "b": "2\n"})
	s := r.space()
	r.put(s.Path(), "a", "agent's\n")
	r.put(s.Path(), "b", "agent's\n")
	err := r.apply(s, Landing{Check: func(context.Context, string) error {
		r.put(r.dir, "b", "user's\n")
		return nil
	}})
	if !errors.Is(err, errCheckoutChanged) {
		t.Fatalf("got %v, want %v", err, errCheckoutChanged)
	}
	r.has(map[string]string{"a": "1\n", "b": "user's\n"})
}
