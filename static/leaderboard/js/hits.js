// Marks the text that a search found, as the page draws it: across emphasis, and in laid-out JSON.

const BLOCKS = "p, li, th, td, dt, dd, pre, summary, div";
const MOST_MARKED = 1000;

/** The text as typed, and then its words with anything between them. */
function patternsFor(text) {
  const words = text.replace(/[*`~]/g, "").match(/[\p{L}\p{N}]+/gu);
  const literal = text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  return [literal, ...(words ? [words.join("[^\\p{L}\\p{N}]{1,200}")] : [])].map((each) => new RegExp(each, "giu"));
}

function rangesIn(element, text) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const pieces = [];
  let whole = "";
  for (let node, block; (node = walker.nextNode()); ) {
    if (block !== (block = node.parentElement.closest(BLOCKS))) whole += "\n";
    pieces.push([whole.length, node]);
    whole += node.data;
  }
  const found = patternsFor(text).map((pattern) => [...whole.matchAll(pattern)]).find((each) => each.length) ?? [];
  const place = (offset) => {
    const [start, node] = pieces.findLast(([start]) => start <= offset) ?? pieces[0];
    return [node, Math.max(0, Math.min(offset - start, node.length))];
  };
  return found.slice(0, MOST_MARKED).map(({ index, 0: match }) => {
    const range = new Range();
    const [last, offset] = place(index + match.length - 1);
    range.setStart(...place(index));
    range.setEnd(last, Math.min(offset + 1, last.length));
    return range;
  });
}

/** Marks each match in a turn, and brings into view the first of those in `target`, which may be one of its results. */
export function showHits(text, turn, target) {
  const ranges = rangesIn(turn.querySelector(".body"), text);
  const unfolded = ranges.filter((range) => !range.startContainer.parentElement.closest("summary"));
  for (const range of unfolded) range.startContainer.parentElement.closest("details")?.setAttribute("open", "");
  CSS.highlights?.set("hit", new Highlight(...ranges));
  const first = unfolded.find((range) => target.contains(range.startContainer)) ?? ranges[0];
  if (!first) return;
  const reveal = () => scrollBy(0, first.getBoundingClientRect().top - innerHeight / 3);
  reveal();
  // The browser may go to the address's own turn once more when the page has loaded.
  if (document.readyState !== "complete") addEventListener("load", reveal, { once: true });
}
