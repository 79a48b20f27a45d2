package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/web/api"
)

func (c *cli) chatCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "chat ID [MESSAGE]",
		Short: "Chat with one submission",
		Long:  "Send one message, or else each line of standard input as a turn of one conversation. Ctrl-D ends it.",
		Args:  cobra.RangeArgs(1, 2),
	}
	who := cmd.Flags().String("character", string(character.BuiltIn()[0].ID), "the `id` of the character that it plays, as 'gauntlet characters' lists it")
	verbose := cmd.Flags().BoolP("verbose", "v", false, "also show the exact prompt and every candidate")
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		opening, err := server.Opening(ctx, character.ID(*who), "")
		if err != nil {
			return err
		}
		s := chatSession{cli: c, server: server, id: submission.ID(args[0]), conversation: opening, verbose: *verbose}
		if len(args) == 2 {
			return s.turn(ctx, args[1])
		}
		record, err := server.Get(ctx, s.id)
		if err != nil {
			return err
		}
		s.id = record.SubmissionID
		return s.converse(ctx)
	})
}

type chatSession struct {
	*cli
	server       client.Client
	id           submission.ID
	conversation prompt.Conversation
	verbose      bool
}

func (s *chatSession) converse(ctx context.Context) error {
	cue := io.Discard
	if isTerminal(s.stdin) {
		cue = s.stderr
	}
	for _, greeting := range s.conversation.ChatHistory {
		fmt.Fprintf(cue, "%s: %s\n", greeting.Sender, inert(greeting.Message))
	}

	// Reading cannot be cancelled, so it runs aside and Ctrl-C need not wait for it.
	lines, input := make(chan string), bufio.NewScanner(s.stdin)
	go func() {
		defer close(lines)
		for input.Scan() {
			lines <- input.Text()
		}
	}()
	for {
		fmt.Fprint(cue, "You: ")
		select {
		case <-ctx.Done():
			return ctx.Err()
		case line, more := <-lines:
			if !more {
				return input.Err()
			}
			if strings.TrimSpace(line) == "" {
				continue
			}
			if err := s.turn(ctx, line); err != nil {
				return err
			}
		}
	}
}

func (s *chatSession) turn(ctx context.Context, message string) error {
	talk := &s.conversation
	talk.ChatHistory = append(talk.ChatHistory, prompt.Message{Sender: talk.UserName, Message: message})
	answer, err := s.server.Chat(ctx, s.id, *talk)
	if err != nil {
		return err
	}
	talk.ChatHistory = append(talk.ChatHistory, prompt.Message{Sender: talk.BotName, Message: answer.ModelOutput})
	if s.verbose {
		explain(s.stderr, answer)
	}
	if answer.Dropped.Messages > 0 {
		fmt.Fprintf(s.stderr, "The %d oldest messages did not fit, and were left out.\n", answer.Dropped.Messages)
	}
	if answer.CutOff {
		defer fmt.Fprintln(s.stderr, "The reply was cut off at max_output_tokens.")
	}
	return s.print(answer, func(w io.Writer) { fmt.Fprintf(w, "%s: %s\n", talk.BotName, inert(answer.ModelOutput)) })
}

func explain(w io.Writer, answer api.Chat) {
	fmt.Fprintf(w, "--- the prompt, %d tokens ---\n%s\n--- the candidates, in %.2fs ---\n", answer.PromptTokens, inert(answer.ModelInput), answer.Seconds)
	if answer.Thinking != "" {
		fmt.Fprintf(w, "%7s  %q\n", "thought", answer.Thinking)
	}
	for _, candidate := range answer.Candidates {
		fmt.Fprintf(w, "%7s  %q\n", orDash("%.3f", candidate.Reward), candidate.Text)
	}
}
