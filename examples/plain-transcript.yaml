# A bare transcript with no persona: one line a reply, and the best of 16.
model_repo: ChaiML/7b07-69d4-linear-w01-FP8
generation_params:
  temperature: 1.0
  top_p: 1.0
  min_p: 0.0
  top_k: 40
  presence_penalty: 0.1
  frequency_penalty: 0.1
  stopping_words: ["You:", "\n", "####\n", "</s>", "####"]
  max_input_tokens: 1440
  best_of: 16
  max_output_tokens: 60
formatter:
  memory_template: ""
  prompt_template: ""
  bot_template: "{bot_name}: {message}</s>\n"
  user_template: "You: {message}\n"
  response_template: "{bot_name}:"
  truncate_by_message: true
