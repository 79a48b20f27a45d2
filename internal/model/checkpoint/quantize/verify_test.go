package quantize

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

func TestAWrongCodeOrScaleIsCaught(t *testing.T) {
	raw := encoded(safetensors.BF16, gaussian(0, 128))
	eachMode(t, func(t *testing.T, mode Mode) {
		var c coder
		c.use(formats[mode], safetensors.BF16, 128)
		codes, scales := make([]byte, 128*c.format.bits/8), make([]byte, 2)
		_, err := c.code(codes, scales, raw)
		check(t, err)
		for _, wrong := range [][2][]byte{
			{append([]byte{0x7f}, codes[1:]...), scales},
			{bytes.Repeat(codes[:1], len(codes)), scales},
			{codes, {scales[0] ^ 0x80, scales[1]}},
		} {
			_, err := c.check(wrong[0], wrong[1])
			requireError(t, err, "came out wrong")
		}
	})
}

func TestAFaultyKernelFailsTheWrite(t *testing.T) {
	sound, faulty := vector, *vector
	faulty.encodeInt4 = func(dst []byte, values []float32) {
		sound.encodeInt4(dst, values)
		dst[len(dst)-1] ^= 0x80
	}
	vector = &faulty
	t.Cleanup(func() { vector = sound })
	f := newFixture(shapes{upProj: {4, 128}})
	_, err := f.model(t, W4A16).Write(t.Context(), t.TempDir(), f.files, nil)
	requireError(t, err, upProj, "came out wrong")
}

func TestAnyByteOfATensorChangedOnDiskIsCaught(t *testing.T) {
	f := newFixture(shapes{upProj: {2, 128}, "model.norm.weight": {8}})
	m := f.model(t, W4A16)
	for name, tensor := range f.write(t, m).tensors {
		dir := t.TempDir()
		_, err := m.Write(t.Context(), dir, f.files, func(done int64) {
			if done == m.Size() {
				content := readFile(t, dir, tensor.file)
				content[tensor.Offset+tensor.Size-1] ^= 1
				check(t, os.WriteFile(filepath.Join(dir, tensor.file), content, 0o644))
			}
		})
		requireError(t, err, name[:len("model.norm.weight")], errChanged.Error())
	}
}

func TestAHeaderOrIgnoreListThatWouldMisleadVLLMIsCaught(t *testing.T) {
	const shard = "model.safetensors"
	f := newFixture(shapes{layer0 + "mlp.gate_proj.weight": {4, 128}, layer0 + "mlp.gate.weight": {4, 128}})
	for _, c := range []struct{ file, old, new, want string }{
		{shard, "weight_scale", "weight_scalf", "weight_scale is missing"},
		{shard, "[4,1]", "[1,4]", "not as planned"},
		{shard, "[4,1]", "[5,1]", "which is wrong for BF16"},
		{configName, `"lm_head"`, `"re:.*mlp.gate"`, "mlp.gate_proj and the ignore list disagree"},
		{configName, `mlp.gate"`, `mlp.router"`, "mlp.gate and the ignore list disagree"},
	} {
		m := f.model(t, FP8)
		dir, l := f.write(t, m).dir, m.layOut(m.shards()[0])
		check(t, m.verify(dir, shard, l))
		changed := bytes.Replace(readFile(t, dir, c.file), []byte(c.old), []byte(c.new), 1)
		check(t, os.WriteFile(filepath.Join(dir, c.file), changed, 0o644))
		requireError(t, m.verify(dir, shard, l), c.want)
	}
}
