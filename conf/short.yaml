# The default with less acoustic training and one neural LM: under half the time.
extends: default.yaml

am: {epochs: 24, dropout: 0.0}
nlm: {backward: false}
