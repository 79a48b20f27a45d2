package console

import (
	"regexp"
	"strings"
)

// webHints rewrites the next steps that messages give for the command line. They apply in turn.
var webHints = []struct {
	cli *regexp.Regexp
	web string
}{
	{command("list"), "the Submissions page"},
	{command("comparisons"), "the Comparisons page"},
	{command("characters list"), "the Characters page"},
	{command("invite list"), "the comparison's list of invitations"},
	{command("keys list"), "the Operator page"},
	{command("submit"), "the submit form"},
	{command("promote"), "the Promote button"},
	{command("deactivate"), "a deactivation"},
	{command("teardown"), "a teardown"},
	{regexp.MustCompile(`give it with --hf-token or HF_TOKEN`), "give it as the Hub token"},
	{regexp.MustCompile(`'s --hf-token`), "'s Hub token"},
	{regexp.MustCompile(`(an )?--hf-token`), "a Hub token"},
	{regexp.MustCompile(`, or with --base`), ""},
	{regexp.MustCompile(`with --force`), "by force, from the command line"},
	// No page does what these do.
	{command("(?:arenas|backup|doctor|engine|evaluate|login|reward)"), "the command “$1”"},
	{regexp.MustCompile("`([^`\n]+)`"), "“$1”"},
}

func command(name string) *regexp.Regexp {
	return regexp.MustCompile("`(gauntlet " + name + "(?: [^`]*)?)`")
}

// forWeb returns one of the server's messages as a page shows it.
func forWeb(text string) string {
	if !strings.Contains(text, "`") && !strings.Contains(text, "--") {
		return text
	}
	for _, hint := range webHints {
		text = hint.cli.ReplaceAllString(text, hint.web)
	}
	return text
}
