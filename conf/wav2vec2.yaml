# A pretrained acoustic model, with short.yaml's language models. Needs the `pretrained` extra.
extends: short.yaml
model: facebook/wav2vec2-base-960h

decode: {beam: 200, margin: 14, nbest: 30, tune_utterances: 1000}  # its emissions are sharp
