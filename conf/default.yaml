# Our best system for a laptop. Settings that are not named here have the defaults in docs/config.md.
recipe: mini_librispeech

units:
  model: char
  phones: true  # with five hours of speech, searching on phones beats letters by far

am:
  crf: true
  word_ends: true
  centre: true
  pool_bins: 2
  width: 96
  layers: 4
  feed_forward: 192
  dropout: 0.0
  intermediate_layers: 2
  phone_weight: 0.85
  augment: {frequency_mask_bins: 14, time_masks: 0.6}
  batch_seconds: 45
  epochs: 18
  lr: 8e-3
  warmup: 400
  weight_decay: 0.03

decode: {beam: 2000, margin: 15, nbest: 100}
rescore: {nbest: 100}

nlm:
  cells: 320
  width: 192
  noise_words: 512
  epochs: 3
  epoch_words: 4_000_000
  batch_words: 4096
  lr: 6e-3
  embedding_lr: 0.1
  max_repeats: 3

fine_tune:  # gentle, since the books are nearly in domain already
  epochs: 1
  readings: 1
  general_share: 0.5
  lr: 5e-5
  embedding_lr: 0.003
