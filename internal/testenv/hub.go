package testenv

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

// SmallModel is the real model that tests and the demo use.
const SmallModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

// Hub returns the endpoint of the real Hub, once it has answered for [SmallModel].
func Hub(t testing.TB) string {
	t.Helper()
	needSlow(t, "GAUNTLET_TEST_HUB", "the Hugging Face Hub")
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/api/models/"+SmallModel, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		lack(t, "the Hub cannot be reached: "+err.Error())
		return ""
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		lack(t, "the Hub does not serve "+SmallModel+": "+resp.Status)
	}
	return endpoint
}
