# The course's leaderboard rules: nothing but train-clean-5's audio and transcripts.
recipe: mini_librispeech

text: {corpora: []}
units: {model: char}
ngram: {order: 3}
nlm: null  # 53,000 words are too few for it

am:
  intermediate_layers: 3
  dropout: 0.05
  epochs: 25
  lr: 6e-3
  warmup: 600  # on characters alone, a high rate reached too soon can stall near 72% CER
  weight_decay: 0.03
  average: 3
