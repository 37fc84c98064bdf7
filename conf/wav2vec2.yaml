# A pretrained acoustic model, with the default's language models. Needs `pip install 'rehear[pretrained]'`.
extends: default.yaml
model: facebook/wav2vec2-base-960h

decode: {beam: 200, margin: 14, nbest: 30, tune_utterances: 1000}  # its emissions are sharp
nlm: {backward: false}
