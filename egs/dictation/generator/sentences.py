"""Sentences from grammar.yaml."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

import yaml

GRAMMAR = yaml.safe_load(Path(__file__).with_name("grammar.yaml").read_text(encoding="utf-8"))


def callings(contacts: Sequence[str]) -> list[str]:
    """People are called by their full name or by their first."""
    return [*contacts, *(contact.split()[0] for contact in contacts)]


def draw_sentence(kind: str, contacts: Sequence[str], chance: random.Random) -> str:
    """Contacts are tagged."""
    tagged = "|".join(f"[contact: {name}]" for name in callings(contacts))
    rules = GRAMMAR["rules"] | chance.choice(GRAMMAR["topics"]) | {"contact": tagged}
    drawn: dict[str, str] = {}

    def expand(rule: str) -> str:
        if rule.endswith("*"):
            return drawn.setdefault(rule, expand(rule.removesuffix("*")))
        choice = chance.choice(rules[rule].split("|")).strip()
        return re.sub(r"\{(.+?)\}", lambda match: expand(match[1]), choice)

    return expand(kind)


def deal_names(parts: Sequence[float], chance: random.Random) -> list[list[str]]:
    """Pools of full names that share no word, each with the given share of the first and last names."""
    first, last = (GRAMMAR[kind].split() for kind in ("first_names", "last_names"))
    chance.shuffle(first)
    chance.shuffle(last)
    pools, start = [], 0.0
    for share in parts:
        given, family = (n[round(start * len(n)) : round((start + share) * len(n))] for n in (first, last))
        pools.append([f"{name} {surname}" for name in given for surname in family])
        start += share
    return pools
