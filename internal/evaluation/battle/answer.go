package battle

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// A battle's errors name no engine, since that could tell a voter who is in it.
var (
	errNoContestants = fault.New(fault.Unavailable, "no_contestants", "no submission is ready to answer").WithHint("wait for one to be deployed, or submit one")
	errNoReply       = fault.New(fault.Unavailable, "no_reply", "no contestant could answer").WithHint("try again shortly")
	errBusy          = fault.New(fault.Busy, "arena_busy", "the engines are full").WithHint("try again shortly")
	errUnfit         = fault.New(fault.Invalid, "conversation_unfit", "the conversation cannot be made into a prompt").WithHint("shorten its names, or give it a message")
	errRejected      = fault.New(fault.Invalid, "conversation_unfit", "the engines rejected the conversation").WithHint("change its last message")
	errTooLong       = fault.New(fault.Invalid, reply.CodeTooLong, "the system prompt and the newest message exceed the maximum context length of every contestant").WithHint("shorten them")
	errUnsupported   = fault.New(fault.Invalid, reply.CodeUnsupported, "no contestant can do what this request needs").WithHint("leave out its tools or response_format, or submit a model that has them")

	errBlank = fault.New(fault.Unavailable, "blank_reply", "its reply was blank")
)

// An attempt is one contestant's reply to a conversation, or why it gave none.
type attempt struct {
	by submission.Submission
	reply.Reply
	err error
}

// drawAndAnswer draws again, without them, for as long as the conversation suits none of those who were drawn.
func (bs *Battles) drawAndAnswer(ctx context.Context, in account.Arena, request Request, draw drawFunc, onText func(string)) (match, []attempt, error) {
	var unfit []submission.ID
	var tooLongFor int // a max_input_tokens up to this is not worth trying
	var refusal error
	needs := request.Conversation.Needs()
	suits := func(s *submission.Submission) bool {
		if !s.Abilities().Covers(needs) {
			refusal = cmp.Or[error](refusal, errUnsupported)
			bs.noteLeftOut(ctx, s, needs)
			return false
		}
		return unfit == nil || !slices.Contains(unfit, s.ID) && (s.Params().MaxInputTokens == 0 || s.Params().MaxInputTokens > tooLongFor)
	}
	for {
		m, err := draw(ctx, in, suits)
		if errors.Is(err, errNoContestants) && refusal != nil {
			return nil, nil, refusal
		} else if err != nil {
			return nil, nil, err
		}
		replies, err := bs.answer(ctx, m, request, onText)
		if !isUnfit(err) {
			return m, replies, err
		}
		refusal = err
		for _, s := range m {
			if unfit = append(unfit, s.ID); isTooLong(err) && s.Kind != submission.Blend {
				tooLongFor = max(tooLongFor, s.Params().MaxInputTokens-1)
			}
		}
	}
}

// noteLeftOut tells a submission's owner, once in this process, which requests it is not drawn for.
func (bs *Battles) noteLeftOut(ctx context.Context, s *submission.Submission, needs prompt.Abilities) {
	lacks := "JSON output"
	if needs.Tools && !s.Abilities().Tools {
		lacks = "tools"
	}
	if _, noted := bs.leftOut.LoadOrStore(string(s.ID)+lacks, true); !noted {
		_ = bs.warn(ctx, s.ID, "Left out of the draw for requests that need %s, with no failure counted", lacks) // its record says so too
	}
}

// answer returns the replies of the contestants that gave one, and counts a failure against the others.
func (bs *Battles) answer(ctx context.Context, m match, request Request, onText func(string)) ([]attempt, error) {
	attempts := bs.askAll(ctx, m, request, onText)
	given := slices.DeleteFunc(slices.Clone(attempts), func(t attempt) bool { return t.err != nil })
	if len(given) == 0 && ctx.Err() != nil && !errors.Is(attempts[0].err, errFellSilent) {
		return nil, ctx.Err() // the user left before anyone answered, which is nobody's failure
	}
	for _, t := range attempts {
		if t.err != nil {
			bs.live.addRequest(t)
		}
	}
	if all(attempts, isBusy) {
		return nil, errBusy
	}

	lasting := context.WithoutCancel(ctx) // a failure counts though the user has left
	for _, t := range attempts {
		switch {
		case t.err == nil:
			bs.noteUnscored(lasting, t.by, t.Unscored)
			bs.health.succeeded(t.by)
		case store.Interrupted(t.err):
			return nil, t.err
		case !isUnfit(t.err):
			bs.health.failed(t.by)
		}
		if toBlame(t, attempts) {
			bs.recordFailure(lasting, t.by, m.trial(), t.err)
		}
	}
	if len(given) == 0 {
		return nil, cmp.Or(ctx.Err(), whyNoReply(attempts))
	}
	return given, ctx.Err()
}

// toBlame reports whether an attempt counts as its contestant's failure. It does not if its engine was never
// asked, if all the engines are full, or if all refused the text, which is then the likely cause.
func toBlame(t attempt, attempts []attempt) bool {
	return t.err != nil && !isUnfit(t.err) && !all(attempts, isBusy) && !all(attempts, isRefusal)
}

func (bs *Battles) askAll(ctx context.Context, m match, request Request, onText func(string)) []attempt {
	ask := func(ctx context.Context, s submission.Submission, onText func(string), onProgress func()) attempt {
		return bs.attempt(ctx, s, request.Conversation, func(r *reply.Request) {
			request.Overrides.fill(&r.Params)
			r.OnText, r.OnProgress = onText, onProgress
		})
	}
	previewed := func(ctx context.Context, side int, onProgress func()) attempt {
		return request.Preview.follow(side, func(onText func(string)) attempt { return ask(ctx, m[side], onText, onProgress) })
	}
	if request.Preview.begin(len(m)); len(m) == 1 && request.Preview != nil {
		return []attempt{previewed(ctx, 0, nil)}
	}
	if len(m) == 1 {
		request.noteAuthor(m[0])
		return []attempt{ask(ctx, m[0], onText, nil)}
	}
	if request.Swipe {
		wait := bs.config.SecondReplyWait
		if m[0].Champion {
			wait = 0
		}
		return askWithStandIn(ctx, wait, func(side int) { request.noteAuthor(m[side]) }, onText,
			func(ctx context.Context, side int, onText func(string), onProgress func()) attempt {
				return ask(ctx, m[side], onText, onProgress)
			})
	}
	return askBoth(ctx, bs.config.SecondReplyWait, previewed)
}

func (bs *Battles) attempt(ctx context.Context, s submission.Submission, c prompt.Conversation, change func(*reply.Request)) attempt {
	r, err := bs.generate(ctx, s, c, change)
	switch {
	case ctx.Err() != nil && (err != nil || r.Unscored != nil):
		err = context.Cause(ctx)
	case err == nil && r.Blank():
		err = errBlank
	}
	return attempt{s, r, err}
}

func all(attempts []attempt, is func(error) bool) bool {
	return !slices.ContainsFunc(attempts, func(t attempt) bool { return t.err == nil || !is(t.err) })
}

func isBusy(err error) bool { return fault.From(err).Kind == fault.Busy }

// isUnfit reports whether the conversation is not one that the contestant can take.
func isUnfit(err error) bool {
	return isTooLong(err) || isUnsupported(err) || fault.Is(err, "prompt_too_long") || fault.Is(err, "empty_prompt")
}

func isTooLong(err error) bool { return fault.Is(err, reply.CodeTooLong) }

func isUnsupported(err error) bool { return fault.Is(err, reply.CodeUnsupported) }

func isRejection(err error) bool { return fault.Is(err, "engine_rejected") }

// isRefusal reports whether an engine answered with an error. llama-server says 500 to some texts.
func isRefusal(err error) bool { return isRejection(err) || fault.Is(err, "engine_failed") }

func whyNoReply(attempts []attempt) error {
	switch {
	case all(attempts, isUnsupported):
		return errUnsupported
	case all(attempts, isUnfit) && slices.ContainsFunc(attempts, func(t attempt) bool { return isTooLong(t.err) }):
		return errTooLong
	case all(attempts, isUnfit):
		return errUnfit
	case all(attempts, func(err error) bool { return fault.Is(err, reply.CodeThinkingUsedLimit) }):
		return attempts[0].err // which names no engine
	case len(attempts) > 1 && all(attempts, isRejection):
		return errRejected
	default:
		return errNoReply
	}
}

// noteUnscored tells a submission's owner, at most once a minute, why its battles do not count.
func (bs *Battles) noteUnscored(ctx context.Context, s submission.Submission, cause error) {
	if minute := time.Now().Unix() / 60; cause == nil {
		return
	} else if last, _ := bs.unscoredAt.Swap(s.ID, minute); last == minute {
		return
	}
	// If this fails, so will saving the battle.
	_ = bs.warn(ctx, s.ID, "A battle is not counted, as the reward model gave no scores: %s", fault.From(cause).Message)
}

// warn adds to a submission's log. It joins no group: the lifecycle locks a submission before the groups, and a group would do the reverse.
func (bs *Battles) warn(ctx context.Context, id submission.ID, format string, args ...any) error {
	return bs.db.Write(ctx, func(tx store.Tx) error { return lease.Log(ctx, tx, id, lease.Warning, format, args...) })
}

// recordFailure counts a failure against the submission that failed, and no other. Its
// log gets the first ten and then ever fewer, so that a dead engine cannot flood it.
func (bs *Battles) recordFailure(ctx context.Context, s submission.Submission, t *submission.Trial, cause error) {
	var count int64
	err := bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		if count, err = tx.AddFailure(ctx, string(s.ID)); err != nil || t == nil || t.Challenger != s.ID {
			return err
		}
		return arena.CountBattle(ctx, tx, t.ID, true)
	})
	if err == nil && (count <= 10 || bits.OnesCount64(uint64(count)) == 1) {
		err = bs.warn(ctx, s.ID, "Failed to answer a battle (failure %d): %s", count, fault.From(cause).Message)
	}
	if err != nil && ctx.Err() == nil && !store.Interrupted(err) {
		bs.log.Error("cannot record a failed battle", "submission", s.ID, "err", err)
	}
}
