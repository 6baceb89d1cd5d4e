"""A Sphinx extension: exhibits become targets of links and searches, and terms link to the glossary."""

import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from thesisbook.build.exhibit_links import ANCHOR

_NUMBERED = re.compile(r"(Table|Figure) \d\.\d")
_NO_PROSE = (nodes.reference, nodes.literal, nodes.math, nodes.raw, addnodes.pending_xref)


class SearchTitle(nodes.General, nodes.Element):
    """Holds an exhibit's title for the search, which matches whole titles, numbers and all."""


def _skip(*_: Any) -> None:
    raise nodes.SkipNode


def _register_exhibits(app: Sphinx, doctree: nodes.document) -> None:
    notes = app.env.metadata[app.env.docname]
    for raw in list(doctree.findall(nodes.raw)):
        for name, escaped in ANCHOR.findall(raw.astext()):
            title = unescape(escaped)
            # MyST looks here for the fragment of a link such as (page.ipynb#table-3.2).
            notes.setdefault("myst_slugs", {})[name] = (raw.line, name, title)
            doctree += SearchTitle("", nodes.title(text=title), ids=[name])


def _targets(app: Sphinx) -> dict[str, tuple[str, str]]:
    """Map each glossary term and numbered exhibit to its page and anchor."""
    objects = app.env.domaindata["std"]["objects"]
    targets = {name: place for (kind, name), place in objects.items() if kind == "term"}
    for page, notes in app.env.metadata.items():
        for _, anchor, title in notes.get("myst_slugs", {}).values():
            if _NUMBERED.fullmatch(title):
                targets[title] = page, anchor
    return targets


def _ancestors(node: nodes.Node) -> Iterator[nodes.Element]:
    while node.parent is not None:
        yield (node := node.parent)


def _link_terms(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Link a term's first use in each section of a chapter, since readers arrive by search."""
    if not page.startswith("chapters/") or not (targets := _targets(app)):
        return
    # A term in lower case may start a sentence.
    targets |= {name[0].upper() + name[1:]: place for name, place in targets.items()}
    names = "|".join(map(re.escape, sorted(targets, key=len, reverse=True)))
    pattern, linked = re.compile(rf"(?<![\w.-])({names})s?(?![\w-]|\.\w)"), set()
    for text in list(doctree.findall(nodes.Text)):
        around = list(_ancestors(text))
        in_prose = any(isinstance(one, nodes.paragraph) for one in around)
        if not in_prose or any(isinstance(one, (*_NO_PROSE, nodes.citation)) for one in around):
            continue
        scope = next(one for one in around if isinstance(one, nodes.definition | nodes.section))
        own = [name for term in scope.parent.children for name in term.get("ids", [])]
        pieces: list[nodes.Node] = []
        done = 0
        for found in pattern.finditer(text):
            place = targets[found[1]]
            if (id(scope), place) not in linked and place[1] not in own:
                linked.add((id(scope), place))
                link = make_refnode(app.builder, page, *place, nodes.Text(found[0]))
                link["classes"] += ["term"] * place[1].startswith("term-")
                pieces += [nodes.Text(text[done : found.start()]), link]
                done = found.end()
        if pieces:
            around[0].replace(text, [*pieces, nodes.Text(text[done:])])


def setup(app: Sphinx) -> dict[str, Any]:
    app.config.html_search_scorer = str(Path(__file__).with_name("search_scorer.js"))
    app.add_node(SearchTitle, html=(_skip, None))
    app.connect("doctree-read", _register_exhibits)
    app.connect("doctree-resolved", _link_terms)
    return {"parallel_read_safe": True}
