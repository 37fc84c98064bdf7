# The default with a third of the training, for a CPU without bf16 or a first try.
extends: default.yaml

am: {epochs: 24, dropout: 0.0}
nlm: {epochs: 5, backward: false}
