# Only the repo is required: the prompt format is picked from the model's own chat template.
model_repo: HuggingFaceTB/SmolLM2-135M-Instruct
