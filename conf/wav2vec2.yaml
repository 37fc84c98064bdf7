# A pretrained acoustic model, with large.yaml's language models. Needs the `pretrained` extra.
extends: large.yaml
model: facebook/wav2vec2-base-960h

text: {vocabulary: 200_000}  # it spells well enough to gain from words seen only once
decode: {beam: 200, margin: 14, nbest: 30, tune_utterances: 1000}  # its emissions are sharp
