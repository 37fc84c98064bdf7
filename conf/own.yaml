# For a recipe that names no config: a few hours of speech in any language, with no dictionary.
units: {model: unigram, size: 60}

am:
  intermediate_layers: 3
  dropout: 0.05
  batch_seconds: 40
  epochs: 50
  minutes: 60
  lr: 6e-3
  warmup: 600
  weight_decay: 0.03
  average: 3

decode: {margin: 30}

nlm: {epoch_words: 4_000_000}
