"""Every setting of an experiment. docs/config.md is generated from the docstrings here."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from rehear.formats.nbest import MOST_HYPOTHESES


def _as_list(value: Any) -> Any:
    """Let users type `2,4` or `2` for a list."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if value is None:
        return []
    return [value] if isinstance(value, int | float) else value


Fraction = Annotated[float, Field(ge=0, lt=1)]
Counts = Annotated[tuple[PositiveInt, ...], BeforeValidator(_as_list)]
ScoreName = Literal[
    "am",
    "spelling",
    "ngram",
    "nlm",
    "nlm_backward",
    "bias",
    "words",
    "blanks",
    "unknown",
    "splice",
]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Normalisation(Section):
    normalise: bool = True
    """Upper-case, drop punctuation and spell out numbers, in transcripts and LM text alike."""
    language: str = "en"
    """The language in which numbers are spelt out (a num2words code)."""


class TextConfig(Normalisation):
    corpora: Names | None = None
    """Which of the recipe's text corpora the LMs learn from, beside the train transcripts. Null is all."""
    files: Names = ()
    """Your own in-domain text, one sentence a line. Paths count from the current folder."""
    vocabulary: PositiveInt = 80_000
    """The most words that the lexicon and the n-gram hold."""
    lexicon: str | None = None
    """Your own pronunciations, as in Kaldi's `lexicon.txt`, for the search. They replace or add words."""


class Perturbation(Section):
    speed: Annotated[float, Field(ge=0.5, le=2)] | None = None
    """Factor on speed and pitch together."""
    tempo: Annotated[float, Field(ge=0.5, le=2)] | None = None
    """Factor on speed, at the same pitch."""
    reverb: Annotated[float, Field(ge=0, le=100)] | None = None
    """Reverberance, in percent."""
    gain: float | None = None
    """Change of level, in dB."""


class FeatureConfig(Section):
    bins: Annotated[int, Field(ge=8, le=120)] = 80
    """Mel bins."""
    perturb: tuple[Perturbation, ...] = ()
    """Each entry adds one copy of the training audio, changed by the `sox` program."""


class UnitConfig(Section):
    model: Literal["unigram", "bpe", "char"] = "unigram"
    """The kind of sentencepiece model."""
    size: PositiveInt = 150
    """A ceiling on the number of pieces, blank included. Every character gets a piece in any case."""
    phones: bool = False
    """Add a phone head, from the recipe's dictionary, and search on that head."""


class NgramConfig(Section):
    order: Annotated[int, Field(ge=1, le=6)] = 4
    """Words in the longest n-gram."""
    prune: Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_as_list)] = ()
    """Drop n-grams seen at most this often, by length. Past 60 M words of text, empty means `0,0,1`."""
    file: str | None = None
    """Your own first-pass LM, ARPA or a rehear n-gram, in place of one estimated from the text."""

    @model_validator(mode="after")
    def _check_prune(self) -> Self:
        if any(self.prune[:1]) or list(self.prune) != sorted(self.prune):
            raise ValueError("prune must start with 0, for single words, and never fall: 0,1,1 for example")
        return self


class Schedule(Section):
    epochs: PositiveInt = 30
    """Epochs to train. Each ends with a dev score."""
    minutes: PositiveFloat | None = None
    """Train fewer steps if the epochs would take longer than about this."""
    lr: PositiveFloat = 1e-3
    """Peak learning rate."""
    warmup: NonNegativeInt = 100
    """Steps over which the rate rises to its peak."""
    decay: Literal["linear", "noam"] = "linear"
    """After warm-up the rate falls to zero in a line, or as 1 / sqrt(step)."""
    clip: PositiveFloat = 5.0
    """Largest gradient norm."""
    average: PositiveInt = 1
    """The final model is the mean of this many epochs, the best on dev."""
    patience: PositiveInt | None = None
    """Stop after this many epochs without a better dev score."""
    seed: NonNegativeInt = 0
    """Seeds the initial weights, the batches, dropout and augmentation."""


class ConformerShape(Section):
    centre: bool = False
    """Take each utterance's own mean spectrum out of its features."""
    pool_bins: Annotated[int, Field(ge=1, le=8)] = 1
    """Average this many neighbouring mel bins into one."""
    channels: tuple[PositiveInt, PositiveInt] = (16, 32)
    """Channels of the two stride-2 convolutions in front."""
    width: PositiveInt = 128
    """Model dimension."""
    layers: PositiveInt = 6
    """Conformer layers."""
    heads: PositiveInt = 4
    """Attention heads."""
    feed_forward: PositiveInt = 256
    """Hidden size of the feed-forward modules."""
    convolution: Literal["conformer", "powerconv"] = "powerconv"
    """The convolution module."""
    kernel: PositiveInt = 15
    """Frames that its depthwise convolution spans. Odd."""
    window: PositiveInt | None = 32
    """Attend within windows of this many 40 ms frames. Null is the whole utterance."""
    dropout: Fraction = 0.1
    """Dropout rate."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.width % self.heads or self.width % 2:
            raise ValueError(f"width {self.width} must be even and divisible by the {self.heads} heads")
        if self.kernel % 2 == 0:
            raise ValueError(f"kernel must be odd, not {self.kernel}")
        return self


class Augmentation(Section):
    tempo: Annotated[float, Field(ge=0, le=0.5)] = 0.15
    """Features are stretched in time by up to this fraction, either way."""
    warp: Annotated[float, Field(ge=0, le=0.5)] = 0.08
    """The mel axis is stretched by up to this fraction, like another vocal tract."""
    gain: NonNegativeFloat = 1.0
    """Standard deviation of a random level and spectral tilt, in units of log energy."""
    frequency_masks: NonNegativeInt = 2
    """SpecAugment: masked bands per utterance."""
    frequency_mask_bins: NonNegativeInt = 20
    """The widest masked band."""
    time_masks: NonNegativeFloat = 1.0
    """SpecAugment: masked spans per second."""
    time_mask_frames: NonNegativeInt = 20
    """The longest masked span, in 10 ms frames."""


class AcousticConfig(Schedule, ConformerShape):
    optimiser: Literal["muon", "adam"] = "muon"
    """Muon trains the layers' matrices, with Adam for the rest."""
    weight_decay: NonNegativeFloat = 0.0
    """Decoupled weight decay on matrices."""
    batch_seconds: PositiveFloat = 80.0
    """Audio in a batch, padding included."""
    batch_size: PositiveInt | None = None
    """Utterances in a batch, in place of `batch_seconds`."""
    intermediate_layers: Counts = ()
    """Inter-CTC: layers, counted from one, whose outputs also go through the heads."""
    interctc_weight: Fraction = 0.3
    """α in (1 − α) · final loss + α · the sum of those layers' losses."""
    phone_weight: Fraction = 0.7
    """The phone head's share of the loss, if there is one."""
    crf: bool = False
    """Train the phone head, if there is one, with CTC-CRF."""
    word_ends: bool = False
    """In the phone head, if there is one, a phone at the end of a word is a unit of its own."""
    augment: Augmentation | None = Augmentation()
    """Fresh changes to the features in every epoch. Null is none."""
    dev_utterances: PositiveInt = 200
    """How many dev utterances, evenly spread, are scored after each epoch."""
    init_from: str | None = None
    """An experiment folder whose acoustic model, of the same shape, gives the starting weights."""

    @model_validator(mode="after")
    def _check_intermediate_layers(self) -> Self:
        for layer in self.intermediate_layers:
            if layer > self.layers:
                raise ValueError(f"intermediate_layers names layer {layer} of {self.layers}")
        return self


class SearchConfig(Section):
    beam: Annotated[int, Field(ge=1, le=100_000)] = 2000
    """The most hypotheses kept per frame."""
    margin: PositiveFloat = 18.0
    """Hypotheses that fall this far below the best log score are dropped."""
    nbest: Annotated[int, Field(ge=1, le=MOST_HYPOTHESES)] = 50
    """The longest n-best list."""
    exact: PositiveInt = 10
    """This many of a list are the very best. Each of the rest differs from the first in a new way."""
    lm_weight: NonNegativeFloat | None = None
    """Weight of the n-gram. Null is tuned on dev."""
    word_bonus: float | None = None
    """Log score added per word. Null is tuned on dev."""
    blank_penalty: float | None = None
    """Log score taken off each blank frame. Null is tuned on dev."""
    bias_weight: NonNegativeFloat | None = None
    """Weight of the boost for listed phrases. Null is tuned on dev lists, or else equals `lm_weight`."""
    tune_utterances: PositiveInt = 300
    """How many dev utterances, evenly spread, that tuning decodes."""


class LstmpShape(Section):
    layers: PositiveInt = 1
    """LSTMP layers, each with a residual connection."""
    cells: PositiveInt = 512
    """Cells per layer."""
    width: PositiveInt = 256
    """Size of the projection and of the tied word embeddings."""
    dropout: Fraction = 0.0
    """Dropout rate."""


class WordSchedule(Schedule):
    lr: PositiveFloat = 6e-3
    """Peak learning rate."""
    epoch_words: PositiveInt = 2_000_000
    """The most words drawn from the mix in one epoch."""
    batch_words: PositiveInt = 2048
    """Words in a batch, padding included."""
    embedding_lr: PositiveFloat = 0.1
    """Peak Adagrad rate of the word embeddings."""
    noise_words: PositiveInt = 1024
    """NCE noise words, shared by a batch."""


class NeuralLmConfig(WordSchedule, LstmpShape):
    epochs: PositiveInt = 5
    """Epochs to train. Each ends with a dev score."""
    readings: PositiveFloat = 10.0
    """With little text, epochs and batches shrink so that it is read at most this often."""
    repeat_dropout: Fraction = 0.3
    """The least dropout, if the text is read more than three times."""
    vocabulary: PositiveInt = 60_000
    """The most words that the neural LM holds."""
    loss: Literal["nce", "softmax"] = "nce"
    """Only NCE teaches the model to normalise itself. A softmax model is slow to train and to score."""
    backward: bool = False
    """Train a second model too, which reads right to left. This doubles the time."""
    weights: dict[str, NonNegativeFloat] | None = None
    """Each corpus's share of the sentences. Null learns them on dev, by interpolating trigrams."""
    max_repeats: PositiveFloat = 4.0
    """Learned weights are capped so that no corpus is read more often than this, and memorised."""


class FineTuneConfig(WordSchedule):
    epochs: PositiveInt = 3
    """Epochs to train. The model stays as it was unless one of them improves on dev."""
    lr: PositiveFloat = 5e-4
    """Peak learning rate."""
    embedding_lr: PositiveFloat = 0.01
    """Peak Adagrad rate of the word embeddings."""
    readings: PositiveFloat = 2.0
    """Epochs and batches shrink so that the in-domain text is read at most this often."""
    dropout: Fraction | None = None
    """Dropout rate. Null keeps that of stage 6."""
    general_share: Fraction = 0.0
    """The share of sentences that still come from out-of-domain corpora."""


class RedecodeConfig(Section):
    samples: NonNegativeInt = 0
    """Words to draw from the neural LM, as one more corpus of the n-gram. 0 leaves the stage out."""


class RescoreConfig(Section):
    nbest: PositiveInt = 50
    """How many hypotheses of each list are rescored."""
    precision: Literal["int8", "int16", "float32"] = "int8"
    """Of the neural LM's weights."""
    weights: dict[ScoreName, float] = Field(default_factory=dict)
    """Weights to fix, by the names in `tuning/rescore/weights.json`. The others are tuned on dev."""


class BiasConfig(Section):
    lists: Names | None = None
    """Files of phrases to boost. Paths count from the current folder. Null is the recipe's own, if any."""
    compare: bool = False
    """Also decode without the lists, and rescore ignoring them, to show what each step is worth."""


# These go into a batch script, so they hold no quotes or line breaks.
SlurmName = Annotated[str, Field(pattern=r"^[\w.,:&|*()\[\]+-]+$")]


class Resources(Section):
    cpus: PositiveInt = 2
    """Cores for each process."""
    gpus: NonNegativeInt = 0
    """GPUs on each node."""
    memory: PositiveFloat = 8.0
    """GB on each node."""
    hours: PositiveFloat = 4.0
    """The time limit. A job that reaches it is queued again, and training resumes."""
    partition: SlurmName | None = None
    """Null is the cluster's default."""
    constraint: SlurmName | None = None
    """Features that the nodes must have, as for `sbatch --constraint`."""


class TrainingResources(Resources):
    nodes: PositiveInt = 1
    """Machines."""
    processes: PositiveInt | None = None
    """Training processes on each node. Null is one for each GPU."""


class SlurmConfig(Section):
    account: SlurmName | None = None
    """The account to charge."""
    qos: SlurmName | None = None
    """The quality of service."""
    shards: Annotated[int, Field(ge=1, le=1000)] = 8
    """Tasks in each job array: the features, emissions or search of one set."""
    jobs: Resources = Resources()
    """Each array task, and each other job that trains no neural model."""
    am: TrainingResources = TrainingResources()
    """Stage 4."""
    nlm: TrainingResources = TrainingResources()
    """Stages 6 and 7."""


class Config(Section):
    recipe: str = "dictation"
    """A folder name under `egs/`, or the path of a folder with a `recipe.yaml`."""
    model: str | None = None
    """An acoustic model to use in place of training one: an experiment, or a Hugging Face CTC model."""
    text: TextConfig = TextConfig()
    """Stages 1 and 3."""
    features: FeatureConfig = FeatureConfig()
    """Stage 2."""
    units: UnitConfig = UnitConfig()
    """Stage 3."""
    ngram: NgramConfig | None = NgramConfig()
    """Stage 3. Null decodes greedily, with no LM of either kind."""
    am: AcousticConfig = AcousticConfig()
    """Stage 4."""
    decode: SearchConfig = SearchConfig()
    """Stage 5."""
    nlm: NeuralLmConfig | None = NeuralLmConfig()
    """Stage 6. Null leaves out the second pass."""
    fine_tune: FineTuneConfig | None = FineTuneConfig()
    """Stage 7. Null rescores with the model of stage 6."""
    redecode: RedecodeConfig = RedecodeConfig()
    """Stage 8."""
    rescore: RescoreConfig = RescoreConfig()
    """Stage 9."""
    bias: BiasConfig = BiasConfig()
    """Stages 5, 9 and 10."""
    slurm: SlurmConfig | None = None
    """Run the stages as Slurm jobs; `{}` takes the defaults. Null runs them here."""

    @model_validator(mode="after")
    def _check_passes(self) -> Self:
        if self.redecode.samples and not (self.nlm and self.ngram and not self.ngram.file):
            raise ValueError("redecode.samples needs a neural LM, and an n-gram estimated from text")
        if self.bias.lists and not self.ngram:
            raise ValueError("bias.lists needs the beam search, and so an n-gram")
        return self
