"""A Sphinx extension, which ``_config.yml`` loads.

It makes each exhibit (a table, figure or algorithm with an anchor) a target of links and searches.
In the chapters' prose, it links glossary terms and numbered exhibits where they are mentioned.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from thesisbook.build.exhibits import anchors_in

# The thesis's numbers, such as "Table 3.2". A bare "Table 2" could be that of any publication.
_NUMBERED_EXHIBIT = re.compile(r"(Table|Figure) \d\.\d")
# Text inside these nodes gets no link.
_NOT_PROSE = (
    nodes.reference,
    nodes.literal,
    nodes.math,
    nodes.raw,
    nodes.citation,
    addnodes.pending_xref,
)


class Target(NamedTuple):
    """Where a link leads. A term's link also shows its ``definition`` under the pointer."""

    page: str
    anchor: str
    definition: str = ""


class SearchTitle(nodes.General, nodes.Element):
    """A node that holds an exhibit's title for the search, and is not drawn on the page.

    The search matches a title as a whole, so it finds one with a number, such as "Table 3.2".
    """


def _write_nothing(translator: nodes.NodeVisitor, node: SearchTitle) -> None:
    raise nodes.SkipNode


def _register_exhibits(app: Sphinx, doctree: nodes.document) -> None:
    # MyST looks here for the fragment of a link such as (page.ipynb#table-3.2).
    slugs = app.env.metadata[app.env.docname].setdefault("myst_slugs", {})
    for raw in list(doctree.findall(nodes.raw)):
        for name, title in anchors_in(raw.astext()):
            slugs[name] = (raw.line, name, title)
            doctree += SearchTitle("", nodes.title(text=title), ids=[name])


def _register_definitions(app: Sphinx, doctree: nodes.document) -> None:
    definitions = app.env.metadata[app.env.docname].setdefault("definitions", {})
    for term in doctree.findall(nodes.term):
        definition = " ".join(term.parent[-1].astext().split())
        # A last sentence that only points to a chapter is of no use without its link.
        definitions |= dict.fromkeys(term["ids"], definition.partition(" See ")[0])


def _targets(app: Sphinx) -> dict[str, Target]:
    """Where each glossary term and each numbered exhibit is."""
    targets = {}
    for (object_type, term), (page, anchor) in app.env.domaindata["std"]["objects"].items():
        if object_type == "term":
            targets[term] = Target(page, anchor, app.env.metadata[page]["definitions"][anchor])
    # A term in lower case may start a sentence.
    targets |= {term[0].upper() + term[1:]: target for term, target in targets.items()}
    for page, metadata in app.env.metadata.items():
        for _, anchor, title in metadata.get("myst_slugs", {}).values():
            if _NUMBERED_EXHIBIT.fullmatch(title):
                targets[title] = Target(page, anchor)
    return targets


def _prose(doctree: nodes.document) -> Iterator[tuple[nodes.Text, nodes.Element]]:
    """Yield each piece of running text, with the section or glossary definition that holds it."""
    for text in list(doctree.findall(nodes.Text)):
        ancestors = [text.parent]
        while ancestors[-1].parent is not None:
            ancestors.append(ancestors[-1].parent)
        in_paragraph = any(isinstance(node, nodes.paragraph) for node in ancestors)
        if in_paragraph and not any(isinstance(node, _NOT_PROSE) for node in ancestors):
            sections = (nodes.definition, nodes.section)
            yield text, next(node for node in ancestors if isinstance(node, sections))


def _link_mentions(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Link the first mention in each section of a chapter, since readers arrive by search."""
    targets = _targets(app)
    if not page.startswith("chapters/") or not targets:
        return
    # Longer names are tried first. A mention may be a plural, but no part of a longer word or
    # number.
    names = "|".join(map(re.escape, sorted(targets, key=len, reverse=True)))
    mention = re.compile(rf"(?<![\w.-])(?P<name>{names})s?(?![\w-]|\.\w)")
    linked = set()
    for text, section in _prose(doctree):
        # A definition does not link to the term that it defines.
        anchors_here = [anchor for node in section.parent for anchor in node.get("ids", [])]
        pieces: list[nodes.Node] = []
        end = 0
        for match in mention.finditer(text):
            target = targets[match["name"]]
            if (section, target) in linked or target.anchor in anchors_here:
                continue
            linked.add((section, target))
            link = make_refnode(app.builder, page, target.page, target.anchor, nodes.Text(match[0]))
            if target.definition:
                link["classes"].append("term")
                link["reftitle"] = target.definition
            pieces += [nodes.Text(text[end : match.start()]), link]
            end = match.end()
        if pieces:
            text.parent.replace(text, [*pieces, nodes.Text(text[end:])])


def setup(app: Sphinx) -> dict[str, bool]:
    app.config.html_search_scorer = str(Path(__file__).with_name("search.js"))
    app.add_node(SearchTitle, html=(_write_nothing, None))
    app.connect("doctree-read", _register_exhibits)
    app.connect("doctree-read", _register_definitions)
    app.connect("doctree-resolved", _link_mentions)
    return {"parallel_read_safe": True}
