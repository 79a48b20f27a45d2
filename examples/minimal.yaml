# Only the repo is required: the model's own chat template and generation_config.json do the rest.
model_repo: HuggingFaceTB/SmolLM2-135M-Instruct
