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

// A kind and a number, as in "Fig. 5.7", "(table 7-7)", "Theorem A.1" or just "7.7".
const NUMBERED = /^\W*(?<kind>[a-z]*?)s?\W*(?<number>(?:\d+|\b[a-z](?=\W?\d))(?:\W*\d+)*)\W*$/;

function kindAndNumber(text) {
  // An exercise's number is followed by a colon and its name.
  const parts = NUMBERED.exec(text.toLowerCase().replace(/(\d):.*/, "$1"))?.groups;
  return parts && { kind: parts.kind, number: parts.number.match(/\d+|[a-z]/g).join(".") };
}

// "tab", "tbl" and "thm" keep their word's first letter, and some others in their order.
const abbreviates = (short, word) => new RegExp(`^${[...short].join(".*")}`).test(word);

// The exhibits that such a query means, as results in the form that Sphinx's searchtools.js shows.
function exhibitsCalled(query) {
  const wanted = kindAndNumber(query);
  const { alltitles, docnames, filenames, titles } = Search._index;
  return Object.entries(alltitles).flatMap(([title, places]) => {
    const found = kindAndNumber(title);
    if (!wanted || found?.number !== wanted.number || !abbreviates(wanted.kind, found.kind)) return [];
    // The title of a box has no anchor.
    return places.filter(([, anchor]) => anchor).map(([page, anchor]) => [
      docnames[page], `${titles[page]} > ${title}`, `#${anchor}`, null, Scorer.title, filenames[page],
    ]);
  });
}

// Sphinx drops the numbers from a query, so it would list every page that has the word "table".
const searchWords = Search._performSearch;
Search._performSearch = (query, ...terms) => {
  const exhibits = exhibitsCalled(query);
  return exhibits.length ? exhibits.reverse() : searchWords(query, ...terms);
};
