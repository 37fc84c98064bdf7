# Larger models, trained longer. A run that is stopped resumes.
extends: default.yaml

am:
  width: 128
  layers: 5
  feed_forward: 256
  intermediate_layers: 3
  augment: {frequency_mask_bins: 20, time_masks: 1.0}
  batch_seconds: 70
  epochs: 36
  warmup: 500
  weight_decay: 0.05

decode: {beam: 3000, margin: 17}

nlm: {cells: 512, width: 256, noise_words: 1024, epochs: 5, epoch_words: 5_000_000, lr: 5e-3, embedding_lr: 0.08}
