# Synthetic message dictation, small enough to live in the repository. See README.md.
config: demo.yaml

speech:
  train: {path: corpus/train}
  dev: {path: corpus/dev}
  test: {path: corpus/test}
train: train
dev: dev
test: [test]

text:
  messages: {paths: corpus/text/messages.txt, in_domain: true}
  diary: {paths: corpus/text/diary.txt}
  requests: {paths: corpus/text/requests.txt}
  forecasts: {paths: corpus/text/forecasts.txt}

bias: corpus/*/contacts.jsonl
