package runtime_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

// modelsCalled lists the model of each request.
func (w *world) modelsCalled() string {
	var models []string
	for _, request := range w.model.Requests() {
		models = append(models, request.Model)
	}
	return strings.Join(models, " ")
}

func TestARunKeepsItsModelWhateverTheSettingsSayLater(t *testing.T) {
	w := newWorld(t, steps(says("Done.")), "models: {default: local/free}")
	id := w.start("task", func(spec *runtime.LaunchSpec) { spec.Model = "local/small" })
	w.rests(id, artifacts.Done)
	w.configure("models: {default: local/big}")
	w.resume(id, runtime.ResumeSpec{Text: "more"})
	w.rests(id, artifacts.Done)
	fork, err := w.Fork(w.ctx, id, runtime.ForkSpec{})
	w.must(err)
	equal(t, "the fork's model", w.rests(fork.ID, artifacts.Done).Model, "local/small")
	w.resume(id, runtime.ResumeSpec{Model: "free"})
	w.rests(id, artifacts.Done)
	equal(t, "the models called", w.modelsCalled(), "small small small free")
}

func TestFallbackCarriesTheConversationToAnotherAPI(t *testing.T) {
	var broken atomic.Bool
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		broken.CompareAndSwap(false, len(request.Results()) == 2)
		if broken.Load() && request.Model == "big" {
			return scripted.Reply{Status: 401, Text: "key revoked"}
		}
		return steps(bash("echo one"), bash("echo two"), says("Done."))(request)
	}, "models: {default: local/big, fallbacks: [other/spare]}")
	settings := w.read(filepath.Join(w.home, "config.yaml"))
	run := w.rests(w.start("task"), artifacts.Done)
	equal(t, "the model", run.Model, "other/spare")
	last := w.lastRequest()
	equal(t, "the API", last.API, config.Anthropic)
	contains(t, strings.Join(last.Results(), " "), "one", "two")
	equal(t, "the settings", w.read(filepath.Join(w.home, "config.yaml")), settings)

	w.rests(w.start("the failed model is at the back for others"), artifacts.Done)
	equal(t, "the models called", w.modelsCalled(), "big big big spare spare spare spare")

	setbacks, err := w.Setbacks(w.dir)
	w.must(err)
	contains(t, fmt.Sprint(setbacks), "local/big", "key revoked")
	rekeyed, err := runtime.Open(w.env.With("LOCAL_KEY", "a-new-key"))
	w.must(err)
	setbacks, err = rekeyed.Setbacks(w.dir)
	w.must(err)
	equal(t, "the setbacks under a new key", len(setbacks), 0)
}

func TestWhichErrorsMoveOn(t *testing.T) {
	for name, test := range map[string]struct {
		reply  scripted.Reply
		called string
		state  artifacts.State
	}{
		"outage":        {scripted.Reply{Status: 503}, "big big big big big big spare", artifacts.Done},
		"auth":          {scripted.Reply{Status: 403}, "big spare", artifacts.Done},
		"billing":       {scripted.Reply{Status: 402}, "big spare", artifacts.Done},
		"quota":         {scripted.Reply{Status: 429, Code: "insufficient_quota"}, "big spare", artifacts.Done},
		"not found":     {scripted.Reply{Status: 404}, "big spare", artifacts.Done},
		"long limit":    {limited("3600"), "big spare", artifacts.Done},
		"bad request":   {scripted.Reply{Status: 400}, "big", artifacts.Failed},
		"its own fault": {says(""), "big", artifacts.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(request scripted.Request) scripted.Reply {
				if request.Model == "big" {
					return test.reply
				}
				return says("Done.")
			}, "models: {default: local/big, fallbacks: [other/spare]}")
			w.rests(w.start("task"), test.state)
			equal(t, "the models called", w.modelsCalled(), test.called)
		})
	}
}

func TestFiveRunsOutliveAUsageLimit(t *testing.T) {
	each := scripts{}
	for _, task := range []string{"a", "b", "c", "d", "e"} {
		each[task] = inTurn(limited("1"), bash("echo kept "+task), limited("2"), limited("3"), says("Done."))
	}
	w := newWorld(t, byTask(each), "  max_retry_wait: 1s", "models: {default: local/big, fallbacks: [other/spare]}")
	var ids []string
	for task := range each {
		ids = append(ids, w.start(task))
	}
	result, err := w.Wait(w.ctx, runtime.WaitSpec{Refs: ids, All: true})
	w.must(err)

	for _, run := range result.Runs {
		equal(t, "the state after a wait", run.State, artifacts.Done)
		var parked artifacts.StateChange
		for _, event := range w.events(run.ID) {
			if event.State != nil && event.State.To == artifacts.Parked {
				parked = *event.State
			}
		}
		equal(t, "the code", parked.Error.Code, artifacts.CodeUsageLimit)
		contains(t, parked.Error.Message, "resumes by itself at")
		calls := slices.DeleteFunc(w.model.Requests(), func(request scripted.Request) bool { return request.UserTexts()[0] != run.Task })
		equal(t, "the count of calls", len(calls), 5)
		equal(t, "the retry came early", calls[1].Arrived.Sub(calls[0].Arrived) < time.Second, false)
		equal(t, "the resume came early", calls[4].Arrived.Before(parked.ResumeAt), false)
		contains(t, calls[4].Results()[0], "kept "+run.Task)
	}
}

func TestARunThatWaitsForALimitCanBeMovedOrParkedForGood(t *testing.T) {
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if request.Model == "big" {
			return limited("3600")
		}
		return says("Done.")
	})
	moved, held := w.start("task"), w.start("task")
	for _, id := range []string{moved, held} {
		run := w.until(id, "is parked", func(run artifacts.Run) bool { return run.State == artifacts.Parked })
		equal(t, "minutes to go", time.Until(run.ResumeAt).Round(10*time.Minute), time.Hour)
	}
	_, err := w.Move(w.ctx, moved, "local/small")
	w.must(err)
	equal(t, "the model", w.rests(moved, artifacts.Done).Model, "local/small")
	equal(t, "the other is at rest", w.park(held).AtRest(), true)
}

func TestAWatcherResumesARunWhoseRunnerDidNotLiveToDoIt(t *testing.T) {
	w := newWorld(t, steps(says("Done.")))
	id := w.start("task")
	w.rests(id, artifacts.Done)
	w.eventually("the run is parked as before a restart", func() bool {
		owner, err := w.store().Own(id)
		if err != nil {
			return false
		}
		defer owner.Release()
		return owner.Append(artifacts.Event{State: &artifacts.StateChange{To: artifacts.Parked, ResumeAt: time.Now().Add(-time.Hour)}}) == nil
	})
	_, err := w.Watch(w.ctx)
	w.must(err)
	equal(t, "the turns", w.rests(id, artifacts.Done).Turns, 2)
}

func TestMoveTakesEffectAtTheNextCall(t *testing.T) {
	w := newWorld(t, steps(bash("touch started; until [ -e go ]; do sleep 0.02; done; echo uncut"), says("Done.")))
	id := w.start("task")
	w.appears("started")
	_, err := w.Move(w.ctx, id, "other/spare")
	w.must(err)
	w.write("go", "")
	w.rests(id, artifacts.Done)
	equal(t, "the models called", w.modelsCalled(), "big spare")
	contains(t, w.lastRequest().Results()[0], "uncut")
}

func TestAFallbackThatLacksItsKeyIsPassedOver(t *testing.T) {
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if request.Model == "big" && request.Last().Text == "more" {
			return scripted.Reply{Status: 402}
		}
		return says("Done.")
	}, "models: {default: local/big, fallbacks: [other/spare, local/small]}")
	id := w.start("task")
	w.rests(id, artifacts.Done)
	path := filepath.Join(w.home, "config.yaml")
	w.write(path, strings.Replace(w.read(path), "api: anthropic", "api: anthropic\n    api_key_env: MISSING", 1))
	w.resume(id, runtime.ResumeSpec{Text: "more"})
	equal(t, "the model", w.rests(id, artifacts.Done).Model, "local/small")
	contains(t, w.notices(id), "other/spare is passed over", "MISSING")
}
