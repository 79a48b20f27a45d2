package llamacpp

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/testenv"
)

func TestTheRealServerTellsItsVersionAndFeatures(t *testing.T) {
	install, err := Find(testenv.LlamaCpp(t))
	must(t, err)
	report, err := install.Inspect(t.Context())
	must(t, err)
	if report.Version == "unknown" || len(report.CPUFeatures) == 0 {
		t.Errorf("got %+v", report)
	}
}

func TestInspectSaysWhyAServerDoesNotRun(t *testing.T) {
	install := writeInstall(t, t.TempDir())
	writeProgram(t, install.Server, "echo libgomp.so.1: cannot open shared object file >&2; exit 127")
	_, err := install.Inspect(t.Context())
	wantFault(t, err, "llama_cpp_broken", "libgomp.so.1")
}

func TestTheReportTellsGPUsFromLibrariesAndNoticesMissingAVX2(t *testing.T) {
	const plain = `version: 1 (3c585b3)
Available devices:
  BLAS: MKL (0 MiB, 0 MiB free)
0.00.005.564 I   - CPU     : Intel(R) Xeon(R) Processor @ 2.00GHz (24102 MiB, 24102 MiB free)
0.00.005.617 I system_info: n_threads = 1 (n_threads_batch = 1) / 2 | CPU : SSE3 = 1 | OPENMP = 1 |
`
	const cuda = `version: 9222 (9a532ae4b)
Available devices:
  CUDA0: NVIDIA L4 (22478 MiB, 22290 MiB free)
system_info: n_threads = 4 / 8 | CUDA : USE_GRAPHS = 1 | CPU : SSE3 = 1 | AVX2 = 1 |
`
	for _, tt := range []struct {
		output  string
		hasAVX2 bool
		want    Report
	}{
		{plain, true, Report{Version: "1 (3c585b3)", CPUFeatures: []string{"SSE3", "OPENMP"}, LacksAVX2: true}},
		{plain, false, Report{Version: "1 (3c585b3)", CPUFeatures: []string{"SSE3", "OPENMP"}}},
		{cuda, true, Report{Version: "9222 (9a532ae4b)", CPUFeatures: []string{"SSE3", "AVX2"}, GPUs: []string{"CUDA0: NVIDIA L4"}}},
		{"", true, Report{Version: "unknown"}},
	} {
		if diff := cmp.Diff(tt.want, parseReport(tt.output, tt.hasAVX2)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestABackEndThatFailsInSilenceIsTracedToItsLibrary(t *testing.T) {
	path, _ := bareMachine(t)
	install := writeInstall(t, t.TempDir())
	writeProgram(t, install.Server, `echo "system_info: n_threads = 2 / 2 | "; echo loading model`)
	writeProgram(t, filepath.Join(filepath.Dir(install.Server), "libggml-cpu-haswell.so"), "")
	writeProgram(t, filepath.Join(path, "ldd"), `case $1 in */libggml-cpu-haswell.so) echo "	libgomp.so.1 => not found"; esac`)
	_, err := install.Inspect(t.Context())
	wantFault(t, err, codeBroken, "lacks libgomp.so.1 (libgomp1 on Debian and Ubuntu)")
}
