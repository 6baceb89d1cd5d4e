"""Put any classifier, on any data, through the protocols of the book."""

from thesislib.evaluation.chapters import get_protocol
from thesislib.evaluation.cross_validation import evaluate
from thesislib.evaluation.protocol import Protocol
from thesislib.evaluation.result import Result

__all__ = ["Protocol", "Result", "evaluate", "get_protocol"]
