# Our best system for two cores. Settings that are not named here have the defaults in docs/config.md.
recipe: mini_librispeech

units:
  model: char
  phones: true  # with five hours of speech, searching on phones beats letters by far

am:
  intermediate_layers: 3
  epochs: 56
  lr: 8e-3
  weight_decay: 0.03
  average: 3

decode: {beam: 3000, margin: 20, nbest: 100}
rescore: {nbest: 100}

nlm:
  backward: true
  epochs: 9
  epoch_words: 5_000_000
  batch_words: 4096
  lr: 5e-3
  embedding_lr: 0.08
  max_repeats: 3

fine_tune:  # gentle, since the books are nearly in domain already
  epochs: 1
  readings: 1
  general_share: 0.5
  lr: 5e-5
  embedding_lr: 0.003
