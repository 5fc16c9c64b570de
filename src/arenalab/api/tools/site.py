"""Writes the catalogue as static pages and JSON, for the user to put wherever they like."""

import json
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from arenalab.api.context import Context
from arenalab.api.redaction import rule_without_paths, without_paths
from arenalab.api.results import Result
from arenalab.api.tools import proofs
from arenalab.api.tools.datasets import user_path
from arenalab.core.errors import Code, LabError
from arenalab.core.home import write_text
from arenalab.judge import store
from arenalab.judge.models import Proof
from arenalab.report.catalogue_page import GENERATOR, catalogue_page
from arenalab.report.proof_page import proof_page

Directory = Annotated[str, Field(min_length=1, max_length=4096, description="The folder to write the pages into.")]


class Published(Result, frozen=True):
    directory: str
    index_file: str
    proofs: int


def write_site(context: Context, directory: str) -> Published:
    """Every proof goes in, mirages too: a catalogue of survivors alone would mislead."""
    root = user_path(directory)
    index = root / "index.html"
    if root.is_file():
        raise LabError(Code.INVALID_ARGUMENT, f"{root} is a file.", "Name a folder, new or empty.")
    if index.is_file() and GENERATOR.encode() not in index.read_bytes():
        raise LabError(Code.INVALID_ARGUMENT, f"{root} already holds another site.", "Name a folder, new or empty.")
    with context.ledger.transaction(write=False):
        findings = store.all_records(context.ledger)
        listing = proofs.listing(context, None, None, "newest", len(findings))
    published = []
    for done, proof_record in enumerate(findings):
        context.progress.step(done, len(findings), "Writing the proofs")
        public = without_paths(proofs.proved(replace(context, reports=False), proof_record).to_json())
        published.append(proof := Proof.model_validate({"markets": None} | public))
        rule = rule_without_paths(context.rule(proof.script_id))
        page = proof_page(proof, store.report_data(context.ledger, proof.proof_id), rule)
        write_text(root / "proofs" / f"{proof.proof_id}.html", page)
        write_text(root / "proofs" / f"{proof.proof_id}.json", _json({**public, "script": rule.text}))
    write_text(root / "proofs.json", _json(without_paths(listing.to_json())))
    write_text(index, catalogue_page(published))
    return Published(
        summary=f"Wrote every proof ({len(published):,}) with its script to {root}; nothing is uploaded.",
        directory=str(root),
        index_file=str(index),
        proofs=len(published),
        next=[],
    )


def _json(public: dict[str, Any]) -> str:
    return json.dumps({name: value for name, value in public.items() if name != "next"}, indent=1) + "\n"
