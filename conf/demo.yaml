# What a bare ./run.sh runs: every stage, on synthetic speech, in a few minutes.
recipe: dictation

units: {model: unigram, size: 60}
ngram: {order: 3}

am:
  channels: [8, 16]
  width: 96
  layers: 3
  feed_forward: 192
  dropout: 0.0
  intermediate_layers: 2
  augment: {tempo: 0.1, warp: 0.04, frequency_mask_bins: 12, time_masks: 0.7, time_mask_frames: 12}
  batch_seconds: 40
  epochs: 30
  minutes: 2.5  # bites only on a slow CPU
  lr: 8e-3
  dev_utterances: 50

decode: {beam: 1000, margin: 35}  # a model of so little speech is too sure of itself

bias: {compare: true}  # the recipe gives each user's contacts

nlm:
  cells: 192
  width: 96
  epochs: 6
  epoch_words: 100_000
  batch_words: 1024
  noise_words: 256
  warmup: 20
  lr: 1e-2
  max_repeats: 15
  repeat_dropout: 0

fine_tune:
  epochs: 2
  epoch_words: 30_000
  batch_words: 1024
  noise_words: 256
  warmup: 5
  lr: 2e-4
  embedding_lr: 0.003
