# ChatML with a strong presence penalty, against a fine-tune that repeats itself.
model_repo: ChaiML/pony-d3a-mv1-plc-q35b-lr5e6ep2g8
generation_params:
  temperature: 1.0
  top_p: 1.0
  min_p: 0.0
  top_k: 40
  presence_penalty: 0.8
  frequency_penalty: 0.0
  stopping_words: ["<|user|>", "</s>", "<|im_end|>", "####", "<|assistant|>"]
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
