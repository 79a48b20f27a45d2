# ChatML with the persona as the system message, stopping at the end of a thinking block too.
model_repo: ChaiML/q235b_kimid_v3_judging-step403-merged
generation_params:
  temperature: 1.0
  top_p: 1.0
  min_p: 0.0
  top_k: 40
  presence_penalty: 0.0
  frequency_penalty: 0.0
  stopping_words: ["####", "</s>", "</think>", "<|assistant|>", "<|im_end|>", "<|user|>"]
  max_input_tokens: 2048
  best_of: 8
  max_output_tokens: 80
formatter:
  memory_template: "<|im_start|>system\n{bot_name}'s persona: {memory}<|im_end|>\n"
  prompt_template: ""
  bot_template: "<|im_start|>assistant\n{bot_name}: {message}<|im_end|>\n"
  user_template: "<|im_start|>user\n{message}<|im_end|>\n"
  response_template: "<|im_start|>assistant\n{bot_name}:"
  truncate_by_message: true
