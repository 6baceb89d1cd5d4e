// Sphinx's own weights, and a bonus for a result that is a heading or an exhibit, not a whole page.
var Scorer = {
  score: ([, , anchor, description, score]) => (anchor && !description ? 2 * score + 1 : score),
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
