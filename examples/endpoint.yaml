# A llama-server that already runs on this machine. Only an admin may give a URL.
endpoint:
  url: http://127.0.0.1:8000/v1
  model: my-model
  dialect: llama.cpp
