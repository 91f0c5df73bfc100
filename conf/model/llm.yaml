# @package _global_
defaults:
  - override /features: posts

model:
  name: llm
  _target_: mbtibench.models.llm.model.LanguageModel
  url: null  # of an OpenAI-compatible server, such as http://127.0.0.1:8000/v1. Masked posts go there
  llm: null  # the model's name on that server
  key_env: null  # the environment variable that holds a key; null sends none
  examples: 0  # training authors to show with their ratings
  prompt: null  # your own instructions; the scales and the form of the answer follow them
  max_characters: 12000  # of each author: the first so many
  max_tokens: 256  # of a reply; null leaves it to the server, as reasoning models need
  temperature: 0  # null leaves it to the server
  concurrency: 8  # requests at a time
  retries: 8  # of a request that meets a rate limit
  timeout: 300  # seconds for one reply
