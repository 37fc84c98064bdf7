"use strict";
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const sets = JSON.parse(byId("data").textContent);
const filters = {
  all: () => true,
  wrong: (before, after) => after > 0,
  fixed: (before, after) => after < before,
  broken: (before, after) => after > before,
};
let matches = [];

// Strings become text nodes, and so are never read as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// A column is a word that both passes got right, or [said, heard before, heard after].
function drawColumn(column) {
  const words = typeof column === "string" ? [column, column, column] : column;
  const [said, before, after] = words;
  const kind = after === said ? (before === said ? "" : "fixed") : before === said ? "broken" : "wrong";
  return element("div", kind, ...words.map((word) => element("span", word === said ? "" : "miss", word || "·")));
}

function showMore() {
  const { passes } = sets[byId("set").selectedIndex];
  const shown = byId("list").childElementCount;
  for (const [id, speaker, before, after, columns] of matches.slice(shown, shown + PAGE)) {
    const rows = element("div", "rows", ...["said", ...passes].map((name) => element("span", "", name)));
    const heading = element("p", "", `${id} · speaker ${speaker} · errors ${before} → ${after}`);
    byId("list").append(element("article", "", heading, element("div", "words", rows, ...columns.map(drawColumn))));
  }
  byId("more").hidden = shown + PAGE >= matches.length;
}

function searchable([id, speaker, , , columns]) {
  const rows = [0, 1, 2].map((row) => columns.map((each) => (typeof each === "string" ? each : each[row])));
  return [id, speaker, ...rows.map((words) => words.filter(Boolean).join(" "))].join("\n").toLowerCase();
}

function search() {
  const chosen = byId("set").selectedIndex;
  const set = sets[chosen];
  const query = byId("query").value.trim().toLowerCase();
  const wanted = filters[byId("filter").value];
  set.texts ??= set.utterances.map(searchable);
  matches = set.utterances.filter((each, index) => wanted(each[2], each[3]) && set.texts[index].includes(query));
  document.querySelectorAll(".per-set").forEach((block, index) => (block.hidden = index !== chosen));
  byId("count").textContent = `${matches.length} of ${set.utterances.length} in ${byId("set").value}`;
  byId("list").replaceChildren();
  showMore();
}

for (const id of ["set", "query", "filter"]) byId(id).addEventListener("input", search);
byId("more").addEventListener("click", showMore);
for (const button of document.querySelectorAll(".find")) {
  button.addEventListener("click", () => {
    byId("query").value = button.textContent;
    search();
    byId("utterances").scrollIntoView();
  });
}
for (const clip of document.querySelectorAll(".clip")) {
  const audio = clip.querySelector("audio");
  const follow = () => {
    clip.querySelector(".cursor").style.left = `${(100 * audio.currentTime) / audio.duration}%`;
    if (!audio.paused) requestAnimationFrame(follow);
  };
  audio.addEventListener("play", follow);
  const playFrom = (seconds) => {
    audio.currentTime = Math.max(seconds, 0);
    audio.play();
  };
  for (const word of clip.querySelectorAll("button")) {
    word.addEventListener("click", () => playFrom(word.dataset.start - 0.08));
  }
  const picture = clip.querySelector("img");
  picture.addEventListener("click", (event) => playFrom((audio.duration * event.offsetX) / picture.width));
}
search();
