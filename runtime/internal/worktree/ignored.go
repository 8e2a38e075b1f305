package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const (
	// maxNamedInFolder is how many files of an ignored folder are named. With more, the folder is named in their place.
	maxNamedInFolder = 20
	// maxNamedIgnored is how many names of ignored files a Work holds.
	maxNamedIgnored = 200
	// broughtFile, in git's folder for a worktree, lists the ignored files that it had from the checkout.
	broughtFile = "muster-brought"
)

// Ignored is the part of a run's work that git ignores, and so no tree holds.
type Ignored struct {
	w *Worktree
	// kept is where the files went when the worktree was removed.
	kept string
	// known names files that are the agent's, whatever they look like and however old they are.
	known []string
}

// IgnoredOf returns the ignored part of the work in a worktree. written has paths that the agent is known to have written.
func IgnoredOf(w *Worktree, work artifacts.Work, written ...string) Ignored {
	return Ignored{w: w, kept: work.Kept, known: slices.Concat(work.Ignored, written)}
}

// Root is the folder that has the files now, or "".
func (i Ignored) Root() string {
	if i.w.HasFolder() {
		return i.w.Path()
	}
	return i.kept
}

// IgnoredFiles is what was found among the ignored files.
type IgnoredFiles struct {
	// Files are the agent's. Names stands for them in short, and a folder's name there ends in a slash.
	Files, Names []string
	// passed are the folders of by-products.
	passed []string
}

// Find returns the files that the agent wrote: not those of the set-up, nor by-products such as node_modules.
func (i Ignored) Find(ctx context.Context) (found IgnoredFiles, err error) {
	if i.w.Filled && !i.w.HasFolder() {
		return found, nil // They were deleted with it.
	} else if !i.w.Filled {
		return IgnoredFiles{Files: filesNamed(i.kept, i.known), Names: i.known}, nil
	}
	entries, err := i.entries(ctx)
	if err != nil {
		return found, err
	}
	root := i.w.Path()
	known := map[string][]string{}
	for _, name := range filesNamed(root, i.known) {
		entry := covering(entries, name)
		known[entry] = append(known[entry], name)
	}
	for _, entry := range entries {
		files, passed := filesBelow(root, entry)
		files = slices.DeleteFunc(files, func(name string) bool { return changeTime(filepath.Join(root, name)) <= i.w.Ready })
		files = append(files, known[entry]...)
		slices.Sort(files)
		files = slices.DeleteFunc(slices.Compact(files), func(name string) bool { return isSame(name, root, i.w.Checkout) })
		found.Files, found.passed = append(found.Files, files...), append(found.passed, passed...)
		if len(files) > maxNamedInFolder {
			files = []string{entry}
		}
		found.Names = append(found.Names, files...)
	}
	found.Names = found.Names[:min(len(found.Names), maxNamedIgnored)]
	return found, nil
}

// entries lists in order the ignored files, and with a slash the folders that hold nothing else. None is inside another.
func (i Ignored) entries(ctx context.Context) (entries []string, err error) {
	listed, err := i.w.inside().ignored(ctx)
	slices.Sort(listed)
	for _, entry := range listed {
		if covering(entries, entry) == "" {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// ignored lists the ignored files, and with a slash the folders that hold nothing else.
func (g git) ignored(ctx context.Context) ([]string, error) {
	return g.fields(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
}

// covering returns the one of the sorted entries that is name, or a folder above it, or "".
func covering(entries []string, name string) string {
	at, found := slices.BinarySearch(entries, name)
	if found {
		return name
	} else if at > 0 && strings.HasSuffix(entries[at-1], "/") && strings.HasPrefix(name, entries[at-1]) {
		return entries[at-1]
	}
	return ""
}

// filesNamed returns the files in root that names stand for.
func filesNamed(root string, names []string) (files []string) {
	for _, name := range names {
		switch {
		case root == "" || !filepath.IsLocal(name) || obstacle(root, name) != "":
		case strings.HasSuffix(name, "/"):
			below, _ := filesBelow(root, name)
			files = append(files, below...)
		case isFileIn(root, name):
			files = append(files, name)
		}
	}
	return files
}

// changeTime is when a file last changed in any way, in nanoseconds, or 0. Unlike the time that ls shows, no program can set it back.
func changeTime(path string) int64 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return 0
	}
	return stat.Ctim.Nano()
}

func (i Ignored) broughtList() string { return filepath.Join(gitDirOf(i.w.Path()), broughtFile) }

// markReady notes that the set-up is over, so that no ignored file that is there now counts as the agent's.
func (i Ignored) markReady(ctx context.Context) error {
	entries, err := i.entries(ctx)
	if err != nil {
		return err
	}
	brought := slices.DeleteFunc(filesNamed(i.w.Path(), entries), func(name string) bool { return !isSame(name, i.w.Path(), i.w.Checkout) })
	if err := os.WriteFile(i.broughtList(), joinFields(brought), 0o666); err != nil {
		return err
	}
	i.w.Ready = changeTime(i.broughtList()) // Files have a clock of their own, which lags the system's.
	return nil
}

// InTheWay returns those of the files for which the checkout has something that the agent did not start from.
func (i Ignored) InTheWay(files []string) []string {
	list, _ := os.ReadFile(i.broughtList()) // Without it, none is known to have been brought.
	brought := setOf(strings.Split(string(list), "\x00"))
	return slices.DeleteFunc(slices.Clone(files), func(name string) bool {
		theirs := filepath.Join(i.w.Checkout, name)
		if obstacle(i.w.Checkout, name) != "" {
			return false
		}
		return !exists(theirs) || brought[name] && changeTime(theirs) <= i.w.Ready || isSame(name, i.Root(), i.w.Checkout)
	})
}

// withFiles returns a tree with some files added as a folder has them. It passes over those that the folder lacks.
func withFiles(ctx context.Context, w *Worktree, tree, root string, files []string) (string, error) {
	files = filesNamed(root, files)
	if len(files) == 0 {
		return tree, nil
	}
	g := w.objects().with("GIT_WORK_TREE", root)
	g.dir, g.readsAgentsFiles = root, w.Sandboxed && root != w.Checkout
	scratch, _, remove, err := g.scratchIndex()
	if err != nil {
		return "", err
	}
	defer remove()
	if err := scratch.run(ctx, "read-tree", tree); err != nil {
		return "", err
	} else if err := scratch.forPaths(ctx, files, "update-index", "--add", "--replace"); err != nil {
		return "", err
	}
	return scratch.line(ctx, "write-tree", "--missing-ok") // A partial clone lacks files on purpose.
}

// Patch shows some of the files as new ones.
func (i Ignored) Patch(ctx context.Context, files []string) ([]byte, error) {
	tree, err := withFiles(ctx, i.w, i.w.Base, i.Root(), files)
	if err != nil || tree == i.w.Base {
		return nil, err
	}
	return i.w.objects().diff(ctx, i.w.Base, tree, "--unified=3")
}

// BringIgnored copies into a new worktree the ignored files that the agent of another run wrote, as far as it lacks them.
func BringIgnored(env config.Env, from artifacts.Work, to *Worktree) error {
	root := IgnoredOf(At(env, from.Place), from).Root()
	if from.IgnoredApplied {
		root = from.Place.Checkout // They may have been edited there since.
	}
	var faults []error
	for _, name := range filesNamed(root, from.Ignored) {
		if target := filepath.Join(to.Path(), name); from.Place.GitDir == to.GitDir && !exists(target) && obstacle(to.Path(), name) == "" {
			faults = append(faults, copyAll(filepath.Join(root, name), target, false))
		}
	}
	return errors.Join(faults...)
}
