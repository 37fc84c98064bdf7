"""The manual's fenced examples are run, on tiny models. Its indented ones are slow, and only checked."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from conftest import CONFIG, DATA, DEMO, ROOT, run_program, write
from rehear.config.loading import find_config, load_config
from rehear.formats.tables import read_table

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("egs/*/*.md"))]
GERMAN = "grün über straße möwe zwölf käse apfel schiff".split()  # noqa: SIM905


def run_page(name, folder):
    page = (ROOT / "docs" / name).read_text()
    for path, content in re.findall(r"Save this as\s+`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        write(folder / path, content)
    environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    programs = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
    blocks = re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL)
    return "".join(
        run_program([*programs[kind], code], cwd=folder, env=environment).stdout for kind, code in blocks
    )


@pytest.fixture
def desk(project):
    """What the examples take a reader to have."""
    folder, messages = project.work, (DEMO / "text/messages.txt").read_text().splitlines()
    project.exp.rename(folder / "exp/demo")
    shutil.copy(DATA / "speech.wav", folder / "meeting.wav")
    shutil.copy(DATA / "speech.wav", write(folder / "recordings/a.txt", "Oil the rake.").with_suffix(".wav"))
    write(folder / "contacts.txt", "Anna Lee\n")
    for number, name in enumerate(["general", "tickets", "dev"]):
        write(folder / f"{name}.txt", "\n".join(messages[number:120:3]))
    return folder


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_own_data_on_synthetic_german(tmp_path):
    corpus, chance = tmp_path / "my-corpus", Random(0)
    for part, size in [("train", 120), ("dev", 10), ("test", 10)]:
        for number in range(size):
            text = " ".join(chance.sample(GERMAN, 3)).replace("zwölf", "12")
            audio = write(corpus / part / f"{part}{number}.txt", text).with_suffix(".wav")
            subprocess.run(["espeak-ng", "-v", "de", "-s", "220", "-w", audio, text], check=True)
    write(corpus / "tickets.txt", "Möwe über Schiff\n")
    write(corpus / "manuals/a.txt", "Käse über\nApfel. Straße 12!\n")
    shorter = CONFIG.replace("epochs: 2, batch_size: 4", "epochs: 14, batch_size: 8, lr: 1e-2, augment: null")
    write(corpus / "own.yaml", shorter.replace("intermediate_layers: 1", "warmup: 20"))
    run_page("own-data.md", tmp_path)
    assert (
        json.loads((tmp_path / "exp/mine/results.json").read_text())["sets"]["test"]["rescored"]["wer"] < 20
    )
    assert {"MÖWE", "ZWÖLF", "STRASSE"} <= set((tmp_path / "test.txt").read_text().split())
    assert len(read_table(tmp_path / "both/fbank/feats.scp")) == 20


def test_transcribing(desk):
    (desk / "exp/mine").symlink_to("demo")
    assert "p = " in run_page("transcribing.md", desk)
    assert (desk / "submission.csv").read_text().startswith("file,transcript\na,")


def test_adapting(desk, hub_model):
    shutil.copytree(hub_model, desk / "facebook/wav2vec2-base-960h")
    write(desk / "my-domain/own.yaml", CONFIG)
    assert "perplexity" in run_page("adapting.md", desk)
    assert read_table(desk / "exp/adapted/rescore/dev/text").keys() == {"a"}


@pytest.mark.parametrize(
    ("name", "shown"), [("bias", "%B-WER"), ("rescoring", "%oracle"), ("recipe", "%WER")]
)
def test_the_other_pages(desk, name, shown):
    assert shown in run_page(f"{name}.md", desk)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_scripts_and_settings_exist(page):
    text = page.read_text()
    for target, heading in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
        assert (page.parent / target).exists()
        if heading:
            assert re.search(f"(?im)^#+ {heading.replace('-', '.')}$", (page.parent / target).read_text())
    assert all((ROOT / path).exists() for path in re.findall(r"\b(?:benchmarks|utils)/\w+\.\w+", text))
    for command in re.findall(r"run\.sh( --[^`\n#&]*)", text):
        flags = list(zip(words := shlex.split(command), words[1:], strict=False))
        config = find_config(dict(flags).get("--config", "demo"))
        load_config(config, [value for flag, value in flags if flag == "--set"])
