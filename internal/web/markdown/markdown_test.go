package markdown_test

import (
	"strings"
	"testing"

	"gauntlet/internal/web/markdown"
)

func TestFormattingIsDrawnAndAllElseStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"**bold**\nnext":                 "<strong>bold</strong><br>\nnext",
		"```go\na < b\n```":              "<pre><code class=\"language-go\">a &lt; b\n</code></pre>",
		"|a|\n|-:|\n|1|":                 `<td align="right">1</td>`,
		"<script>alert(1)</script>":      "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"use <b>List<T></b>":             "use &lt;b&gt;List&lt;T&gt;&lt;/b&gt;",
		"![cat](https://example.com/c)":  "<p>![cat](https://example.com/c)</p>",
		"[here](javascript:alert(1))":    "<p>[here](javascript:alert(1))</p>",
		"[1]: https://example.com/paper": "<p>[1]: https://example.com/paper</p>",
		"```\"><img\nx\n```":             `class="language-&quot;&gt;&lt;img"`,
	} {
		var got strings.Builder
		if err := markdown.Render(text).Render(t.Context(), &got); err != nil || !strings.Contains(got.String(), want) {
			t.Errorf("%q became %q (%v), which lacks %q", text, got.String(), err, want)
		}
	}
}
