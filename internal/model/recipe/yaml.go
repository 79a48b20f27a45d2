package recipe

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(text string) (value, error) {
	var root value
	dec := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return value{}, yamlError(err)
		}
		v, err := yamlValue(doc.Content[0], new(budget), 0)
		switch {
		case err != nil:
			return value{}, err
		case root.shape == null:
			root = v
		case v.shape != null:
			return value{}, syntaxError(doc.Line, "a second document starts here; keep one recipe in a file")
		}
	}
}

func yamlValue(node *yaml.Node, b *budget, depth int) (value, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if err := b.spend(depth); err != nil {
		return value{}, err
	}
	if node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str" {
		return value{}, syntaxError(node.Line, "YAML tags are not supported; put text that starts with ! in double quotes")
	}
	if node.Kind == yaml.ScalarNode {
		switch node.ShortTag() {
		case "!!null":
			return value{}, nil
		case "!!bool":
			return value{shape: bare, text: strings.ToLower(node.Value)}, nil
		case "!!int", "!!float":
			return value{shape: bare, text: node.Value}, nil
		default:
			return value{shape: quoted, text: node.Value}, nil
		}
	}
	children := make([]value, len(node.Content))
	for i, child := range node.Content {
		var err error
		if children[i], err = yamlValue(child, b, depth+1); err != nil {
			return value{}, err
		}
	}
	return collection(node.Kind == yaml.MappingNode, children), nil
}

var yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// yamlError recovers the line from the library's message, which leaves out line 1.
func yamlError(err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	return syntaxError(max(line, 1), "it is not valid YAML ("+clip(parts[2])+
		"); indent with spaces, and put templates in double quotes")
}
