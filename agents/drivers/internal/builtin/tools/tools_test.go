package tools

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/fileview"
)

func TestWalkIgnoresWhatGitIgnores(t *testing.T) {
	root := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Env = root, []string{"HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	git("init", "-q")
	files := map[string]string{
		".gitignore":        "\uFEFF*.log\r\n# note\n!keep.log\n/top\ncache/\ndoc/*.html\n**/gen/**\n!**/gen/kept\n{a,b}\n\\#hash\nspace\\ \ntrail  \n[0-9].tmp\n",
		"sub/.gitignore":    "!again.log\n/local\n",
		".git/info/exclude": "private\n",
	}
	for _, dir := range []string{"", "sub/", "sub/deep/"} {
		for name := range strings.SplitSeq("x.log,keep.log,again.log,top,local,cache/f,doc/a.html,doc/in/b.html,gen/f,gen/kept,a,#hash,space ,trail,1.tmp,x.tmp,private", ",") {
			files[dir+name] = ""
		}
		files[dir+"{a,b}"] = ""
	}
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, dir := range []string{".", "sub", "sub/deep"} {
		want := strings.Split(strings.TrimSuffix(git("-C", dir, "ls-files", "-z", "--others", "--exclude-standard"), "\x00"), "\x00")
		var got []string
		_, err := walk(t.Context(), fileview.View{}, filepath.Join(root, dir), func(_, relative string, entry fs.DirEntry) error {
			if !entry.IsDir() {
				got = append(got, relative)
			}
			return nil
		})
		slices.Sort(got)
		slices.Sort(want)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("in %s: got %q, %v\nwant %q", dir, got, err, want)
		}
	}
}

func TestEditOfAFileWithCRLFEqualsThatOfACleanOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(most int) string {
		data := make([]byte, 1+random.IntN(most))
		for i := range data {
			data[i] = "ab \n"[random.IntN(4)]
		}
		return string(data)
	}
	saved := func(text string) string { return bom + strings.ReplaceAll(text, "\n", "\r\n") }
	edits := 0
	for range 3000 {
		content, oldText, newText := text(20)+"\n", text(4), text(4)
		clean, cleanErr := replaceOnce(content, oldText, newText)
		got, err := replaceOnce(saved(content), oldText, newText)
		if (err == nil) != (cleanErr == nil) || (err == nil && (got != saved(clean) || clean != strings.Replace(content, oldText, newText, 1))) {
			t.Fatalf("%q with %q for %q: got %q, %v; the clean file gave %q, %v", content, newText, oldText, got, err, clean, cleanErr)
		}
		if err == nil {
			edits++
		}
	}
	if edits < 100 {
		t.Fatalf("only %d edits were tried", edits)
	}
}

func TestOutputKeepsItsEndsHoweverItIsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, size := range []int{0, headSize, maxOutput, maxOutput + 1, 10 * maxOutput} {
		data := make([]byte, size)
		for i := range data {
			data[i] = 'a' + byte(random.IntN(26))
		}
		out := Workspace{Dir: t.TempDir()}.newOutput()
		for piece := range slices.Chunk(data, 1+random.IntN(maxOutput)) {
			_, _ = out.Write(piece)
		}
		got := out.finish()
		if size <= maxOutput {
			if got != string(data) {
				t.Errorf("%d bytes were changed", size)
			}
			continue
		}
		saved, err := os.ReadFile(out.file.Name())
		if err != nil || !bytes.Equal(saved, data) || !strings.HasPrefix(got, string(data[:headSize])) || !strings.HasSuffix(got, string(tailOf(data))) {
			t.Errorf("%d bytes lost their head, their tail or their file: %v", size, err)
		}
	}
}

func TestOutputTakesBoundedMemory(t *testing.T) {
	out, piece := Workspace{Dir: t.TempDir()}.newOutput(), bytes.Repeat([]byte("x"), 50_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 1000 {
		_, _ = out.Write(piece)
	}
	out.finish()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
		t.Errorf("50 MB of output allocated %d bytes", used)
	}
}

func TestOutputIsNotSavedPastTheRunsLimit(t *testing.T) {
	w := Workspace{Dir: t.TempDir()}
	first := w.newOutput()
	_, _ = first.Write(make([]byte, 2*maxOutput))
	first.finish()
	if err := os.Truncate(first.file.Name(), maxSavedInRun); err != nil {
		t.Fatal(err)
	}
	if got := w.bounded(strings.Repeat("x", 2*maxOutput)); !strings.Contains(got, "could not be saved") || len(got) > maxOutput+200 {
		t.Errorf("got %d bytes that do not say that the rest was not saved", len(got))
	}
}

func TestWriteThatFailsHalfwayChangesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.txt")
	if err := os.WriteFile(path, []byte("precious"), 0o644); err != nil {
		t.Fatal(err)
	}
	// A limit on the size of files fails a write as a full disk does.
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	failure := replaceFile(fileview.View{}, path, make([]byte, 2<<20))
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	if failure == nil || string(content) != "precious" || len(entries) != 1 {
		t.Errorf("got %v, the content %.20q and the files %v", failure, content, entries)
	}
}
