// Search over SEARCH_INDEX, whose entries are [title, place, address, text].
"use strict";

const MOST_HITS = 50;
const form = document.getElementById("search");
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const entries = SEARCH_INDEX.map((entry) => ({ entry, title: fold(entry[0]), all: fold(`${entry[0]} ${entry[1]} ${entry[3]}`) }));

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function hit([title, place, address, text], term) {
  const start = Math.max(0, text.lastIndexOf(" ", text.toLowerCase().indexOf(term) - 60));
  const excerpt = (start ? "\u2026" : "") + text.slice(start, start + 180) + (start + 180 < text.length ? "\u2026" : "");
  const item = element("li");
  item.append(
    element("a", { href: address, textContent: title }),
    element("span", { textContent: place }),
    element("p", { textContent: excerpt }),
  );
  return item;
}

function search() {
  const query = fold(form.q.value).trim();
  const terms = query.split(/\s+/);
  const rank = ({ title }) => (title === query) * 100 + terms.filter((term) => title.includes(term)).length;
  const found = query ? entries.filter(({ all }) => terms.every((term) => all.includes(term))) : [];
  found.sort((a, b) => rank(b) - rank(a));
  form.querySelector("ol").replaceChildren(...found.slice(0, MOST_HITS).map(({ entry }) => hit(entry, terms[0])));
  const more = found.length > MOST_HITS ? `; the first ${MOST_HITS} are shown` : "";
  form.querySelector("[role=status]").textContent = query && `${found.length} found${more}`;
}

form.hidden = false;
form.q.value = new URLSearchParams(location.search).get("q") ?? "";
form.q.focus();
form.addEventListener("input", search);
search();
