"""The end of every chapter's page: how to run it again, and which run it shows."""

import json

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from thesisbook.build.chapters import Chapter
from thesisbook.experiments.scorecard import FULL


def _about(name: str, content: bytes) -> str:
    record = json.loads(content)
    source, versions = record["source"], record["versions"]
    facts = ["the full protocol" if record.get(FULL, True) else "changed parameters"]
    facts += [f"seed {record['seed']}"] * (record["seed"] is not None)
    facts += [f"{one} {versions[one.lower()]}" for one in ("Python", "scikit-learn")]
    if source.get("commit"):
        edits = ", with uncommitted changes" * bool(source.get("uncommitted_changes"))
        facts.append(f"commit {source['commit'][:7]}{edits}")
    return (
        f'This page\'s <a href="../results/{name}.json">run record</a> lists every parameter and '
        f"version behind its numbers. In short: {', '.join(facts)}."
    )


def add_rerun_section(notebook: NotebookNode, chapter: Chapter, record: bytes | None) -> None:
    command = f"thesislib reproduce {chapter.name.partition('-')[0].lstrip('0')}"
    minutes = f"about {chapter.minutes:g} minutes" if chapter.minutes > 1 else "about a minute"
    sentences = [f"That takes {minutes} on one core."]
    sentences += ["With `--quick` it runs a shortened protocol."] * bool(chapter.quick)
    sentences += ["It downloads its data on first use."] * bool(chapter.downloads)
    sentences += [f'All of <a href="../code/{chapter.name}.html">its code</a> is on one page.']
    parts = ["## Re-run this page", f"```sh\n{command}\n```", " ".join(sentences)]
    parts += [_about(chapter.name, record)] if record else []
    notebook.cells.append(new_markdown_cell("\n\n".join(parts)))
