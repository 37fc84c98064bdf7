"""Stages 6 and 7: the neural LM, on the mix of corpora and then in domain."""

from collections.abc import Sequence

from rehear.config.schema import FineTuneConfig, NeuralLmConfig
from rehear.formats.files import read_json
from rehear.nlm.corpora import Corpus
from rehear.nlm.lstmp import load_neural_lm
from rehear.nlm.quantise import save_quantised
from rehear.nlm.training import Texts, fine_tune, train_on_mix
from rehear.report.curves import plot_history
from rehear.stages.job import Job
from rehear.stages.vocabulary import check_vocabulary, load_corpora, load_vocabulary
from rehear.training.devices import prepare_device


def train_neural_lm(job: Job, settings: NeuralLmConfig) -> None:
    texts, relevance = load_texts(job), read_json(job.inputs["relevance"] / "weights.json")
    device = prepare_device(job.machine.device, job.machine.jobs)
    train_on_mix(texts, relevance, settings, device, job.folder)
    plot_history(job.folder)


def tune_neural_lm(job: Job, settings: FineTuneConfig, in_domain: Sequence[str]) -> None:
    model, texts = load_neural_lm(job.inputs["nlm"]), load_texts(job)
    check_vocabulary(job.inputs["vocabulary"], model.vocabulary)
    model.to(prepare_device(job.machine.device, job.machine.jobs))
    fine_tune(model, texts, in_domain, settings, job.folder)
    save_quantised(job.folder)
    if (job.folder / "history.json").exists():
        plot_history(job.folder)


def load_texts(job: Job) -> Texts:
    folder = job.inputs["vocabulary"]
    return Texts(
        load_vocabulary(folder),
        {name: Corpus(tokens) for name, tokens in load_corpora(folder).items()},
        job.transcripts("dev").values(),
    )
