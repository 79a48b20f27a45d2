package kubetest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gauntlet/internal/platform/retry"
)

type envVar struct {
	Name, Value string
	ValueFrom   struct{ SecretKeyRef *secretRef }
}

type envSource struct {
	Prefix    string
	SecretRef *secretRef
}

type secretRef struct {
	Name, Key string
	Optional  bool
}

// environment is a container's variables, by name.
type environment map[string]string

// awaitEnvironment keeps the container waiting, with the reason, while a Secret or a key is absent.
func (c *container) awaitEnvironment(ctx context.Context) (environment, bool) {
	for told := ""; ; {
		env, err := c.environment(ctx)
		if err == nil {
			return env, true
		}
		if err.Error() != told && ctx.Err() == nil {
			told = err.Error()
			c.pod.change(func() { c.state.Waiting = &stateDetail{Reason: "CreateContainerConfigError", Message: told} })
		}
		if retry.Sleep(ctx, retryDelay) != nil {
			return nil, false
		}
	}
}

func (c *container) environment(ctx context.Context) (environment, error) {
	if err := c.makeVolumes(); err != nil {
		return nil, err
	}
	env := environment{}
	for _, source := range c.EnvFrom {
		data, err := c.readSecret(ctx, source.SecretRef)
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[source.Prefix+key] = string(value)
		}
	}
	for _, v := range c.Env {
		ref := v.ValueFrom.SecretKeyRef
		if ref == nil {
			env[v.Name] = c.localPath(env.expand(v.Value))
			continue
		}
		data, err := c.readSecret(ctx, ref)
		if err != nil {
			return nil, err
		}
		if value, ok := data[ref.Key]; ok {
			env[v.Name] = string(value)
		} else if !ref.Optional {
			return nil, fmt.Errorf("couldn't find key %s in Secret %s", ref.Key, ref.Name)
		}
	}
	return env, nil
}

func (c *container) readSecret(ctx context.Context, ref *secretRef) (map[string][]byte, error) {
	if ref == nil {
		return nil, fmt.Errorf("container %s takes variables from something other than a Secret, which this node cannot do", c.Name)
	}
	object, err := c.pod.node.ns.in(secrets).Get(ctx, ref.Name, meta.GetOptions{})
	if err != nil {
		if ref.Optional {
			err = unlessGone(err)
		}
		return nil, err
	}
	var secret struct{ Data map[string][]byte }
	err = decode(object, &secret)
	return secret.Data, err
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand does what Kubernetes does to arguments and values: $(NAME) is replaced, and $$ is one $.
func (e environment) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := e[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

func (e environment) pairs() []string {
	var pairs []string
	for name, value := range e {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// makeVolumes gives each emptyDir a folder.
func (c *container) makeVolumes() error {
	for _, volume := range c.pod.spec.Volumes {
		if volume.EmptyDir != nil {
			if err := os.MkdirAll(filepath.Join(c.pod.dir, volume.Name), 0o700); err != nil {
				return err
			}
		}
	}
	return nil
}

// localPath points a value that is a path in a volume at that volume's folder, and leaves any other as it is.
func (c *container) localPath(value string) string {
	for _, mount := range c.VolumeMounts {
		if within, ok := strings.CutPrefix(value+"/", mount.MountPath+"/"); ok {
			return filepath.Join(c.pod.dir, mount.Name, within)
		}
	}
	return value
}
