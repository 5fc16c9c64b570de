"""Views of datasets: the list, and one that was imported or changed."""

from arenalab.cli.terminal import Output
from arenalab.cli.views import formats
from arenalab.cli.views.formats import Fields
from arenalab.core.bars import plain
from arenalab.core.shell import shell_word
from arenalab.data.datasets import label


def listing(output: Output, result: Fields) -> None:
    datasets = result["datasets"]
    built_in = sum(each["builtin"] for each in datasets)
    output.headline(f"There are {len(datasets)} datasets: {len(datasets) - built_in} of yours and {built_in} built in.")
    rows = [
        [
            each["id"] + " *" * each["synthetic"],
            each["start"][:10],
            each["end"][:10],
            *(f"{each[name]:,}" for name in ("training_bars", "sealed_bars", "attempts", "openings")),
        ]
        for each in datasets
    ]
    output.table(["Dataset", "From", "To", "Training\nbars", "Sealed\nbars", "Attempts", "Openings\nused"], rows, 3)
    if any(each["synthetic"] for each in datasets):
        output.paragraph("* Made-up prices.")


def dataset(output: Output, result: Fields) -> None:
    output.headline(result["summary"].replace("T00:00:00Z", ""))
    stored = result["dataset"]
    times = {"Day starts": stored["day_starts"], "Closes at": stored["closes_at"]}
    output.facts(
        {
            "Dataset": stored["id"],
            "Period": f"{formats.time(stored['start'])} to {formats.time(stored['end'])}",
            "Time zone": stored["timezone"],
            **{label: time for label, time in times.items() if time},
            "Costs": formats.costs(stored),
            "Steps": f"a tick of {plain(stored['tick'])}, a quantity step of {plain(stored['qty_step'])}",
            "Used": ", ".join(formats.counted(stored[f"{noun}s"], noun) for noun in ("attempt", "opening")),
        }
    )
    owner = shell_word(stored["derived_from"] or stored["id"])
    output.paragraph(f"To change the costs, steps or time zone, use `arenalab data set {owner}`.")


def folder(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    counts = ("files", "training_bars", "sealed_bars")
    rows = [[each["id"], *(f"{each[name]:,}" for name in counts)] for each in result["datasets"]]
    output.table(["Dataset", "Files", "Training\nbars", "Sealed\nbars"], rows, 1)
    failed = (f"{each['file']}: {each['message']} {each['hint']} [{each['code']}]" for each in result["failed"])
    output.bullets("Not imported", failed)
    notes: dict[tuple[str, str], list[str]] = {}
    for each in result["datasets"]:
        for note in each["notes"]:
            notes.setdefault((note["code"], note["message"]), []).append(each["id"])
    shown = (f"{label(ids)}: {text} [{code}]" for (code, text), ids in notes.items() if code != "data.costs")
    output.bullets("Notes", shown)


def written(output: Output, result: Fields) -> None:
    output.headline(f"Wrote {formats.counted(result['bars'], 'training bar')} as CSV.")
    output.links({"File": result["file"]})
