// Command compare times `gauntlet compare`, from its start to its exit, on three models and a judge that answer at once.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

func main() {
	gauntlet := flag.String("gauntlet", "./gauntlet", "the `program` to time")
	sizes := flag.String("prompts", "500,5000", "the `numbers` of prompts")
	flag.Parse()
	fmt.Println("prompts\tcalls\tseconds\tcalls a second\tpeak MB")
	for size := range strings.SplitSeq(*sizes, ",") {
		prompts, err := strconv.Atoi(size)
		if err == nil {
			err = measure(context.Background(), *gauntlet, prompts)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func measure(ctx context.Context, gauntlet string, prompts int) error {
	var calls atomic.Int64
	stub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(w, r, calls.Add(1)) }))
	defer stub.Close()
	folder, err := os.MkdirTemp("", "gauntlet-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	var lines strings.Builder
	for i := range prompts {
		fmt.Fprintf(&lines, "{\"prompt\": \"Question %d: how do I get from the harbour to the old town, and what should I see on the way?\"}\n", i)
	}
	file := filepath.Join(folder, "prompts.jsonl")
	if err := os.WriteFile(file, []byte(lines.String()), 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, gauntlet, "compare", "endpoint:a", "endpoint:b", "endpoint:c", "--judge", "endpoint:judge",
		"--prompts", file, "--data", filepath.Join(folder, "data"), "-o", filepath.Join(folder, "report.html"))
	for _, name := range []string{"a", "b", "c", "judge"} {
		prefix := "GAUNTLET_ENDPOINTS_" + strings.ToUpper(name)
		cmd.Env = append(cmd.Env, prefix+"_URL="+stub.URL, prefix+"_MODEL="+name, prefix+"_DIALECT=openai")
	}
	start := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	took := time.Since(start).Seconds()
	if want := int64(prompts) * (3 + 3*2); calls.Load() != want {
		return fmt.Errorf("it made %d calls, not %d", calls.Load(), want)
	}
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	fmt.Printf("%d\t%d\t%.1f\t%.0f\t%d\n", prompts, calls.Load(), took, float64(calls.Load())/took, usage.Maxrss*1024/1e6) // Linux gives KiB
	return nil
}

// answer gives each model's call a reply of its own, and the judge's a tie.
func answer(w http.ResponseWriter, r *http.Request, number int64) {
	request, _ := io.ReadAll(r.Body)
	text := fmt.Sprintf("Route %d: %s", number, strings.Repeat("Follow the river past the market. ", 12))
	if gjson.GetBytes(request, "model").Str == "judge" {
		text = `{"reason": "Both give the same route.", "winner": "tie"}`
	}
	if gjson.GetBytes(request, "stream").Bool() {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\": [{\"delta\": {\"content\": %q}, \"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n", text)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}, "finish_reason": "stop"}]}`, text)
}
