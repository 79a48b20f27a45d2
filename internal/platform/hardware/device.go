// Package hardware says what engines can run on: which devices a machine has, how
// much memory each offers, and where among them an engine finds room.
package hardware

// Kind is who made a device, which decides how an engine is pointed at it.
type Kind string

// The kinds of device.
const (
	CPU    Kind = "cpu" // the processors, with the machine's own memory
	NVIDIA Kind = "nvidia"
	AMD    Kind = "amd"
	Other  Kind = "other" // a GPU that llama.cpp reaches through Metal, Vulkan or SYCL
)

// Device is a GPU, or the processors.
type Device struct {
	// ID is what the engine calls it: CUDA0 for llama.cpp, 0 for vLLM, and cpu for the processors.
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	Name string `json:"name"` // as in NVIDIA L4
	// Memory is all that it has, in bytes.
	Memory int64 `json:"memory"`
	// FP8 means that it computes in 8-bit floats, as NVIDIA's do from Ada on, and AMD's from the MI300 on.
	FP8 bool `json:"fp8"`
}

// Need is the room that one engine takes.
type Need struct {
	Devices int   `json:"devices"` // that the model is split over
	Memory  int64 `json:"memory"`  // on each of them
	Cache   int64 `json:"cache"`   // the part of Memory that holds requests' state
	// Replicas is how many copies of the engine a cluster may run, and 0 on one machine.
	Replicas int `json:"replicas,omitempty"`
}

// GPUs returns how many of a cluster's GPUs the engine may take.
func (n Need) GPUs() int { return n.Devices * n.Replicas }
