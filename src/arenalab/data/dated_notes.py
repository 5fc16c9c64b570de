"""Notes that tell what prices did at some time, from code that does not know where the seal will lie."""

from dataclasses import dataclass

from arenalab.core.errors import Note


@dataclass(frozen=True)
class DatedNote(Note):
    """A note about the bar that opens at `time`. `undated` is the message to give if that bar is sealed."""

    time: int
    undated: str


def without_sealed_time(note: Note, first_sealed: int | None) -> Note:
    """The note as a result may show it. `first_sealed` is the first time that cannot be explored."""
    if not isinstance(note, DatedNote):
        return note
    return Note(note.code, note.message if first_sealed is None or note.time < first_sealed else note.undated)
