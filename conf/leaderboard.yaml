# The course's leaderboard rules: nothing but train-clean-5's audio and transcripts.
extends: default.yaml

text: {corpora: []}
units: {phones: false}
ngram: {order: 3}
nlm: null  # 53,000 words are too few for it

am: {epochs: 6}
decode: {beam: 1000, nbest: 10}
