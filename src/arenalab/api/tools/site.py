"""Writes the catalogue of proofs as static web pages and JSON files, which the user can publish anywhere."""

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
from arenalab.core.notices import counted
from arenalab.judge import store
from arenalab.judge.frozen import variant_of
from arenalab.judge.models import Proof
from arenalab.report.catalogue_page import GENERATOR, catalogue_page
from arenalab.report.proof_page import proof_page

Directory = Annotated[str, Field(min_length=1, max_length=4096, description="The folder to write the pages into.")]


class Published(Result, frozen=True):
    """Where the site was written, and how many proofs it has."""

    directory: str
    index_file: str
    proofs: int


def write_site(context: Context, directory: str) -> Published:
    """Write the site into a folder. Every proof is included, because a catalogue of survivors alone would mislead."""
    root = user_path(directory)
    index = root / "index.html"
    if root.is_file():
        raise LabError(Code.INVALID_ARGUMENT, f"{root} is a file, not a folder.", "Name a new or empty folder.")
    if index.is_file() and GENERATOR.encode() not in index.read_bytes():
        raise LabError(Code.INVALID_ARGUMENT, f"{root} already holds another site.", "Name a new or empty folder.")
    with context.ledger.transaction(write=False):
        records = store.all_records(context.ledger)
        listing = proofs.list_proofs(context, None, None, "newest", len(records))
    published = []
    for done, record in enumerate(records):
        context.progress.step(done, len(records), "Writing the proofs")
        public = without_paths(proofs.proof_result(replace(context, write_reports=False), record).to_json())
        proof = Proof.model_validate({"markets": None} | public)
        published.append(proof)
        rule = rule_without_paths(variant_of(context.ledger, record.legs[0].frozen).rule)
        page = proof_page(
            proof, store.report_data(context.ledger, proof.proof_id), rule, public.get("scripts_searched")
        )
        write_text(root / "proofs" / f"{proof.proof_id}.html", page)
        write_text(root / "proofs" / f"{proof.proof_id}.json", _json_text({**public, "script": rule.text}))
    write_text(root / "proofs.json", _json_text(without_paths(listing.to_json())))
    write_text(index, catalogue_page(published))
    return Published(
        summary=f"Wrote a site with {counted(len(published), 'proof')} to {root}, and uploaded nothing.",
        directory=str(root),
        index_file=str(index),
        proofs=len(published),
        next=[],
    )


def _json_text(public: dict[str, Any]) -> str:
    return json.dumps({name: value for name, value in public.items() if name != "next"}, indent=1) + "\n"
