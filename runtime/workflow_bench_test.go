package runtime_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

// BenchmarkWorkflow times children of five tool turns, each in a lane, from the launch to the end.
func BenchmarkWorkflow(b *testing.B) {
	model, err := scripted.Start(func(request scripted.Request) scripted.Reply {
		if len(request.Results()) < 5 {
			return scripted.Tool("ls", struct{}{})
		}
		return says("done")
	})
	if err != nil {
		b.Fatal(err)
	}
	defer model.Close()
	for _, children := range []int{32, 100, 1000} {
		b.Run(fmt.Sprint(children), func(b *testing.B) {
			home := b.TempDir()
			settings := fmt.Sprintf("providers: {local: {base_url: %q}}\nmodels: {default: local/big}\n", model.BaseURL(config.OpenAIChat))
			if err := os.WriteFile(filepath.Join(home, "config.yaml"), []byte(settings), 0o600); err != nil {
				b.Fatal(err)
			}
			fleet, err := runtime.Open(config.Env{"MUSTER_HOME=" + home})
			if err != nil {
				b.Fatal(err)
			}
			var id string
			for b.Loop() {
				launched, err := fleet.LaunchWorkflow(b.Context(), runtime.WorkflowSpec{
					Args: json.RawMessage(fmt.Sprint(children)), Defaults: runtime.LaunchSpec{Cwd: b.TempDir()},
					Script: `await runs.lanes(Array.from({length: args}, (_, key) => ({key, stages: [{agent: "scout", task: "Look"}]})))`,
				})
				if err != nil {
					b.Fatal(err)
				}
				id = launched.Run.ID
				result, err := fleet.Wait(b.Context(), runtime.WaitSpec{Refs: []string{id}})
				if err != nil || result.Runs[0].State != artifacts.Done || result.Runs[0].Progress.Failed > 0 {
					b.Fatalf("got %+v and %v", result, err)
				}
			}
			dir := artifacts.NewStore(fleet.Paths().State).Dir(id)
			lock, err := filelock.Await(b.Context(), dir, filelock.Shared) // The runner writes until it lets go.
			if err != nil {
				b.Fatal(err)
			}
			defer filelock.Release(lock)
			b.ReportMetric(bytesIn(dir), "own-bytes")
		})
	}
}

func bytesIn(dir string) (size float64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error { // It never fails.
		if err == nil && info.Mode().IsRegular() {
			size += float64(info.Size())
		}
		return nil
	})
	return size
}
