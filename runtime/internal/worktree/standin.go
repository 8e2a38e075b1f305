package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agent-muster/muster/runtime/internal/bwrap"
)

// repository is where the parts of a working tree's repository are.
type repository struct {
	// common is the folder that its worktrees share, and own that of this one.
	common, own, index, objects string
	// head is the commit that is checked out.
	head string
}

func (g git) describe(ctx context.Context) (repository, error) {
	g.input = nil
	out, err := g.start(ctx, nil, []string{
		"rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", "--git-path", "index", "--git-path", "objects", "--revs-only", "HEAD",
	})
	lines := strings.Split(string(out), "\n")
	if err != nil || len(lines) < 5 {
		return repository{}, cmp.Or(err, fmt.Errorf("git cannot say where the repository of %q is", g.dir))
	}
	return repository{common: lines[0], own: lines[1], index: lines[2], objects: lines[3], head: lines[4]}, nil
}

// identityFile, in a stand-in, has the system's settings and the user's name, for other repositories in the sandbox.
const identityFile = "identity"

// standIn is a git folder that a sandbox gets in place of the repository's. It borrows the objects, and has
// copies of the index and of those settings that hold no credential. Only git in a sandbox ever uses it.
type standIn struct {
	repository
	dir string
	// outside is git on the repository itself.
	outside git
	// branch, if set, is the one that it is on. It then has the repository's branches and tags too.
	branch string
}

func (s standIn) plain(ctx context.Context, args ...string) ([]byte, error) {
	return s.outside.withInput(nil).start(ctx, nil, args)
}

// make writes the folder, which must not exist.
func (s standIn) make(ctx context.Context) error {
	head := cmp.Or(s.head, "ref: refs/heads/none")
	files := map[string]string{"objects/info/alternates": s.objects + "\n"}
	var refs []byte
	var refsErr error
	var listing sync.WaitGroup // A launch waits for both calls.
	if s.branch != "" {
		head = "ref: refs/heads/" + s.branch
		listing.Go(func() {
			refs, refsErr = s.plain(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
		})
	}
	settingsErr := s.addSettings(ctx, files)
	listing.Wait()
	if err := errors.Join(refsErr, settingsErr); err != nil {
		return err
	}
	files["HEAD"], files["packed-refs"] = head+"\n", string(refs)
	for name, from := range map[string]string{"shallow": s.common, "info/exclude": s.common, "info/attributes": s.common, "info/sparse-checkout": s.own} {
		if text, err := os.ReadFile(filepath.Join(from, name)); err == nil {
			files[name] = string(text)
		}
	}
	for _, name := range []string{"objects/info", "refs/heads", "info"} {
		if err := os.MkdirAll(filepath.Join(s.dir, name), 0o700); err != nil {
			return err
		}
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return copyIndex(s.index, filepath.Join(s.dir, "index"))
}

// addSettings adds the file of settings, and the user's own rules for ignoring and attributes, to some files.
func (s standIn) addSettings(ctx context.Context, files map[string]string) error {
	listed, err := s.plain(ctx, "config", "--list", "-z")
	if err != nil {
		return err
	}
	userFolder := filepath.Join(cmp.Or(s.outside.env.Get("XDG_CONFIG_HOME"), filepath.Join(s.outside.env.Get("HOME"), ".config")), "git")
	rules := map[string]string{"core.excludesfile": filepath.Join(userFolder, "ignore"), "core.attributesfile": filepath.Join(userFolder, "attributes")}
	var config, identity strings.Builder
	identity.WriteString(settingLine("include.path", "/etc/gitconfig"))
	for _, entry := range splitFields(listed) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		if _, isRules := rules[key]; isRules {
			rules[key] = strings.Replace(value, "~/", s.outside.env.Get("HOME")+"/", 1)
		} else if isHarmlessSetting(key) {
			config.WriteString(settingLine(key, value))
		}
		if key == "user.name" || key == "user.email" {
			identity.WriteString(settingLine(key, value))
		}
	}
	for key, path := range rules {
		// A relative path is in the working tree, where git finds it too.
		if filepath.IsAbs(path) {
			files[key], path = rulesIn(path), filepath.Join(s.dir, key)
		}
		config.WriteString(settingLine(key, path))
	}
	files["config"], files[identityFile] = config.String(), identity.String()
	return nil
}

func isHarmlessSetting(key string) bool {
	name, isCore := strings.CutPrefix(key, "core.")
	if isCore {
		return slices.Contains([]string{
			"repositoryformatversion", "filemode", "symlinks", "ignorecase", "precomposeunicode", "autocrlf", "eol", "whitespace",
			"trustctime", "checkstat", "sparsecheckout", "sparsecheckoutcone",
		}, name)
	}
	return strings.HasPrefix(key, "filter.") || slices.Contains([]string{"extensions.objectformat", "index.sparse", "user.name", "user.email"}, key)
}

// settingLine spells a setting for a file of git's.
func settingLine(key, value string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	last := strings.LastIndexByte(key, '.')
	section, subsection, hasSubsection := strings.Cut(key[:last], ".")
	if hasSubsection {
		section += ` "` + quote(subsection) + `"`
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, key[last+1:], quote(value))
}

// copyIndex keeps the time of an index, by which git tells which of the times in it cannot be trusted. There may be none.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(copyFile(from, to, 0o600, false), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// mounts returns what git needs in a sandbox to use the stand-in on the working tree at top.
func (s standIn) mounts(top string) []bwrap.Mount {
	borrowed := slices.Concat(withAlternates(s.objects), listedIn(top+confinedSuffix+"/"+borrowedFile), []string{filepath.Join(s.common, "lfs", "objects")})
	return append(bwrap.ReadOnly(borrowed...), bwrap.Mount{Path: s.dir, Writable: true})
}

// run runs git on the stand-in, in a sandbox.
func (s standIn) run(ctx context.Context, input []byte, more []bwrap.Mount, args []string) ([]byte, error) {
	top := s.outside.env.Get("GIT_WORK_TREE")
	g := s.outside.with("GIT_DIR", s.dir).withInput(input)
	g.settings = nil // Its file has them.
	mounts := slices.Concat(s.mounts(top), more, []bwrap.Mount{{Path: top, Writable: true}})
	if isFileIn(top, ".git") { // Outside, git goes by this file.
		link := filepath.Join(top, ".git")
		mounts = append(mounts, bwrap.Mount{Path: link, At: link})
	}
	return g.sandboxed(ctx, mounts, args)
}

// withAlternates returns a folder of objects, and those that it borrows from.
func withAlternates(objects string) []string {
	all := []string{objects}
	for at := 0; at < len(all); at++ {
		for _, line := range listedIn(filepath.Join(all[at], "info", "alternates")) {
			if !filepath.IsAbs(line) {
				line = filepath.Join(all[at], line)
			}
			if !slices.Contains(all, line) && isFolder(line) {
				all = append(all, line)
			}
		}
	}
	return all
}

// listedIn returns the lines of a file, which may be missing.
func listedIn(path string) []string {
	text, _ := os.ReadFile(path)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}
