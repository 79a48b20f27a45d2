# One storyteller instruction in place of the persona, and the whole chat as a single ChatML turn.
model_repo: Qwen/Qwen3.5-35B-A3B-FP8
generation_params:
  temperature: 1.0
  top_p: 1.0
  min_p: 0.0
  top_k: 40
  presence_penalty: 0.0
  frequency_penalty: 0.0
  stopping_words: ["<|im_end|>", "</s>", "<|endoftext|>", "####", "You:", "####\n"]
  max_input_tokens: 2048
  best_of: 8
  max_output_tokens: 80
formatter:
  memory_template: "<|im_start|>system\nRespond as a high quality storyteller.<|im_end|>\n<|im_start|>user\n"
  prompt_template: ""
  bot_template: "{bot_name}: {message}\n"
  user_template: "{user_name}: {message}\n"
  response_template: "<|im_end|>\n<|im_start|>assistant\n{bot_name}:"
  truncate_by_message: false
