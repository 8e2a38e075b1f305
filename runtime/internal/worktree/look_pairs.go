package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// Pair is the work at two places of one repository. The changes of the first are merged into the tree of the second.
type Pair [2]artifacts.Place

// mergesAtOnce is how many merges one call of git makes, so that it ends well within its deadline.
const mergesAtOnce = 1000

// Conflicts returns for each pair the paths in which it does not merge. It starts two processes for a thousand pairs.
func (l *Look) Conflicts(ctx context.Context, pairs []Pair) (conflicts [][]string, err error) {
	for len(conflicts) < len(pairs) {
		batch := pairs[len(conflicts):min(len(pairs), len(conflicts)+mergesAtOnce)]
		found, err := l.mergeAll(ctx, batch)
		if exitedWith(err, 129) { // git 2.38 makes one merge at a time.
			found, err = l.mergeEach(ctx, batch)
		}
		if err != nil {
			return nil, err
		}
		conflicts = append(conflicts, found...)
	}
	return conflicts, nil
}

func (l *Look) mergeEach(ctx context.Context, pairs []Pair) ([][]string, error) {
	conflicts := make([][]string, len(pairs))
	for i, pair := range pairs {
		var err error
		if conflicts[i], _, err = l.At(pair[0]).TryMerge(ctx, pair[1].Tree); err != nil {
			return nil, err
		}
	}
	return conflicts, nil
}

// mergeAll names each base by making it the parent of both sides.
func (l *Look) mergeAll(ctx context.Context, pairs []Pair) ([][]string, error) {
	g := l.At(pairs[0][0]).objects()
	var texts []string
	for _, pair := range pairs {
		texts = append(texts, commitText(pair[1].Tree, pair[0].Base, "ours"), commitText(pair[0].Tree, pair[0].Base, "theirs"))
	}
	commits, err := l.storeCommits(ctx, g, texts)
	if err != nil {
		return nil, err
	}
	var input []byte
	for i := range pairs {
		input = fmt.Appendf(input, "%s %s\n", commits[texts[2*i]], commits[texts[2*i+1]])
	}
	out, err := g.withInput(input).output(ctx, "merge-tree", "--stdin", "-z", "--name-only", "--no-messages")
	if err != nil {
		return nil, err
	}
	// Each merge prints its status, its tree and the paths that conflict, and then an empty field.
	var conflicts [][]string
	for merge := range strings.SplitSeq(strings.TrimSuffix(string(out), "\x00\x00"), "\x00\x00") {
		if fields := strings.Split(merge, "\x00"); len(fields) >= 2 {
			conflicts = append(conflicts, fields[2:])
		}
	}
	if len(conflicts) != len(pairs) {
		return nil, fmt.Errorf("git merge-tree printed %d results for %d merges", len(conflicts), len(pairs))
	}
	return conflicts, nil
}

func commitText(tree, parent, message string) string {
	const who = "muster <muster@localhost> 4000000000 +0000" // git walks the history by date, and stops soonest from late commits.
	return fmt.Sprintf("tree %s\nparent %s\nauthor %s\ncommitter %[3]s\n\n%s\n", tree, parent, who, message)
}

// storeCommits returns the id of the commit that each text is.
func (l *Look) storeCommits(ctx context.Context, g git, texts []string) (map[string]string, error) {
	commits := map[string]string{}
	var distinct []string
	var paths []byte
	for _, text := range texts {
		if _, listed := commits[text]; listed {
			continue
		}
		path := filepath.Join(l.scratch, "commit-"+strconv.Itoa(len(distinct)))
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return nil, fmt.Errorf("write a temporary file: %w", err)
		}
		commits[text], distinct, paths = "", append(distinct, text), fmt.Appendln(paths, path)
	}
	out, err := g.withInput(paths).line(ctx, "hash-object", "-w", "-t", "commit", "--no-filters", "--stdin-paths")
	if err != nil {
		return nil, err
	}
	ids := strings.Fields(out)
	if len(ids) != len(distinct) {
		return nil, fmt.Errorf("git hash-object printed %d ids for %d commits", len(ids), len(distinct))
	}
	for i, text := range distinct {
		commits[text] = ids[i]
	}
	return commits, nil
}
