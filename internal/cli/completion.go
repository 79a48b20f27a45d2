package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/model/recipe"
)

// completionTimeout keeps a slow server from hanging the shell.
const completionTimeout = 3 * time.Second

// complete teaches the scripts of `gauntlet completion` the commands' arguments and their flags' values.
func (c *cli) complete(root *cobra.Command) {
	ids := c.fromServer(submissionChoices)
	statuses := oneOf("pending", "deployed", "failed", "inactive", "torndown")
	engines, quantizations := oneOf("vllm", "llama.cpp"), recipe.Choices("quantization")
	values := map[string]map[string]cobra.CompletionFunc{
		"check":       {"set": assignmentChoices},
		"compare":     {"set": assignmentChoices, "require": oneOf("better", "no-worse")},
		"submit":      {"set": assignmentChoices},
		"resubmit":    {"set": assignmentChoices},
		"list":        {"status": statuses},
		"wait":        {"for": oneOf(forDeployed, forVerdict), "timeout": cobra.NoFileCompletions},
		"chat":        {"character": c.fromServer(characterChoices)},
		"leaderboard": {"status": statuses, "ranking-group": oneOf("single", "blended"), "by": oneOf("model_group", "developer")},
		"inspect":     {"engine": engines, "quantization": oneOf(quantizations...)},
		"quantize":    {"engine": engines, "mode": oneOf(slices.DeleteFunc(slices.Clone(quantizations), func(q string) bool { return q == "auto" })...)},
		"export":      {"format": oneOf("votes", "csv", "pairs"), "submission": ids, "against": ids},
		"simulate":    {"goal": oneOf("better", "no_worse"), "rule": oneOf("default", "personal", "fixed")},
		"keys create": {"role": oneOf("admin", "developer", "app")},
	}

	cobra.CheckErr(root.RegisterFlagCompletionFunc("arena", c.fromServer(arenaChoices)))

	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		name := strings.TrimPrefix(cmd.CommandPath(), root.Name()+" ")
		switch args := strings.Fields(cmd.Use)[1:]; {
		case len(args) == 0:
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		case name == "keys revoke":
			cmd.ValidArgsFunction = firstArg(c.fromServer(keyChoices))
		case name == "arenas edit", name == "arenas show":
			cmd.ValidArgsFunction = firstArg(c.fromServer(arenaChoices))
		case name == "characters delete":
			cmd.ValidArgsFunction = firstArg(c.fromServer(characterChoices))
		case args[0] == "ID" && cmd.Parent() == root:
			cmd.ValidArgsFunction = firstArg(ids)
		}
		for flag, choices := range values[name] {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, choices)) // it fails only for a flag that the command lacks
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	for _, cmd := range root.Commands() {
		visit(cmd)
	}
}

func oneOf(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

func firstArg(choices cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return choices(cmd, args, start)
	}
}

func assignmentChoices(_ *cobra.Command, _ []string, start string) ([]string, cobra.ShellCompDirective) {
	if strings.Contains(start, "=") {
		return recipe.Suggest(start), cobra.ShellCompDirectiveNoFileComp
	}
	return recipe.Suggest(start), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// fromServer offers nothing when the server cannot be asked: an error would garble the line being typed.
func (c *cli) fromServer(list func(context.Context, client.Client) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, start string) (choices []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		if server, err := c.connect(); err == nil {
			choices = slices.DeleteFunc(list(ctx, server), func(choice string) bool { return !strings.HasPrefix(choice, start) })
		}
		return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func submissionChoices(ctx context.Context, server client.Client) (choices []string) {
	records, _ := server.List(ctx, "")
	for _, r := range records {
		choices = append(choices, cobra.CompletionWithDesc(string(r.SubmissionID), r.DisplayName+", "+string(r.Status)))
	}
	return choices
}

func characterChoices(ctx context.Context, server client.Client) (choices []string) {
	characters, _ := server.Characters(ctx)
	for _, c := range characters {
		choices = append(choices, cobra.CompletionWithDesc(string(c.ID), c.Name))
	}
	return choices
}

func keyChoices(ctx context.Context, server client.Client) (choices []string) {
	keys, _ := server.Keys(ctx)
	for _, key := range keys {
		choices = append(choices, cobra.CompletionWithDesc(string(key.ID), key.Owner+", "+string(key.Role)))
	}
	return choices
}

func arenaChoices(ctx context.Context, server client.Client) (choices []string) {
	server.Arena = "" // which is only half typed
	arenas, _ := server.Arenas(ctx)
	for _, a := range arenas {
		choices = append(choices, cobra.CompletionWithDesc(string(a.Name), string(a.State)))
	}
	return choices
}
