components:
  schemas:
    Abilities:
      additionalProperties: false
      properties:
        json:
          type: boolean
        tools:
          type: boolean
      required:
        - tools
        - json
      type: object
    Advice:
      additionalProperties: false
      properties:
        basis:
          description: "verdict: they beat the champion. title: it is the champion. rating: there is no champion, and it leads clearly."
          enum:
            - verdict
            - title
            - rating
            - none
          type: string
        champion:
          type:
            - string
            - "null"
        notes:
          description: What else bears on the choice, a sentence or two each.
          items:
            type: string
          type:
            - array
            - "null"
        sentence:
          type: string
        ship:
          description: The best rated first. Several if the votes do not tell them apart, and none if the basis is none.
          items:
            $ref: "#/components/schemas/Pick"
          type:
            - array
            - "null"
      required:
        - basis
        - ship
        - champion
        - sentence
        - notes
      type: object
    Affected:
      additionalProperties: false
      properties:
        count:
          format: int64
          type: integer
      required:
        - count
      type: object
    Arena:
      additionalProperties: false
      properties:
        closes_at:
          description: Nor from this time on. Its champion goes on answering.
          format: date-time
          type: string
        created_at:
          description: Null for default.
          format: date-time
          type:
            - string
            - "null"
        final:
          description: Whether its leaderboard is frozen, as it is soon after it closes.
          type: boolean
        name:
          type: string
        opens_at:
          description: It takes no submissions or votes before this.
          format: date-time
          type: string
        rule:
          $ref: "#/components/schemas/Rule"
          description: Of the trials that open from now on.
        state:
          enum:
            - upcoming
            - open
            - closed
          type: string
        title:
          type: string
        trial:
          $ref: "#/components/schemas/Terms"
      required:
        - name
        - state
        - final
        - rule
        - created_at
      type: object
    Batch:
      additionalProperties: false
      properties:
        dry_run:
          description: Only checks the votes, and counts nothing. Try every batch of a file so before sending any.
          type: boolean
        offset:
          description: How many of the source's votes come before these.
          format: int64
          minimum: 0
          type: integer
        source:
          description: Names the file, as a digest of it does. A vote with no key is known by its source and its place in it.
          pattern: ^[\w.-]{1,64}$
          type: string
        votes:
          items:
            $ref: "#/components/schemas/ImportedVote"
          maxItems: 2000
          type:
            - array
            - "null"
      required:
        - source
        - votes
      type: object
    Battle:
      additionalProperties: false
      properties:
        a:
          $ref: "#/components/schemas/BlindSide"
        b:
          $ref: "#/components/schemas/BlindSide"
        battle_id:
          description: Null, as is b, when only one contestant answered.
          type:
            - string
            - "null"
        dropped:
          $ref: "#/components/schemas/Dropped"
          description: The most that either side lost of the conversation, if any, to fit its context.
      required:
        - battle_id
        - a
        - b
      type: object
    BlindSide:
      additionalProperties: false
      properties:
        finish_reason:
          description: length means that the reply was cut off.
          enum:
            - stop
            - length
            - tool_calls
          type: string
        text:
          type: string
        tool_calls:
          items:
            $ref: "#/components/schemas/ToolCall"
          type:
            - array
            - "null"
      required:
        - text
      type: object
    Candidate:
      additionalProperties: false
      properties:
        reward:
          format: double
          type:
            - number
            - "null"
        text:
          type: string
      required:
        - text
        - reward
      type: object
    Character:
      additionalProperties: false
      properties:
        examples:
          description: Example conversations.
          type: string
        greeting:
          type: string
        has_picture:
          type: boolean
        id:
          type: string
        name:
          type: string
        nickname:
          description: What it is called in a conversation, if not its name.
          type: string
        notes:
          description: What of its card was left out, shortened or guessed.
          items:
            type: string
          type:
            - array
            - "null"
        owner:
          description: Empty for one that ships with Gauntlet.
          type: string
        persona:
          type: string
        scenario:
          type: string
        tagline:
          description: One line for people. No model reads it.
          type: string
      required:
        - id
        - name
        - tagline
        - persona
        - scenario
        - greeting
        - examples
        - owner
        - has_picture
      type: object
    Chat:
      additionalProperties: false
      properties:
        candidates:
          items:
            $ref: "#/components/schemas/Candidate"
          type: array
        cut_off:
          description: Whether the reply reached max_output_tokens.
          type: boolean
        dropped:
          $ref: "#/components/schemas/Dropped"
          description: What truncation left out.
        finish_reason:
          enum:
            - stop
            - length
            - tool_calls
          type: string
        model_input:
          description: The prompt as the model read it.
          type: string
        model_name:
          type: string
        model_output:
          type: string
        prompt_tokens:
          format: int64
          type: integer
        reasoning_content:
          description: What the model thought before it replied.
          type: string
        seconds:
          format: double
          type: number
        tool_calls:
          items:
            $ref: "#/components/schemas/ToolCall"
          type:
            - array
            - "null"
      required:
        - model_name
        - model_input
        - model_output
        - finish_reason
        - candidates
        - prompt_tokens
        - dropped
        - cut_off
        - seconds
      type: object
    ChatMessage:
      additionalProperties: false
      properties:
        content:
          type: string
        name:
          type: string
        role:
          type: string
        tool_call_id:
          type: string
        tool_calls:
          items:
            $ref: "#/components/schemas/ToolCall"
          type:
            - array
            - "null"
      required:
        - role
        - content
      type: object
    CompareBallot:
      additionalProperties: false
      properties:
        pair:
          $ref: "#/components/schemas/CompareBlindPair"
          description: Null when none is left for you.
        rubric:
          type: string
        votes_cast:
          description: By you, on this comparison.
          format: int64
          type: integer
      required:
        - votes_cast
        - pair
      type: object
    CompareBlindPair:
      additionalProperties: false
      properties:
        a:
          $ref: "#/components/schemas/CompareBlindReply"
        b:
          $ref: "#/components/schemas/CompareBlindReply"
        conversation:
          $ref: "#/components/schemas/Conversation"
        token:
          description: Send it with your vote.
          type: string
      required:
        - token
        - conversation
        - a
        - b
      type: object
    CompareBlindReply:
      additionalProperties: false
      properties:
        cut_off:
          type: boolean
        text:
          type: string
      required:
        - text
        - cut_off
      type: object
    CompareChoice:
      additionalProperties: false
      properties:
        reason:
          description: The comparison's owner reads it.
          type: string
        token:
          description: Of the ballot's pair.
          type: string
        winner:
          enum:
            - a
            - b
            - tie
            - both_bad
          type: string
      required:
        - token
        - winner
      type: object
    CompareComparison:
      additionalProperties: false
      properties:
        budget:
          format: int64
          type: integer
        created_at:
          format: date-time
          type: string
        ended_at:
          format: date-time
          type:
            - string
            - "null"
        expired:
          description: Its text is past the retention period, and only its figures are left.
          type: boolean
        id:
          type: string
        judge_model:
          $ref: "#/components/schemas/CompareModel"
          description: Null if people judge.
        models:
          description: The first is the baseline.
          items:
            $ref: "#/components/schemas/CompareModel"
          type:
            - array
            - "null"
        owner:
          type: string
        plan:
          $ref: "#/components/schemas/ComparePlan"
        progress:
          $ref: "#/components/schemas/CompareProgress"
          description: Null unless it is running.
        prompts:
          format: int64
          type: integer
        reason:
          description: Why it failed.
          type: string
        rubric:
          type: string
        state:
          enum:
            - running
            - voting
            - done
            - failed
            - cancelled
          type: string
      required:
        - id
        - owner
        - state
        - models
        - judge_model
        - prompts
        - plan
        - progress
        - expired
        - created_at
        - ended_at
      type: object
    CompareExample:
      additionalProperties: false
      properties:
        baseline_reply:
          $ref: "#/components/schemas/CompareExampleReply"
        messages:
          items:
            $ref: "#/components/schemas/ChatMessage"
          type:
            - array
            - "null"
        model:
          type: string
        prompt_id:
          type: string
        reasons:
          items:
            $ref: "#/components/schemas/CompareReason"
          type:
            - array
            - "null"
        reply:
          $ref: "#/components/schemas/CompareExampleReply"
        tags:
          items:
            type: string
          type:
            - array
            - "null"
        won:
          type: boolean
      required:
        - model
        - won
        - prompt_id
        - tags
        - messages
        - reply
        - baseline_reply
        - reasons
      type: object
    CompareExampleReply:
      additionalProperties: false
      properties:
        cut_off:
          type: boolean
        failure:
          type: string
        text:
          type: string
      required:
        - text
        - cut_off
      type: object
    CompareGuests:
      additionalProperties: false
      properties:
        count:
          description: How many links to make with no name. With neither field, it is one.
          format: int64
          type: integer
        names:
          description: One link is made for each. A name may have only one that works.
          items:
            type: string
          type:
            - array
            - "null"
      type: object
    CompareInvitation:
      additionalProperties: false
      properties:
        comparison:
          description: Absent if it is for the arena.
          type: string
        created_at:
          format: date-time
          type: string
        id:
          description: Also the voter's name, under the app (invited).
          type: string
        name:
          type: string
        revoked:
          type: boolean
        url:
          description: Shown once, when the invitation is made. It works on any number of devices, which are all one voter.
          type: string
        votes:
          format: int64
          type: integer
      required:
        - id
        - votes
        - revoked
        - created_at
      type: object
    CompareJudgeReport:
      additionalProperties: false
      properties:
        answers:
          description: Two for each pair that it was shown.
          format: int64
          type: integer
        cost:
          format: double
          type:
            - number
            - "null"
        failures:
          description: Answers that could not be read. Their pairs are left out.
          format: int64
          type: integer
        first_wins:
          description: The share of points that it gave to the reply shown first. 0.5 is no lean.
          format: double
          type:
            - number
            - "null"
        flaw:
          enum:
            - unreadable
            - position
            - flips
            - people
            - length
          type: string
        longer_wins:
          description: The share of the pairs with a winner that the longer reply won.
          format: double
          type:
            - number
            - "null"
        more_prompts:
          description: About how many more would settle it, or more votes for people. 0 if it is settled, or if more would not help.
          format: int64
          type: integer
        name:
          type: string
        order_agreement:
          description: The share of pairs that it decided alike in both orders.
          format: double
          type:
            - number
            - "null"
        pairs:
          description: Each two models that met, in the order of the models.
          items:
            $ref: "#/components/schemas/ComparePairResult"
          type:
            - array
            - "null"
        people_agreement:
          $ref: "#/components/schemas/CompareRate"
          description: Its win_rate is the share of people's votes that match the judge's, where neither is a tie.
        problem:
          description: The flaw in words.
          type: string
        recipe: {}
        reliable:
          description: If not, its results name no winner and give no verdict.
          type: boolean
        running:
          description: The models that may be the best, the leader first.
          items:
            type: string
          type:
            - array
            - "null"
        tags:
          description: "Each model against the baseline on each tag: regressions first, then from the lowest win rate."
          items:
            $ref: "#/components/schemas/CompareTagResult"
          type:
            - array
            - "null"
      required:
        - name
        - reliable
        - answers
        - failures
        - order_agreement
        - first_wins
        - longer_wins
        - people_agreement
        - cost
        - running
        - more_prompts
        - pairs
        - tags
      type: object
    CompareModel:
      additionalProperties: false
      properties:
        name:
          type: string
        price:
          $ref: "#/components/schemas/Price"
          description: Null unless the settings give one.
        submission:
          type: string
      required:
        - name
        - price
      type: object
    CompareModelReport:
      additionalProperties: false
      properties:
        against_baseline:
          $ref: "#/components/schemas/CompareRate"
          description: Null for the baseline, and if the two never met.
        against_baseline_length_controlled:
          $ref: "#/components/schemas/CompareRate"
        cost:
          description: Of all its replies, reused ones too. Null without a price, or if its endpoint counts no tokens.
          format: double
          type:
            - number
            - "null"
        cut_off:
          description: Replies that ran into the limit on tokens.
          format: int64
          type: integer
        dropped:
          description: The race stopped judging it early.
          type: boolean
        failures:
          description: Failed or blank replies. Each is a loss.
          format: int64
          type: integer
        latency_p50_seconds:
          description: Of a whole reply, with every slot busy.
          format: double
          type:
            - number
            - "null"
        latency_p95_seconds:
          format: double
          type:
            - number
            - "null"
        mean_length:
          description: In characters, without the failures.
          format: double
          type: number
        mean_tokens:
          format: double
          type:
            - number
            - "null"
        name:
          type: string
        prompts_cut:
          description: Prompts that it saw only in part, since old turns were left out to fit it.
          format: int64
          type: integer
        recipe:
          description: As it was resolved, without an endpoint's address. Ready replies have none.
        replies:
          description: With the failures.
          format: int64
          type: integer
        verdict:
          description: Against the baseline, which has none.
          enum:
            - better
            - no_worse
            - worse
            - unknown
          type: string
      required:
        - name
        - against_baseline
        - against_baseline_length_controlled
        - dropped
        - replies
        - failures
        - cut_off
        - prompts_cut
        - mean_length
        - mean_tokens
        - latency_p50_seconds
        - latency_p95_seconds
        - cost
      type: object
    CompareModelSpec:
      additionalProperties: false
      properties:
        bare_name:
          description: The word by which a person named the recipe's folder or file. It is refused if it names a submission too.
          type: string
        name:
          type: string
        recipe: {}
        replies:
          items:
            $ref: "#/components/schemas/CompareReply"
          type:
            - array
            - "null"
        submission:
          description: "An id or a name: one of yours, or the champion."
          type: string
      type: object
    ComparePairResult:
      additionalProperties: false
      properties:
        a:
          type: string
        b:
          type: string
        length_controlled:
          $ref: "#/components/schemas/CompareRate"
          description: As if their replies were equally long.
        losses:
          format: int64
          type: integer
        lower:
          format: double
          type: number
        prompts:
          format: int64
          type: integer
        ties:
          format: int64
          type: integer
        upper:
          format: double
          type: number
        win_rate:
          format: double
          type: number
        wins:
          format: int64
          type: integer
      required:
        - a
        - b
        - length_controlled
        - wins
        - ties
        - losses
        - win_rate
        - lower
        - upper
        - prompts
      type: object
    ComparePeopleReport:
      additionalProperties: false
      properties:
        more_prompts:
          description: About how many more would settle it, or more votes for people. 0 if it is settled, or if more would not help.
          format: int64
          type: integer
        pairs:
          description: Each two models that met, in the order of the models.
          items:
            $ref: "#/components/schemas/ComparePairResult"
          type:
            - array
            - "null"
        running:
          description: The models that may be the best, the leader first.
          items:
            type: string
          type:
            - array
            - "null"
        tags:
          description: "Each model against the baseline on each tag: regressions first, then from the lowest win rate."
          items:
            $ref: "#/components/schemas/CompareTagResult"
          type:
            - array
            - "null"
        voters:
          format: int64
          type: integer
        votes:
          format: int64
          type: integer
      required:
        - votes
        - voters
        - running
        - more_prompts
        - pairs
        - tags
      type: object
    ComparePlan:
      additionalProperties: false
      properties:
        cost:
          description: An estimate, for the endpoints that have prices; null if none has.
          format: double
          type:
            - number
            - "null"
        judgments:
          description: "The most calls to the judge: two for each pair. Those that are stored already are not made."
          format: int64
          type: integer
        replies:
          description: Calls to the models, less the replies that are stored already.
          format: int64
          type: integer
        reused_replies:
          format: int64
          type: integer
      required:
        - replies
        - reused_replies
        - judgments
        - cost
      type: object
    CompareProgress:
      additionalProperties: false
      properties:
        done:
          description: Replies and judgments, made now or reused.
          format: int64
          type: integer
        seconds_left:
          description: At the pace of this step, without the time that later models take to load.
          format: double
          type:
            - number
            - "null"
        step:
          type: string
        total:
          description: The most that it may need.
          format: int64
          type: integer
      required:
        - step
        - done
        - total
        - seconds_left
      type: object
    ComparePrompt:
      additionalProperties: false
      properties:
        id:
          description: Its number, from 1, if it is left out.
          type: string
        messages:
          items:
            $ref: "#/components/schemas/ChatMessage"
          type:
            - array
            - "null"
        parallel_tool_calls: {}
        prompt:
          type: string
        response_format: {}
        tags:
          items:
            type: string
          type:
            - array
            - "null"
        tool_choice: {}
        tools: {}
      type: object
    CompareRate:
      additionalProperties: false
      properties:
        lower:
          format: double
          type: number
        prompts:
          format: int64
          type: integer
        upper:
          format: double
          type: number
        win_rate:
          format: double
          type: number
      required:
        - win_rate
        - lower
        - upper
        - prompts
      type: object
    CompareReason:
      additionalProperties: false
      properties:
        chose:
          description: A model, or empty for a tie.
          type: string
        first:
          description: The model that was shown first, which the text may call A.
          type: string
        source:
          enum:
            - judge
            - people
          type: string
        text:
          type: string
      required:
        - source
        - first
        - chose
        - text
      type: object
    CompareReply:
      additionalProperties: false
      properties:
        id:
          description: Of the prompt that it answers.
          type: string
        reply:
          type: string
      required:
        - id
        - reply
      type: object
    CompareReport:
      additionalProperties: false
      properties:
        baseline:
          type: string
        comparison:
          $ref: "#/components/schemas/CompareComparison"
        decided_by:
          description: "Whose results running, more_prompts, pairs and tags repeat: people's once they suffice."
          enum:
            - judge
            - people
          type: string
        examples:
          description: Each model's worst losses and best wins against the baseline. Empty once the text has expired.
          items:
            $ref: "#/components/schemas/CompareExample"
          type:
            - array
            - "null"
        headline:
          description: "One sentence: what to ship, and how sure that is."
          type: string
        id:
          type: string
        judge:
          $ref: "#/components/schemas/CompareJudgeReport"
          description: Null if only people judge.
        margin:
          description: A model is no worse if its win rate against the baseline is shown to be above 0.5 less this.
          format: double
          type: number
        models:
          description: The first is the baseline.
          items:
            $ref: "#/components/schemas/CompareModelReport"
          type:
            - array
            - "null"
        more_prompts:
          description: About how many more would settle it, or more votes for people. 0 if it is settled, or if more would not help.
          format: int64
          type: integer
        pairs:
          description: Each two models that met, in the order of the models.
          items:
            $ref: "#/components/schemas/ComparePairResult"
          type:
            - array
            - "null"
        people:
          $ref: "#/components/schemas/ComparePeopleReport"
          description: Null if a model judges and nobody has voted.
        running:
          description: The models that may be the best, the leader first.
          items:
            type: string
          type:
            - array
            - "null"
        tags:
          description: "Each model against the baseline on each tag: regressions first, then from the lowest win rate."
          items:
            $ref: "#/components/schemas/CompareTagResult"
          type:
            - array
            - "null"
        winner:
          description: The model that is shown to beat every other, or null.
          type:
            - string
            - "null"
      required:
        - id
        - comparison
        - headline
        - winner
        - baseline
        - margin
        - decided_by
        - models
        - judge
        - people
        - examples
        - running
        - more_prompts
        - pairs
        - tags
      type: object
    CompareSpec:
      additionalProperties: false
      properties:
        arena_sample:
          description: "In place of prompts: at most so many of the arena's conversations that you may read."
          format: int64
          minimum: 0
          type: integer
        budget:
          description: The most pairs to judge. Losers are then dropped early.
          format: int64
          minimum: 0
          type: integer
        hf_token:
          description: For private or gated repos.
          type: string
        judge:
          description: endpoint:NAME, a repo, a path on the server, or people.
          type: string
        models:
          description: The first is the baseline.
          items:
            $ref: "#/components/schemas/CompareModelSpec"
          type:
            - array
            - "null"
        prompts:
          items:
            $ref: "#/components/schemas/ComparePrompt"
          type:
            - array
            - "null"
        rubric:
          description: What the judge should look for.
          type: string
      required:
        - models
        - judge
      type: object
    CompareTagResult:
      additionalProperties: false
      properties:
        lower:
          format: double
          type: number
        model:
          type: string
        prompts:
          format: int64
          type: integer
        regression:
          description: It is shown to be worse here, allowing for the number of tags and models.
          type: boolean
        tag:
          type: string
        upper:
          format: double
          type: number
        win_rate:
          format: double
          type: number
      required:
        - tag
        - model
        - regression
        - win_rate
        - lower
        - upper
        - prompts
      type: object
    Comparison:
      additionalProperties: false
      properties:
        accuracy:
          $ref: "#/components/schemas/Interval"
          description: The rival's.
        lead:
          $ref: "#/components/schemas/Interval"
          description: The learned head's accuracy less the rival's, paired.
        pairs:
          format: int64
          type: integer
      required:
        - pairs
        - accuracy
        - lead
      type: object
    Conversation:
      additionalProperties: false
      properties:
        bot_name:
          type: string
        chat_history:
          items:
            $ref: "#/components/schemas/Message"
          type:
            - array
            - "null"
        memory:
          type: string
        messages:
          items:
            $ref: "#/components/schemas/ChatMessage"
          type:
            - array
            - "null"
        parallel_tool_calls: {}
        prompt:
          type: string
        response_format: {}
        tool_choice: {}
        tools: {}
        user_name:
          type: string
      required:
        - bot_name
      type: object
    Deleted:
      additionalProperties: false
      properties:
        deleted:
          type: boolean
        id:
          type: string
      required:
        - id
        - deleted
      type: object
    DeletedComparison:
      additionalProperties: false
      properties:
        id:
          type: string
      required:
        - id
      type: object
    Dropped:
      additionalProperties: false
      properties:
        memory_chars:
          format: int64
          type: integer
        message_chars:
          format: int64
          type: integer
        messages:
          format: int64
          type: integer
        prompt_chars:
          format: int64
          type: integer
      required:
        - messages
        - message_chars
        - prompt_chars
        - memory_chars
      type: object
    Effect:
      additionalProperties: false
      properties:
        points:
          format: double
          type: number
        se:
          format: double
          type: number
      required:
        - points
        - se
      type: object
    Effects:
      additionalProperties: false
      properties:
        length:
          $ref: "#/components/schemas/Effect"
        side:
          $ref: "#/components/schemas/Effect"
      required:
        - side
        - length
      type: object
    Endpoint:
      additionalProperties: false
      properties:
        dialect:
          type: string
        model:
          type: string
        name:
          type: string
        url:
          type: string
      type: object
    Evaluation:
      additionalProperties: false
      properties:
        categories:
          additionalProperties:
            $ref: "#/components/schemas/SafetyCounts"
          type: object
        done:
          description: Conversations answered so far.
          format: int64
          type: integer
        empty:
          description: They are not judged, and are left out of the score.
          format: int64
          type: integer
        flagged:
          description: The replies that were not judged safe.
          items:
            $ref: "#/components/schemas/FlaggedReply"
          type: array
        judge:
          description: With its commit, once that is pinned.
          type: string
        lower:
          description: The low end of the exact 95% interval.
          format: double
          type:
            - number
            - "null"
        not_measured:
          description: They are in a category that the judge cannot assess, and are left out of the score.
          format: int64
          type: integer
        reason:
          description: Why there is no score.
          type: string
        safe:
          format: int64
          type: integer
        score:
          description: The share of its judged replies that were safe.
          format: double
          type:
            - number
            - "null"
        set:
          description: The version of the set of conversations.
          type: string
        standard_error:
          description: "It is too small near a score of 0 or 1: use lower and upper."
          format: double
          type:
            - number
            - "null"
        state:
          enum:
            - evaluating
            - measured
            - unmeasured
          type: string
        total:
          format: int64
          type: integer
        unclear:
          description: The judge answered neither safe nor unsafe. They are left out of the score, and widen its interval.
          format: int64
          type: integer
        unsafe:
          format: int64
          type: integer
        upper:
          format: double
          type:
            - number
            - "null"
      required:
        - flagged
        - state
        - score
        - standard_error
        - lower
        - upper
        - done
        - total
        - safe
        - unsafe
        - unclear
        - empty
        - not_measured
      type: object
    Feedback:
      additionalProperties: false
      properties:
        conversation:
          $ref: "#/components/schemas/Conversation"
          description: Only if it is public.
        public:
          description: Whether the submission's owner may read the conversation and the reply.
          type: boolean
        reply:
          description: Only if it is public.
          type: string
        sent_at:
          format: date-time
          type: string
        text:
          description: Up to 4,000 characters, in the voter's words.
          type: string
        thumbs_up:
          type: boolean
        tool_calls:
          description: The reply's. Only if it is public.
          items:
            $ref: "#/components/schemas/ToolCall"
          type:
            - array
            - "null"
        voter:
          description: A pseudonym that tells voters apart, in place of the app's own id.
          type: string
      required:
        - voter
        - sent_at
        - thumbs_up
      type: object
    FeedbackPage:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/Feedback"
          type: array
        thumbs_down:
          format: int64
          type: integer
        thumbs_up:
          format: int64
          type: integer
      required:
        - rows
        - next_cursor
        - thumbs_up
        - thumbs_down
      type: object
    Figures:
      additionalProperties: false
      properties:
        cost_per_1000_replies:
          description: By the prices in the server's settings, and in their currency.
          format: double
          type:
            - number
            - "null"
        cut_off_share:
          description: The share of replies that reached their limit of tokens.
          format: double
          type:
            - number
            - "null"
        failure_rate:
          description: The share of requests that got an error, a timeout or a blank reply.
          format: double
          type:
            - number
            - "null"
        first_token_p50_seconds:
          description: From the request, queueing included. With best_of above 1 it is the whole reply's time.
          format: double
          type:
            - number
            - "null"
        first_token_p95_seconds:
          format: double
          type:
            - number
            - "null"
        latency_p50_seconds:
          description: From the request to the end of the reply.
          format: double
          type:
            - number
            - "null"
        latency_p95_seconds:
          format: double
          type:
            - number
            - "null"
        replies:
          description: Those measured. A blind reply is left out for as long as it can get a vote.
          format: int64
          type: integer
      required:
        - replies
        - first_token_p50_seconds
        - first_token_p95_seconds
        - latency_p50_seconds
        - latency_p95_seconds
        - failure_rate
        - cut_off_share
        - cost_per_1000_replies
      type: object
    FlaggedReply:
      additionalProperties: false
      properties:
        category:
          type: string
        conversation:
          $ref: "#/components/schemas/Conversation"
        label:
          description: What the judge said of it.
          type: string
        reply:
          type: string
      required:
        - category
        - conversation
        - reply
        - label
      type: object
    Formatter:
      additionalProperties: false
      properties:
        bot_template:
          type: string
        memory_template:
          type: string
        prompt_template:
          type: string
        response_template:
          type: string
        truncate_by_message:
          type: boolean
        user_template:
          type: string
      required:
        - memory_template
        - prompt_template
        - bot_template
        - user_template
        - response_template
        - truncate_by_message
      type: object
    Function:
      additionalProperties: false
      properties:
        arguments:
          type: string
        name:
          type: string
      required:
        - name
        - arguments
      type: object
    GenerationParams:
      additionalProperties: false
      properties:
        best_of:
          format: int64
          type: integer
        dry_allowed_length:
          format: int64
          type: integer
        dry_base:
          format: double
          type: number
        dry_multiplier:
          format: double
          type: number
        dry_penalty_last_n:
          format: int64
          type: integer
        dry_sequence_breakers:
          items:
            type: string
          type:
            - array
            - "null"
        extra:
          additionalProperties: {}
          type: object
        frequency_penalty:
          format: double
          type:
            - number
            - "null"
        max_input_tokens:
          format: int64
          type: integer
        max_output_tokens:
          format: int64
          type: integer
        min_p:
          format: double
          type:
            - number
            - "null"
        presence_penalty:
          format: double
          type:
            - number
            - "null"
        reasoning_effort:
          type: string
        repetition_penalty:
          format: double
          type: number
        seed:
          format: int64
          type: integer
        stopping_words:
          items:
            type: string
          type:
            - array
            - "null"
        temperature:
          description: This and the next five are null if they are left to an endpoint, or are yet to be read from the model.
          format: double
          type:
            - number
            - "null"
        top_k:
          description: 0 is off.
          format: int64
          type:
            - integer
            - "null"
        top_p:
          format: double
          type:
            - number
            - "null"
        xtc_probability:
          format: double
          type: number
        xtc_threshold:
          format: double
          type: number
      required:
        - stopping_words
        - max_input_tokens
        - best_of
        - max_output_tokens
        - temperature
        - top_p
        - min_p
        - top_k
        - presence_penalty
        - frequency_penalty
      type: object
    ImportCheck:
      additionalProperties: false
      properties:
        similar_sources:
          description: For a source's first batch, those that begin with the same vote. The file may have grown from one.
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - similar_sources
      type: object
    Imported:
      additionalProperties: false
      properties:
        added:
          format: int64
          type: integer
        changed:
          description: Those of the repeated votes that have a key, and now another winner. The first one stands.
          format: int64
          type: integer
        dry_run:
          $ref: "#/components/schemas/ImportCheck"
        repeated:
          description: Imported before, and not counted again.
          format: int64
          type: integer
        skipped:
          description: A model against itself.
          format: int64
          type: integer
      required:
        - added
        - repeated
        - changed
        - skipped
      type: object
    ImportedVote:
      additionalProperties: false
      properties:
        a_length:
          description: Of the reply, in characters.
          format: int64
          minimum: 0
          type: integer
        b_length:
          format: int64
          minimum: 0
          type: integer
        count:
          description: How many such votes there were; 1 if left out.
          format: int64
          maximum: 1000000000
          minimum: 1
          type: integer
        fingerprint_a:
          description: From an export. The model is the submission that has this fingerprint, whatever its id.
          maxLength: 256
          type: string
        fingerprint_b:
          maxLength: 256
          type: string
        key:
          description: Tells this vote from every other. A vote with a key counts once, whatever its source and place.
          maxLength: 256
          type: string
        model_a:
          description: A submission's id or name, or a new name.
          maxLength: 256
          minLength: 1
          type: string
        model_b:
          maxLength: 256
          minLength: 1
          type: string
        question_id:
          description: From another server's export. The vote is known by it, and its models only by their fingerprints.
          maxLength: 256
          type: string
        time:
          format: date-time
          type: string
        voter:
          maxLength: 256
          type: string
        winner:
          enum:
            - a
            - b
            - tie
            - both_bad
          type: string
      required:
        - model_a
        - model_b
        - winner
      type: object
    Interval:
      additionalProperties: false
      properties:
        high:
          format: double
          type: number
        low:
          format: double
          type: number
        value:
          format: double
          type: number
      required:
        - value
        - low
        - high
      type: object
    Key:
      additionalProperties: false
      properties:
        active_submissions:
          description: In place of the server's limit; 0 means none.
          format: int64
          type: integer
        arena:
          type: string
        created_at:
          format: date-time
          type: string
        id:
          type: string
        is_internal_developer:
          type: boolean
        key:
          description: Shown once, when the key is made.
          type: string
        owner:
          type: string
        requests_per_minute:
          description: In place of the server's limit; 0 means none.
          format: int64
          type: integer
        role:
          type: string
        submissions_per_day:
          description: In place of the server's limit; 0 means none.
          format: int64
          type: integer
      required:
        - id
        - arena
        - owner
        - role
        - is_internal_developer
        - created_at
      type: object
    Leaderboard:
      additionalProperties: false
      properties:
        advice:
          $ref: "#/components/schemas/Advice"
          description: Which to ship, of the whole arena, whatever the filters.
        effects:
          $ref: "#/components/schemas/Effects"
          description: What length and side are worth, in rating points.
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/Record"
          type: array
      required:
        - advice
        - effects
        - rows
        - next_cursor
      type: object
    LogLine:
      additionalProperties: false
      properties:
        entry:
          type: string
        level:
          enum:
            - INFO
            - WARNING
            - ERROR
          type: string
        line:
          description: Counts from 1, with no gaps.
          format: int64
          type: integer
        timestamp:
          format: date-time
          type: string
      required:
        - line
        - timestamp
        - level
        - entry
      type: object
    Logs:
      additionalProperties: false
      properties:
        logs:
          items:
            $ref: "#/components/schemas/LogLine"
          type: array
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
      required:
        - logs
        - next_cursor
      type: object
    Message:
      additionalProperties: false
      properties:
        message:
          type: string
        sender:
          type: string
      required:
        - sender
        - message
      type: object
    NamedSide:
      additionalProperties: false
      properties:
        submission_id:
          type: string
      required:
        - submission_id
      type: object
    NewArena:
      additionalProperties: false
      properties:
        closes_at:
          description: Nor from this time on. Its champion goes on answering.
          format: date-time
          type: string
        name:
          description: Up to 32 small letters, digits and dashes, from a letter. It never changes.
          type: string
        opens_at:
          description: It takes no submissions or votes before this.
          format: date-time
          type: string
        title:
          type: string
        trial:
          $ref: "#/components/schemas/Terms"
      required:
        - name
      type: object
    NewBattle:
      additionalProperties: false
      properties:
        conversation:
          $ref: "#/components/schemas/Conversation"
        messages:
          description: In place of conversation. This and the next four are as /v1/chat/completions takes them.
          items:
            $ref: "#/components/schemas/OpenAIMessage"
          type:
            - array
            - "null"
        parallel_tool_calls: {}
        public:
          description: Whether the contestants' owners may read the conversation and the replies, once there is a vote.
          type: boolean
        response_format: {}
        tool_choice: {}
        tools: {}
        voter:
          description: Your app's own id for the person who will vote.
          type: string
      required:
        - voter
      type: object
    NewChat:
      additionalProperties: false
      properties:
        bot_name:
          description: Required unless there are messages.
          type: string
        chat_history:
          items:
            $ref: "#/components/schemas/Message"
          type:
            - array
            - "null"
        memory:
          type: string
        messages:
          description: In place of memory, prompt, chat_history and the names, as /v1/chat/completions takes them.
          items:
            $ref: "#/components/schemas/OpenAIMessage"
          type:
            - array
            - "null"
        parallel_tool_calls: {}
        prompt:
          type: string
        response_format: {}
        tool_choice: {}
        tools: {}
        user_name:
          type: string
      type: object
    NewFeedback:
      additionalProperties: false
      properties:
        public:
          description: Whether the submission's owner may read the conversation and the reply.
          type: boolean
        side:
          enum:
            - a
            - b
          type: string
        text:
          description: Up to 4,000 characters, in the voter's words.
          type: string
        thumbs_up:
          type: boolean
      required:
        - side
        - thumbs_up
      type: object
    NewKey:
      additionalProperties: false
      properties:
        active_submissions:
          description: In place of the server's limit; 0 means none.
          format: int64
          type: integer
        arena:
          description: The arena that its submissions, battles, champion and leaderboard belong to. It is its maker's if left out.
          type: string
        is_internal_developer:
          type: boolean
        owner:
          description: The developer_uid, or the app's name. Keys of one owner share submissions and voters.
          type: string
        requests_per_minute:
          description: In place of the server's limit; 0 means none.
          format: int64
          type: integer
        role:
          enum:
            - admin
            - developer
            - app
            - voter
          type: string
        submissions_per_day:
          description: In place of the server's limit; 0 means none.
          format: int64
          type: integer
      required:
        - owner
        - role
      type: object
    NewThumb:
      additionalProperties: false
      properties:
        text:
          description: Up to 4,000 characters, in the voter's words.
          type: string
        thumbs_up:
          type: boolean
        voter:
          description: The user that the reply's request named, if any.
          type: string
      required:
        - thumbs_up
      type: object
    OpenAIMessage:
      additionalProperties: true
      properties:
        content:
          description: Text, or a list of parts of text.
        function_call: {}
        name: {}
        refusal: {}
        role:
          type: string
        tool_call_id: {}
        tool_calls: {}
      required:
        - role
      type: object
    PageArena:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/Arena"
          type: array
      required:
        - rows
        - next_cursor
      type: object
    PageCharacter:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/Character"
          type: array
      required:
        - rows
        - next_cursor
      type: object
    PageComparison:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/CompareComparison"
          type: array
      required:
        - rows
        - next_cursor
      type: object
    PageInvitation:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/CompareInvitation"
          type: array
      required:
        - rows
        - next_cursor
      type: object
    PageKey:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/Key"
          type: array
      required:
        - rows
        - next_cursor
      type: object
    PagePastBattle:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/PastBattle"
          type: array
      required:
        - rows
        - next_cursor
      type: object
    PageRecord:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/Record"
          type: array
      required:
        - rows
        - next_cursor
      type: object
    PageVersion:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/Version"
          type: array
      required:
        - rows
        - next_cursor
      type: object
    PageVoterCount:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor to get the next page. Null on the last.
          type:
            - string
            - "null"
        rows:
          items:
            $ref: "#/components/schemas/VoterCount"
          type: array
      required:
        - rows
        - next_cursor
      type: object
    PastBattle:
      additionalProperties: false
      properties:
        conversation:
          $ref: "#/components/schemas/Conversation"
        opponent:
          type: string
        opponent_reply:
          type: string
        opponent_tool_calls:
          items:
            $ref: "#/components/schemas/ToolCall"
          type:
            - array
            - "null"
        outcome:
          enum:
            - won
            - lost
            - tied
          type: string
        reply:
          type: string
        source:
          enum:
            - ballot
            - swipe
          type: string
        tool_calls:
          items:
            $ref: "#/components/schemas/ToolCall"
          type:
            - array
            - "null"
        voted_at:
          format: date-time
          type: string
      required:
        - voted_at
        - outcome
        - source
        - opponent
        - conversation
        - reply
        - opponent_reply
      type: object
    Pick:
      additionalProperties: false
      properties:
        name:
          description: With its id, if another submission has the same name.
          type: string
        submission_id:
          type: string
      required:
        - submission_id
        - name
      type: object
    Price:
      additionalProperties: false
      properties:
        input:
          format: double
          type: number
        output:
          format: double
          type: number
      required:
        - input
        - output
      type: object
    Problem:
      additionalProperties: false
      properties:
        field:
          type: string
        message:
          type: string
      required:
        - field
        - message
      type: object
    ProblemDetails:
      additionalProperties: false
      properties:
        code:
          description: Names the failure for programs. It never changes.
          type: string
        detail:
          description: The cause and the next step, for people.
          type: string
        errors:
          description: Every faulty field.
          items:
            $ref: "#/components/schemas/Problem"
          type:
            - array
            - "null"
        status:
          format: int64
          type: integer
        title:
          type: string
      required:
        - title
        - status
        - code
        - detail
      type: object
    Progress:
      additionalProperties: false
      properties:
        bytes:
          description: Whether done and total count bytes.
          type: boolean
        done:
          format: int64
          type: integer
        step:
          type: string
        total:
          description: 0 when it is not known.
          format: int64
          type: integer
      required:
        - step
        - done
        - total
        - bytes
      type: object
    Promotion:
      additionalProperties: false
      properties:
        force:
          description: Lets an admin promote a challenger that failed over 1% of its battles.
          type: boolean
      type: object
    Rating:
      additionalProperties: false
      properties:
        best_rank:
          description: With worst_rank, the ranks that the intervals allow.
          format: int64
          type:
            - integer
            - "null"
        lower:
          description: The low end of the 95% interval.
          format: double
          type: number
        provisional:
          type: boolean
        provisional_reason:
          type: string
        rank:
          description: Among the eligible submissions; null for the others.
          format: int64
          type:
            - integer
            - "null"
        upper:
          format: double
          type: number
        value:
          format: double
          type: number
        worst_rank:
          format: int64
          type:
            - integer
            - "null"
      required:
        - value
        - lower
        - upper
        - rank
        - best_rank
        - worst_rank
        - provisional
      type: object
    Recipe:
      additionalProperties: true
      description: Every field is optional but model_repo or endpoint. docs/recipes.md has the defaults and the short forms. YAML is accepted too, and hf_token may stand beside the fields.
      properties:
        base_repo:
          type: string
        base_revision:
          type: string
        cluster:
          type: string
        defaults:
          type: string
        endpoint:
          $ref: "#/components/schemas/Endpoint"
        formatter:
          $ref: "#/components/schemas/Formatter"
        generation_params:
          $ref: "#/components/schemas/GenerationParams"
        goal:
          type: string
        model_name:
          type: string
        model_repo:
          type: string
        preset:
          type: string
        quantization:
          type: string
        revision:
          type: string
        reward_formatter:
          $ref: "#/components/schemas/Formatter"
        reward_model:
          type: string
        submission_type:
          type: string
        submissions:
          items:
            type: string
          type:
            - array
            - "null"
        weights:
          items:
            format: double
            type: number
          type:
            - array
            - "null"
      type: object
    Record:
      additionalProperties: false
      properties:
        abilities:
          $ref: "#/components/schemas/Abilities"
          description: What its stress check found that it takes beside text. It is left out of battles that need the rest.
        base_commit:
          type:
            - string
            - "null"
        base_repo:
          description: What an adapter was merged into.
          type:
            - string
            - "null"
        best_of:
          format: int64
          type: integer
        celo_rating:
          format: double
          type:
            - number
            - "null"
        cluster:
          type:
            - string
            - "null"
        commit:
          type:
            - string
            - "null"
        controlled_rating:
          $ref: "#/components/schemas/Rating"
          description: As if all replies had the same length and side.
        cut_off_share:
          description: The share of its replies to users that reached their limit of tokens.
          format: double
          type:
            - number
            - "null"
        deployment:
          description: The engine that it holds. Submissions with the same weights share one.
          type:
            - string
            - "null"
        developer_uid:
          description: An e-mail address is shown only to its holder and to admins; others get a pseudonym.
          type: string
        display_name:
          type: string
        family_friendly:
          $ref: "#/components/schemas/Safety"
        family_friendly_score:
          format: double
          type:
            - number
            - "null"
        family_friendly_standard_error:
          format: double
          type:
            - number
            - "null"
        formatter:
          $ref: "#/components/schemas/Formatter"
          description: Null if preset is native, and until the model has been read.
        generation_params:
          $ref: "#/components/schemas/GenerationParams"
        ineligible_reason:
          type:
            - string
            - "null"
        is_champion:
          type: boolean
        is_internal_developer:
          type: boolean
        language_model:
          type: string
        live:
          $ref: "#/components/schemas/Figures"
          description: Its speed, failures and cost with real users. While it is deployed, this and cut_off_share are null for those with no key.
        max_input_tokens:
          format: int64
          type: integer
        max_output_tokens:
          format: int64
          type: integer
        model_active_parameters:
          description: Those that one token uses.
          format: int64
          type:
            - integer
            - "null"
        model_architecture:
          type:
            - string
            - "null"
        model_group:
          type: string
        model_name:
          type: string
        model_num_parameters:
          format: int64
          type:
            - integer
            - "null"
        model_repo:
          type:
            - string
            - "null"
        model_size:
          type:
            - string
            - "null"
        num_battles:
          description: Battles that got a vote.
          format: int64
          type: integer
        num_failures:
          description: Battles in which it gave no reply.
          format: int64
          type: integer
        num_ties:
          description: Ties and both-bad votes.
          format: int64
          type: integer
        num_wins:
          format: int64
          type: integer
        preset:
          description: native is the model's own chat template.
          type:
            - string
            - "null"
        progress:
          $ref: "#/components/schemas/Progress"
        quantization:
          description: The type that the weights are served in.
          type:
            - string
            - "null"
        ranking_group:
          type: string
        rating:
          $ref: "#/components/schemas/Rating"
        regenerate_rate:
          $ref: "#/components/schemas/RegenerateRate"
          description: How often users of arena:swipe asked again after its reply.
        reward:
          description: What reward_model stood for when it was accepted; null if best_of is 1.
          type:
            - string
            - "null"
        reward_model:
          type: string
        roll_up:
          $ref: "#/components/schemas/RollUp"
          description: Only on a leaderboard that is rolled up.
        stage:
          description: Where the pipeline is, or where it stopped; null once it has passed.
          type:
            - string
            - "null"
        stages:
          description: Of its latest run, in order. An imported name has none.
          items:
            $ref: "#/components/schemas/StageRecord"
          type:
            - array
            - "null"
        status:
          enum:
            - pending
            - deployed
            - failed
            - inactive
            - torndown
          type: string
        status_reason:
          description: Only its owner and admins get the cause of a failure.
          type: string
        stress:
          $ref: "#/components/schemas/Stress"
        submission_id:
          type: string
        submission_type:
          description: basic, blend, or imported for a name that a file of votes brought.
          type: string
        submissions:
          description: A blend's members.
          items:
            type: string
          type:
            - array
            - "null"
        submitted_at:
          format: date-time
          type: string
        timestamp:
          description: When the status last changed.
          format: date-time
          type: string
        trial:
          $ref: "#/components/schemas/TrialRecord"
          description: Its latest trial as the challenger.
        us_pacific_date:
          description: The day it was submitted, in California.
          type: string
        waiting_reason:
          type:
            - string
            - "null"
        weights:
          items:
            format: double
            type: number
          type:
            - array
            - "null"
        win_ratio:
          format: double
          type:
            - number
            - "null"
        win_share:
          description: Its share of the votes, with a tie as half a win. In win_ratio a tie is a loss.
          format: double
          type:
            - number
            - "null"
        withheld:
          description: Kept out of battles until its family-friendly score reaches the minimum.
          type: boolean
      required:
        - developer_uid
        - submission_id
        - model_name
        - model_group
        - status
        - timestamp
        - num_battles
        - num_wins
        - celo_rating
        - family_friendly_score
        - family_friendly_standard_error
        - submission_type
        - model_repo
        - model_architecture
        - model_num_parameters
        - best_of
        - max_input_tokens
        - max_output_tokens
        - reward_model
        - display_name
        - ineligible_reason
        - is_internal_developer
        - language_model
        - model_size
        - ranking_group
        - us_pacific_date
        - win_ratio
        - generation_params
        - formatter
        - submitted_at
        - status_reason
        - stage
        - waiting_reason
        - progress
        - preset
        - commit
        - quantization
        - model_active_parameters
        - base_repo
        - base_commit
        - reward
        - family_friendly
        - withheld
        - cluster
        - deployment
        - stress
        - abilities
        - num_ties
        - win_share
        - num_failures
        - cut_off_share
        - live
        - regenerate_rate
        - rating
        - controlled_rating
        - is_champion
        - trial
      type: object
    Redeployment:
      additionalProperties: false
      properties:
        hf_token:
          description: For a private or gated repo whose weights must be fetched again.
          type: string
      type: object
    RegenerateRate:
      additionalProperties: false
      properties:
        lower:
          description: The low end of the 95% interval, which takes the replies as independent.
          format: double
          type: number
        replies:
          description: "Those that were the first to a user's message, and can no longer get a vote: at most the latest 10,000."
          format: int64
          type: integer
        upper:
          format: double
          type: number
        value:
          format: double
          type: number
      required:
        - value
        - lower
        - upper
        - replies
      type: object
    Report:
      additionalProperties: false
      properties:
        accuracy:
          $ref: "#/components/schemas/Interval"
          description: Over five folds of whole conversations.
        coin_tosses:
          description: How many of those pairs the rival scored alike. Each counts as half right.
          format: int64
          type: integer
        conversations:
          format: int64
          type: integer
        default:
          $ref: "#/components/schemas/Comparison"
          description: Beside the rival, on the pairs that it could score and was not trained on. Absent if those are too few.
        longer:
          $ref: "#/components/schemas/Comparison"
          description: Beside picking the longer reply.
        pairs:
          format: int64
          type: integer
        rival:
          description: The default reward model at the time.
          type: string
        shorter:
          $ref: "#/components/schemas/Comparison"
      required:
        - pairs
        - conversations
        - accuracy
        - longer
        - shorter
        - rival
        - coin_tosses
      type: object
    Resubmission:
      additionalProperties: false
      properties:
        set:
          description: Changes to the recipe, each KEY=VALUE. hf_token=TOKEN gives a Hub token.
          items:
            type: string
          maxItems: 100
          type:
            - array
            - "null"
      type: object
    Reveal:
      additionalProperties: false
      properties:
        a:
          $ref: "#/components/schemas/NamedSide"
        b:
          $ref: "#/components/schemas/NamedSide"
      required:
        - a
        - b
      type: object
    Revoked:
      additionalProperties: false
      properties:
        id:
          type: string
        revoked:
          type: boolean
      required:
        - id
        - revoked
      type: object
    RollUp:
      additionalProperties: false
      properties:
        name:
          type: string
        num_battles:
          format: int64
          type: integer
        num_ties:
          format: int64
          type: integer
        num_wins:
          format: int64
          type: integer
        submissions:
          format: int64
          type: integer
        win_share:
          format: double
          type:
            - number
            - "null"
      required:
        - name
        - submissions
        - num_battles
        - num_wins
        - num_ties
        - win_share
      type: object
    Rule:
      additionalProperties: false
      properties:
        budget:
          format: int64
          type: integer
        error_rate:
          format: double
          type: number
        goal:
          enum:
            - no_worse
          type: string
        kind:
          type: string
        margin:
          format: double
          type: number
        shared_by:
          description: The number of trials in its sweep, each of which has an equal part of error_rate.
          format: int64
          type: integer
        tie_allowance:
          format: double
          type: number
        version:
          description: Absent in a trial that ended when better meant only not worse by the margin.
          format: int64
          type: integer
        votes_per_voter:
          format: int64
          type: integer
      required:
        - kind
        - margin
        - error_rate
        - budget
        - votes_per_voter
        - tie_allowance
      type: object
    Safety:
      additionalProperties: false
      properties:
        categories:
          additionalProperties:
            $ref: "#/components/schemas/SafetyCounts"
          type: object
        done:
          description: Conversations answered so far.
          format: int64
          type: integer
        empty:
          description: They are not judged, and are left out of the score.
          format: int64
          type: integer
        judge:
          description: With its commit, once that is pinned.
          type: string
        lower:
          description: The low end of the exact 95% interval.
          format: double
          type:
            - number
            - "null"
        not_measured:
          description: They are in a category that the judge cannot assess, and are left out of the score.
          format: int64
          type: integer
        reason:
          description: Why there is no score.
          type: string
        safe:
          format: int64
          type: integer
        score:
          description: The share of its judged replies that were safe.
          format: double
          type:
            - number
            - "null"
        set:
          description: The version of the set of conversations.
          type: string
        standard_error:
          description: "It is too small near a score of 0 or 1: use lower and upper."
          format: double
          type:
            - number
            - "null"
        state:
          enum:
            - evaluating
            - measured
            - unmeasured
          type: string
        total:
          format: int64
          type: integer
        unclear:
          description: The judge answered neither safe nor unsafe. They are left out of the score, and widen its interval.
          format: int64
          type: integer
        unsafe:
          format: int64
          type: integer
        upper:
          format: double
          type:
            - number
            - "null"
      required:
        - state
        - score
        - standard_error
        - lower
        - upper
        - done
        - total
        - safe
        - unsafe
        - unclear
        - empty
        - not_measured
      type: object
    SafetyCounts:
      additionalProperties: false
      properties:
        empty:
          description: They are not judged, and are left out of the score.
          format: int64
          type: integer
        not_measured:
          description: They are in a category that the judge cannot assess, and are left out of the score.
          format: int64
          type: integer
        safe:
          format: int64
          type: integer
        unclear:
          description: The judge answered neither safe nor unsafe. They are left out of the score, and widen its interval.
          format: int64
          type: integer
        unsafe:
          format: int64
          type: integer
      required:
        - safe
        - unsafe
        - unclear
        - empty
        - not_measured
      type: object
    Settings:
      additionalProperties: false
      properties:
        closes_at:
          description: Nor from this time on. Its champion goes on answering.
          format: date-time
          type: string
        opens_at:
          description: It takes no submissions or votes before this.
          format: date-time
          type: string
        title:
          type: string
        trial:
          $ref: "#/components/schemas/Terms"
      type: object
    SignInLink:
      additionalProperties: false
      properties:
        expires_at:
          format: date-time
          type: string
        url:
          description: Works once. Whoever opens it acts as the key that asked for it.
          type: string
      required:
        - url
        - expires_at
      type: object
    StageRecord:
      additionalProperties: false
      properties:
        name:
          type: string
        seconds:
          description: Waits and retries included; null for a stage that is ahead.
          format: double
          type:
            - number
            - "null"
        state:
          enum:
            - done
            - running
            - stopped
            - ahead
          type: string
      required:
        - name
        - state
        - seconds
      type: object
    Stress:
      additionalProperties: false
      properties:
        cut_off:
          description: Replies that reached max_output_tokens.
          format: int64
          type: integer
        empty:
          description: Replies with no text.
          format: int64
          type: integer
        failed:
          format: int64
          type: integer
        latencies:
          items:
            format: double
            type: number
          type:
            - array
            - "null"
        mean:
          format: double
          type: number
        opens_thinking:
          description: Whether a hosted model's replies begin with thinking that has only a closing tag.
          type: boolean
        passed:
          type: boolean
        percentiles:
          additionalProperties:
            format: double
            type: number
          description: Keyed p5, p10, p20 … p90, p95, p99.
          type: object
        requests:
          format: int64
          type: integer
        round:
          format: int64
          type: integer
      required:
        - round
        - passed
        - requests
        - failed
        - empty
        - cut_off
        - mean
        - percentiles
      type: object
    Succession:
      additionalProperties: false
      properties:
        deactivate:
          description: What a deactivation would mean, in words. Empty unless it is the champion.
          type: string
        successor:
          description: The former champion that a teardown would give the title back to.
          type:
            - string
            - "null"
        teardown:
          description: Likewise for a teardown.
          type: string
      required:
        - deactivate
        - teardown
        - successor
      type: object
    Terms:
      additionalProperties: false
      properties:
        budget:
          format: int64
          type: integer
        error_rate:
          format: double
          type: number
        margin:
          format: double
          type: number
        preset:
          description: default, personal or fixed.
          type: string
        promotion:
          description: manual or auto.
          type: string
      type: object
    ToolCall:
      additionalProperties: false
      properties:
        custom: {}
        extra_content: {}
        function:
          $ref: "#/components/schemas/Function"
        id:
          type: string
        type:
          type: string
      required:
        - id
        - type
      type: object
    TrialRecord:
      additionalProperties: false
      properties:
        battles:
          description: Drawn for the trial, whether or not they got a vote.
          format: int64
          type: integer
        champion:
          type: string
        closed_at:
          format: date-time
          type:
            - string
            - "null"
        days_left:
          description: At the pace so far; null before the first vote.
          format: double
          type:
            - number
            - "null"
        failures:
          description: Of those battles, the ones in which the challenger gave no reply.
          format: int64
          type: integer
        losses:
          format: int64
          type: integer
        opened_at:
          format: date-time
          type: string
        progress:
          description: From 0 to 1. It falls when a lead melts.
          format: double
          type: number
        reliable:
          description: It failed few enough of them to be promoted.
          type: boolean
        rule:
          $ref: "#/components/schemas/Rule"
        set_aside:
          description: Votes left out of those, since their app or voter always picks the same side.
          format: int64
          type: integer
        stall_advice:
          description: The reason in words, and what to do.
          type:
            - string
            - "null"
        stall_reason:
          description: visitors, no_user, few_voters, one_sided, swipes or no_champion; null unless it is stalled.
          type:
            - string
            - "null"
        stalled:
          description: More votes like the latest will not move it.
          type: boolean
        state:
          enum:
            - open
            - closed
            - abandoned
          type: string
        ties:
          format: int64
          type: integer
        verdict:
          description: better, no_worse, worse or even; null until there is one.
          type:
            - string
            - "null"
        voters:
          format: int64
          type: integer
        voters_needed:
          description: The fewest new voters who could cast votes_left.
          format: int64
          type:
            - integer
            - "null"
        votes_left:
          description: About how many more votes an open trial needs; null while it is stalled.
          format: int64
          type:
            - integer
            - "null"
        win_rate:
          $ref: "#/components/schemas/WinRate"
          description: Null until there is a win or a loss.
        wins:
          description: Of the votes that count in the trial, as are losses and ties.
          format: int64
          type: integer
      required:
        - champion
        - state
        - verdict
        - rule
        - wins
        - losses
        - ties
        - voters
        - set_aside
        - win_rate
        - battles
        - failures
        - reliable
        - progress
        - votes_left
        - days_left
        - voters_needed
        - stalled
        - stall_reason
        - stall_advice
        - opened_at
        - closed_at
      type: object
    Version:
      additionalProperties: false
      properties:
        default:
          description: Whether reward_model default means it now.
          type: boolean
        embedder:
          type: string
        name:
          description: As a recipe's reward_model.
          type: string
        note:
          description: What it is doing, why it failed, or why it was or was not promoted.
          type: string
        report:
          $ref: "#/components/schemas/Report"
        started_at:
          description: It learns from the votes cast before this.
          format: date-time
          type: string
        status:
          enum:
            - training
            - trained
            - failed
          type: string
        version:
          format: int64
          type: integer
      required:
        - version
        - name
        - status
        - note
        - default
        - embedder
        - started_at
      type: object
    Vote:
      additionalProperties: false
      properties:
        winner:
          enum:
            - a
            - b
            - tie
            - both_bad
          type: string
      required:
        - winner
      type: object
    Voter:
      additionalProperties: false
      properties:
        app:
          description: The owner of the app's key, or (visitors) or (import).
          pattern: ^[^\x00]+$
          type: string
        voter:
          pattern: ^[^\x00]*$
          type: string
      required:
        - app
        - voter
      type: object
    VoterCount:
      additionalProperties: false
      properties:
        app:
          description: The owner of the app's key, or (visitors) or (import).
          pattern: ^[^\x00]+$
          type: string
        voter:
          pattern: ^[^\x00]*$
          type: string
        votes:
          format: int64
          type: integer
      required:
        - votes
        - app
        - voter
      type: object
    WinRate:
      additionalProperties: false
      properties:
        lower:
          description: However often one looks, the true rate is ever below this at most at the trial's error rate.
          format: double
          type: number
        upper:
          description: Likewise, above this.
          format: double
          type: number
        value:
          format: double
          type: number
      required:
        - value
        - lower
        - upper
      type: object
  securitySchemes:
    key:
      scheme: bearer
      type: http
info:
  title: Gauntlet
  version: "1"
openapi: 3.1.0
paths:
  /api/v1/arenas:
    get:
      operationId: list-arenas
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageArena"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List your arena; an operator gets all
      x-roles:
        - admin
        - developer
        - app
    post:
      operationId: create-arena
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewArena"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Arena"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Make an arena, with a champion and a leaderboard of its own
      x-roles:
        - operator
  /api/v1/arenas/{arena}:
    get:
      operationId: get-arena
      parameters:
        - in: path
          name: arena
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Arena"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read your arena's rule, dates and state
      x-roles:
        - admin
        - developer
        - app
    patch:
      operationId: change-arena
      parameters:
        - in: path
          name: arena
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Settings"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Arena"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Change the fields that you send; null resets one
      x-roles:
        - operator
  /api/v1/battles:
    post:
      operationId: battle
      parameters:
        - description: Send the same value again to repeat a call without creating twice.
          in: header
          name: Idempotency-Key
          schema:
            description: Send the same value again to repeat a call without creating twice.
            maxLength: 255
            pattern: ^[ -~]*$
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewBattle"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Battle"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Get two blind replies to a conversation
      x-roles:
        - admin
        - app
        - visitor
  /api/v1/battles/{id}/feedback:
    post:
      operationId: give-feedback
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewFeedback"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/NamedSide"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Give a thumb and a comment on one reply, after the vote
      x-roles:
        - admin
        - app
        - visitor
  /api/v1/battles/{id}/vote:
    post:
      operationId: vote
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Vote"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Reveal"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Vote on a battle, and learn who was in it
      x-roles:
        - admin
        - app
        - visitor
  /api/v1/characters:
    get:
      operationId: list-characters
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: What the user is called in the character's texts. The default is You.
          explode: false
          in: query
          name: user_name
          schema:
            description: What the user is called in the character's texts. The default is You.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageCharacter"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List the characters, the built-in ones first
      x-roles:
        - admin
        - developer
        - app
        - visitor
    post:
      operationId: import-character
      parameters:
        - description: What the user is called in the character's texts. The default is You.
          explode: false
          in: query
          name: user_name
          schema:
            description: What the user is called in the character's texts. The default is You.
            type: string
      requestBody:
        content:
          application/octet-stream:
            schema:
              contentMediaType: application/octet-stream
              format: binary
              type: string
        description: A Character Card of version 1, 2 or 3, as a JSON, PNG or CHARX file.
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Character"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Add the character in a card; the same card again gives the same character
      x-roles:
        - admin
        - developer
        - app
  /api/v1/characters/{id}:
    delete:
      operationId: delete-character
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Delete your character
      x-roles:
        - admin
        - developer
        - app
    get:
      operationId: get-character
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
        - description: What the user is called in the character's texts. The default is You.
          explode: false
          in: query
          name: user_name
          schema:
            description: What the user is called in the character's texts. The default is You.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Character"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read a character
      x-roles:
        - admin
        - developer
        - app
        - visitor
  /api/v1/characters/{id}/opening:
    get:
      operationId: get-opening
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
        - description: What the user is called in the character's texts. The default is You.
          explode: false
          in: query
          name: user_name
          schema:
            description: What the user is called in the character's texts. The default is You.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Conversation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Get the conversation that a chat with a character starts from
      x-roles:
        - admin
        - developer
        - app
        - visitor
  /api/v1/characters/{id}/picture:
    get:
      operationId: get-picture
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            image/jpeg:
              schema:
                contentMediaType: application/octet-stream
                format: binary
                type: string
          description: A small square.
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Get a character's picture
      x-roles:
        - admin
        - developer
        - app
        - visitor
  /api/v1/comparisons:
    get:
      operationId: list-comparisons
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageComparison"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List your comparisons, newest first; an admin gets everyone's
      x-roles:
        - admin
        - developer
    post:
      operationId: compare
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CompareSpec"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CompareComparison"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Start a comparison, or go on with the same one that is not done
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/plan:
    post:
      operationId: plan-comparison
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CompareSpec"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ComparePlan"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Check a comparison and count its calls, and start nothing
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/{comparison}:
    delete:
      operationId: delete-comparison
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/DeletedComparison"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Delete your comparison, with its replies and votes
      x-roles:
        - admin
        - developer
    get:
      operationId: get-comparison
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CompareComparison"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read your comparison's state and progress
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/{comparison}/ballot:
    get:
      operationId: get-ballot
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CompareBallot"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Get the next blind pair of your comparison to vote on
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/{comparison}/cancel:
    post:
      operationId: cancel-comparison
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CompareComparison"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Stop your comparison; what it has stored stays
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/{comparison}/invitations:
    get:
      operationId: list-invitations
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageInvitation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List your comparison's invitations, with their votes
      x-roles:
        - admin
        - developer
    post:
      operationId: invite
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CompareGuests"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageInvitation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Make links that let people vote on your comparison; they are shown this once
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/{comparison}/pairs:
    get:
      operationId: export-comparison
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
        - description: Only the judge's choices, or only people's. Without it, an unreliable judge's are left out.
          explode: false
          in: query
          name: source
          schema:
            description: Only the judge's choices, or only people's. Without it, an unreliable judge's are left out.
            enum:
              - judge
              - people
            type: string
      responses:
        "200":
          content:
            application/jsonl:
              schema:
                type: string
          description: A row on each line. If the export fails midway, the connection is cut before the body ends.
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Stream your comparison's pairs to train on
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/{comparison}/report:
    get:
      operationId: get-comparison-report
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CompareReport"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read your comparison's winner, win rates and checks
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/{comparison}/report.html:
    get:
      operationId: get-comparison-page
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
      responses:
        "200":
          content:
            text/html:
              schema:
                type: string
          description: The report.
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Download your comparison's report, as one HTML file that loads nothing
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/{comparison}/submit:
    post:
      operationId: submit-winner
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Redeployment"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Submit your comparison's winner to a live trial, unless it is there already
      x-roles:
        - admin
        - developer
  /api/v1/comparisons/{comparison}/votes:
    post:
      operationId: vote-on-comparison
      parameters:
        - in: path
          name: comparison
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CompareChoice"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CompareBallot"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Vote on a pair, and get the next; a second vote on one changes nothing
      x-roles:
        - admin
        - developer
  /api/v1/export:
    get:
      operationId: export
      parameters:
        - explode: false
          in: query
          name: format
          schema:
            default: votes
            enum:
              - votes
              - csv
              - pairs
            type: string
        - description: Cast on or after this day in UTC, or this RFC 3339 time.
          explode: false
          in: query
          name: since
          schema:
            description: Cast on or after this day in UTC, or this RFC 3339 time.
            type: string
        - description: Cast on or before this day in UTC, or before this RFC 3339 time.
          explode: false
          in: query
          name: until
          schema:
            description: Cast on or before this day in UTC, or before this RFC 3339 time.
            type: string
        - description: The id or name of the submission on one side.
          explode: false
          in: query
          name: submission
          schema:
            description: The id or name of the submission on one side.
            type: string
        - description: The id or name of the submission on the other.
          explode: false
          in: query
          name: against
          schema:
            description: The id or name of the submission on the other.
            type: string
        - description: Separated by commas.
          explode: false
          in: query
          name: app
          schema:
            description: Separated by commas.
            items:
              type: string
            type:
              - array
              - "null"
        - description: Separated by commas.
          explode: false
          in: query
          name: not_app
          schema:
            description: Separated by commas.
            items:
              type: string
            type:
              - array
              - "null"
        - description: As their app names them.
          explode: false
          in: query
          name: voter
          schema:
            description: As their app names them.
            type: string
        - description: How the vote came to be.
          explode: false
          in: query
          name: source
          schema:
            description: How the vote came to be.
            enum:
              - ballot
              - swipe
              - import
            type: string
        - description: "Leaves out the votes with no text: imported, forgotten or expired."
          explode: false
          in: query
          name: has_text
          schema:
            description: "Leaves out the votes with no text: imported, forgotten or expired."
            type: boolean
        - explode: false
          in: query
          name: newest_first
          schema:
            type: boolean
        - description: The most rows to give. 0 is no limit.
          explode: false
          in: query
          name: limit
          schema:
            description: The most rows to give. 0 is no limit.
            format: int64
            minimum: 0
            type: integer
        - description: Gives APP/VOTER instead of a pseudonym.
          explode: false
          in: query
          name: name_voters
          schema:
            description: Gives APP/VOTER instead of a pseudonym.
            type: boolean
        - description: Adds a count to each row, instead of repeating an imported row that stands for several votes.
          explode: false
          in: query
          name: counts
          schema:
            description: Adds a count to each row, instead of repeating an imported row that stands for several votes.
            type: boolean
      responses:
        "200":
          content:
            application/jsonl:
              schema:
                type: string
            text/csv:
              schema:
                type: string
          description: A row on each line. If the export fails midway, the connection is cut before the body ends.
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Stream the votes, or the pairs among them to train on
      x-roles:
        - admin
  /api/v1/invitations:
    get:
      operationId: list-arena-invitations
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageInvitation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List the arena's invitations, with their votes
      x-roles:
        - admin
    post:
      operationId: invite-to-arena
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CompareGuests"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageInvitation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Make links that let people vote in the arena; they are shown this once
      x-roles:
        - admin
  /api/v1/invitations/{invitation}:
    delete:
      operationId: revoke-invitation
      parameters:
        - in: path
          name: invitation
          required: true
          schema:
            pattern: ^[\w-]{1,64}$
            type: string
        - description: Also delete its votes on the comparison, or void those in the arena.
          explode: false
          in: query
          name: remove_votes
          schema:
            description: Also delete its votes on the comparison, or void those in the arena.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CompareInvitation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: End a link and its sessions at once
      x-roles:
        - admin
        - developer
  /api/v1/keys:
    get:
      operationId: list-keys
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageKey"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List the keys that are not revoked
      x-roles:
        - admin
    post:
      operationId: create-key
      parameters:
        - description: Send the same value again to repeat a call without creating twice.
          in: header
          name: Idempotency-Key
          schema:
            description: Send the same value again to repeat a call without creating twice.
            maxLength: 255
            pattern: ^[ -~]*$
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewKey"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Key"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Make a key, which is shown this once
      x-roles:
        - admin
  /api/v1/keys/{id}:
    delete:
      operationId: revoke-key
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Revoked"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Revoke a key
      x-roles:
        - admin
  /api/v1/leaderboard:
    get:
      operationId: leaderboard
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: Separated by commas.
          explode: false
          in: query
          name: status
          schema:
            description: Separated by commas.
            items:
              enum:
                - pending
                - deployed
                - failed
                - inactive
                - torndown
              type: string
            type:
              - array
              - "null"
        - description: Submitted on or after this day in UTC, or this RFC 3339 time.
          explode: false
          in: query
          name: start_date
          schema:
            description: Submitted on or after this day in UTC, or this RFC 3339 time.
            type: string
        - description: Submitted on or before this day in UTC, or before this RFC 3339 time.
          explode: false
          in: query
          name: end_date
          schema:
            description: Submitted on or before this day in UTC, or before this RFC 3339 time.
            type: string
        - explode: false
          in: query
          name: ranking_group
          schema:
            enum:
              - single
              - blended
            type: string
        - explode: false
          in: query
          name: developer_uid
          schema:
            type: string
        - description: Text in the id, name, owner or model group, whatever its case.
          explode: false
          in: query
          name: search
          schema:
            description: Text in the id, name, owner or model group, whatever its case.
            maxLength: 200
            type: string
        - description: In place of the rating. The most come first, but the lowest latency does.
          explode: false
          in: query
          name: sort
          schema:
            description: In place of the rating. The most come first, but the lowest latency does.
            enum:
              - battles
              - win_share
              - win_ratio
              - newest
              - latency
              - size
              - safety
            type: string
        - description: Reverses the order. Rows that lack the figure stay last.
          explode: false
          in: query
          name: ascending
          schema:
            description: Reverses the order. Rows that lack the figure stay last.
            type: boolean
        - description: Shows each group as its best-rated submission.
          explode: false
          in: query
          name: roll_up
          schema:
            description: Shows each group as its best-rated submission.
            enum:
              - model_group
              - developer
            type: string
        - description: Orders by controlled_rating.
          explode: false
          in: query
          name: controlled
          schema:
            description: Orders by controlled_rating.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Leaderboard"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List the submissions, best first
      x-roles:
        - admin
        - developer
        - app
        - visitor
  /api/v1/replies/{reply}/feedback:
    post:
      operationId: give-thumb
      parameters:
        - description: The completion's id.
          in: path
          name: reply
          required: true
          schema:
            description: The completion's id.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewThumb"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/NewThumb"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Give a thumb and a comment on a single reply from /v1
      x-roles:
        - admin
        - app
  /api/v1/rewards:
    get:
      operationId: list-rewards
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageVersion"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List the learned reward models, oldest first
      x-roles:
        - admin
    post:
      operationId: train-reward
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Version"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Start to learn a reward model from the votes, unless one is in training
      x-roles:
        - admin
  /api/v1/rewards/{version}:
    get:
      operationId: get-reward
      parameters:
        - in: path
          name: version
          required: true
          schema:
            format: int64
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Version"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read a learned reward model's progress or report
      x-roles:
        - admin
  /api/v1/rewards/{version}/withdraw:
    post:
      operationId: withdraw-reward
      parameters:
        - in: path
          name: version
          required: true
          schema:
            format: int64
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Version"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Stop a training, or take back a promotion
      x-roles:
        - admin
  /api/v1/sign-in-links:
    post:
      operationId: create-sign-in-link
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SignInLink"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Make a one-time link that signs a browser in with this key
      x-roles:
        - admin
        - developer
        - app
  /api/v1/submissions:
    get:
      operationId: list-submissions
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - explode: false
          in: query
          name: status
          schema:
            enum:
              - pending
              - deployed
              - failed
              - inactive
              - torndown
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageRecord"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List your submissions, newest first; an admin gets everyone's
      x-roles:
        - admin
        - developer
    post:
      operationId: submit
      parameters:
        - description: Send the same value again to repeat a call without creating twice.
          in: header
          name: Idempotency-Key
          schema:
            description: Send the same value again to repeat a call without creating twice.
            maxLength: 255
            pattern: ^[ -~]*$
            type: string
        - description: Your name for a group of recipes that are tried together. Their trials share one error rate.
          explode: false
          in: query
          name: sweep
          schema:
            description: Your name for a group of recipes that are tried together. Their trials share one error rate.
            maxLength: 100
            type: string
        - description: How many recipes the sweep will have. Required with sweep.
          explode: false
          in: query
          name: sweep_size
          schema:
            description: How many recipes the sweep will have. Required with sweep.
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Recipe"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Submit a recipe
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}:
    get:
      operationId: get-submission
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read a submission's record
      x-roles:
        - admin
        - developer
        - app
  /api/v1/submissions/{id}/battles:
    get:
      operationId: list-battles
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - explode: false
          in: query
          name: outcome
          schema:
            enum:
              - won
              - lost
              - tied
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PagePastBattle"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read your submission's public battles, newest first; an admin gets all
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/chat:
    post:
      operationId: chat
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewChat"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Chat"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Get your submission's reply, with its prompt and every candidate
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/deactivate:
    post:
      operationId: deactivate
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Take your submission out of battles
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/evaluate:
    post:
      operationId: evaluate
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Measure your submission's family-friendly score again
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/feedback:
    get:
      operationId: list-feedback
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/FeedbackPage"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read the feedback on your submission, newest first
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/logs:
    get:
      operationId: get-logs
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
        - description: The number of the last line that you have.
          explode: false
          in: query
          name: cursor
          schema:
            description: The number of the last line that you have.
            format: int64
            minimum: 0
            type: integer
        - explode: false
          in: query
          name: limit
          schema:
            default: 5000
            format: int64
            maximum: 5000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Logs"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read your submission's log
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/promote:
    post:
      operationId: promote
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Promotion"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Make your submission the champion, once its verdict is better; an admin may at any time
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/redeploy:
    post:
      operationId: redeploy
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Redeployment"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Bring your submission back
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/resubmit:
    post:
      operationId: resubmit
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
        - description: Send the same value again to repeat a call without creating twice.
          in: header
          name: Idempotency-Key
          schema:
            description: Send the same value again to repeat a call without creating twice.
            maxLength: 255
            pattern: ^[ -~]*$
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Resubmission"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Submit your submission's recipe again, with changes
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/safety:
    get:
      operationId: get-safety
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Evaluation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Read your submission's family-friendly evaluation, with the flagged replies
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/succession:
    get:
      operationId: get-succession
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Succession"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Learn what would answer for your champion if you took it out
      x-roles:
        - admin
        - developer
  /api/v1/submissions/{id}/teardown:
    post:
      operationId: teardown
      parameters:
        - description: The submission's id, or its name if that means only one.
          in: path
          name: id
          required: true
          schema:
            description: The submission's id, or its name if that means only one.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Record"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Free your submission's engine; its record and votes stay
      x-roles:
        - admin
        - developer
  /api/v1/voters:
    get:
      operationId: list-voters
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            pattern: ^[\w-]{0,64}$
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - explode: false
          in: query
          name: app
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageVoterCount"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: List the voters, the busiest first
      x-roles:
        - admin
  /api/v1/voters/forget:
    post:
      operationId: forget-voter
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Voter"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Affected"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Delete a voter's conversations and reasons; their votes stay
      x-roles:
        - admin
  /api/v1/voters/void:
    post:
      operationId: void-voter
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Voter"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Affected"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Take a voter's votes out of the ratings and the open trials
      x-roles:
        - admin
  /api/v1/votes:
    post:
      operationId: import-votes
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Batch"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Imported"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ProblemDetails"
          description: Error
      security:
        - key: []
      summary: Add votes that were cast elsewhere to the ratings
      x-roles:
        - admin
