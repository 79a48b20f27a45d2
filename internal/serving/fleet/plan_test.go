package fleet

import (
	"strings"
	"testing"
	"time"
)

func TestPlan(t *testing.T) {
	now := time.Now()
	held := func(d Deployment, age time.Duration, instance *Instance) observed {
		d.Since = now.Add(-age)
		return observed{Deployment: d, stored: true, held: true, instance: instance}
	}
	ready := Deployment{State: Ready, URL: "u", Proven: true}
	worn := Deployment{State: Ready, URL: "u", Proven: true, Deaths: maxRestarts}
	healthy, loading := &Instance{Phase: Healthy, URL: "u"}, &Instance{Phase: Loading}
	exited := &Instance{Phase: Exited, LastError: "out of memory"}

	for name, tc := range map[string]struct {
		observed  observed
		move      move
		state     State
		lastError string
	}{
		"a held deployment is started":          {held(Deployment{State: Starting}, 0, nil), start, Starting, ""},
		"a ready row with no engine is not":     {held(ready, 0, nil), start, Starting, ""},
		"a healthy engine becomes ready":        {held(Deployment{State: Starting}, 0, healthy), leave, Ready, ""},
		"a 17-minute start is no failure":       {held(Deployment{State: Starting}, 1014*time.Second, loading), leave, Starting, ""},
		"a start past the limit is":             {held(Deployment{State: Starting}, time.Hour, loading), kill, Failed, "start_timeout"},
		"one that never loaded fails at once":   {held(Deployment{State: Starting}, 0, exited), kill, Failed, "out of memory"},
		"one that has worked is restarted":      {held(ready, 0, exited), kill, Starting, "out of memory"},
		"so is one that hangs":                  {held(ready, 0, &Instance{Phase: Unhealthy}), kill, Starting, ""},
		"one that keeps dying fails":            {held(worn, time.Minute, exited), kill, Failed, "out of memory"},
		"old deaths are forgotten":              {held(worn, time.Hour, exited), kill, Starting, "out of memory"},
		"a failed one stays down":               {held(Deployment{State: Failed}, 0, nil), leave, Failed, ""},
		"an unheld engine is drained":           {observed{Deployment: ready, stored: true, instance: healthy}, drain, Starting, ""},
		"and then its row goes":                 {observed{Deployment: ready, stored: true}, forget, Ready, ""},
		"an engine that nothing owns is killed": {observed{instance: healthy}, kill, "", ""},
	} {
		move, d := plan(tc.observed, now, 30*time.Minute)
		if move != tc.move || d.State != tc.state || !strings.Contains(d.LastError, tc.lastError) {
			t.Errorf("%s: got move %d and %+v, want move %d and %s", name, move, d, tc.move, tc.state)
		}
	}
}

func TestAnEngineThatHasServedLeavesNoPromptInItsLastLines(t *testing.T) {
	for said, want := range map[string]string{
		"llama-server was killed by SIGKILL":                                              "llama-server was killed by SIGKILL",
		"vLLM exited with code 1\nValueError: cannot read 'my secret'\nValueError: again": "vLLM exited with code 1 (ValueError)",
		"llama-server exited with code 1\nllama-batch.cpp:12: GGML_ASSERT(my secret)":     "llama-server exited with code 1 (llama-batch.cpp:12, GGML_ASSERT)",
		"CrashLoopBackOff: it ended with exit code 137 (OOMKilled)\nprompt: my secret":    "CrashLoopBackOff (exit code 137, OOMKilled)",
		"KServe reports ModelLoadFailed: my secret":                                       "KServe reports ModelLoadFailed",
	} {
		if got := (Deployment{Proven: true}).died(said, time.Now()).LastError; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := (Deployment{}).died(said, time.Now()).LastError; got != said {
			t.Errorf("one that never served is left with %q, want all of %q", got, said)
		}
	}
}
