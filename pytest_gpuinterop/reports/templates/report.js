"use strict";
// Text from the results reaches the page as text nodes only, never as markup.

const CASES_AT_ONCE = 100;
const GROUP_CASES_AT_ONCE = 5;
const GROUPS_AT_ONCE = 25;
const TEXT_COLUMNS =
  ["route", "format", "target", "status", "standing", "blame", "diagnosis", "gate", "details"];
const CAPTIONS = { difference: "difference (white: wrong)" };
const STANDINGS = {
  failed: { style: "bad", sign: "✗", label: "failed" },
  known: { style: "warn", sign: "○", label: "known failure" },
  fixed: { style: "good", sign: "✓", label: "fixed" },
  pass: { style: "good", sign: "✓", label: "pass" },
  unsupported: { style: "quiet", sign: "–", label: "unsupported" },
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const routes = new Map(data.routes.map((route) => [route.name, route]));
const blames = new Map(data.blames);
const commands = new Map(data.again);
const ownTests = new Map(data.own);
const form = byId("filters");
const cases = data.rows.map(([id, group, milliseconds, hasPictures, hasReproducer, ...texts]) => {
  const item = { id, group, milliseconds, hasPictures, hasReproducer, own: ownTests.get(id) };
  TEXT_COLUMNS.forEach((name, column) => (item[name] = data.texts[texts[column]]));
  return item;
});
let pictures; // Parsed when the first one is shown.

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child));
  return node;
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const tag = (style, text) => make("span", { className: `tag ${style}` }, text);
const marksOf = (route) => routes.get(route)?.marks ?? [];
const markTags = (route) => marksOf(route).map((mark) => tag("warn route-mark", mark));
const shellWord = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(item[key])) groups.set(item[key], []);
    groups.get(item[key]).push(item);
  }
  return groups;
}

function inOrder(names, order) {
  const rank = (name) => (order.includes(name) ? order.indexOf(name) : order.length);
  return [...names].sort((a, b) => rank(a) - rank(b));
}

function showInPages(parent, items, size, draw, start = 0) {
  const nodes = items.slice(start, start + size).map((item, index) => draw(item, start + index));
  parent.append(...nodes);
  const left = items.length - start - size;
  if (left > 0) {
    const more = make("button", { className: "action more" }, `Show more (${left.toLocaleString("en")} left)`);
    more.onclick = () => {
      more.remove();
      showInPages(parent, items, CASES_AT_ONCE, draw, start + size)[0].firstChild.focus();
    };
    parent.append(more);
  }
  return nodes;
}

function foldable(className, summary, drawInside, open) {
  const node = make("details", { className, open }, make("summary", {}, ...summary));
  const fill = () => node.open && node.children.length === 1 && node.append(drawInside());
  node.ontoggle = fill;
  fill();
  return node;
}

function withPlace(test) {
  const [file, ...names] = test.id.split("[")[0].split("::");
  return { ...test, file, name: names.join("::") };
}

// One case

function drawCase(item, open = false) {
  const { style, sign } = STANDINGS[item.standing];
  const prefix = { known: "known ", fixed: "fixed: " }[item.standing] ?? "";
  const summary = [
    tag(style, `${sign} ${prefix}${item.status}`),
    make("code", {}, item.id),
    (item.own?.marks ?? marksOf(item.route)).includes("emulated") && tag("warn route-mark", "emulated"),
    make("span", { className: "quiet" }, item.diagnosis),
  ];
  const inside = () => make("div", { className: "inside" }, drawFacts(item), drawPictures(item));
  return foldable("case", summary, inside, open);
}

function drawFacts(item) {
  const drivers = ((item.own ?? routes.get(item.route))?.drivers ?? []).map((line) => make("div", {}, line));
  const facts = [
    ["Diagnosis", item.diagnosis],
    ["Details", item.details && make("pre", {}, item.details)],
    ["Blame", blames.get(item.blame)],
    ["Gate", item.gate],
    ["Run again", drawCommand(item.own?.again ?? `${commands.get(item.route)} ${shellWord(item.id)}`)],
    ["As a C file", item.hasReproducer && drawCommand(`gpuinterop repro ${shellWord(item.id)}`)],
    ["Drivers", drivers.length && make("div", { className: "drivers" }, ...drivers)],
    ["Time", `${item.milliseconds} ms`],
  ];
  const rows = facts.filter(([, value]) => value);
  return make("dl", {}, ...rows.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
}

function drawCommand(text) {
  const code = make("code", { className: "command" }, text);
  const copy = make("button", { className: "action" }, "Copy");
  copy.onclick = () => {
    // navigator.clipboard is missing where CI artifacts are served over plain HTTP.
    getSelection().selectAllChildren(code);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  return make("div", {}, code, copy);
}

function drawPictures(item) {
  if (!item.hasPictures) return null;
  pictures ??= new Map(Object.entries(JSON.parse(byId("pictures").textContent)));
  if (!pictures.has(item.id)) {
    return make("p", { className: "quiet" }, "The page is full: run this case again for its pictures.");
  }
  const figures = pictures.get(item.id).map(([name, png]) => {
    const image = make("img", { src: `data:image/png;base64,${png}`, alt: `The ${name} picture` });
    return make("figure", {}, image, make("figcaption", {}, CAPTIONS[name] ?? name));
  });
  return make("div", { className: "pictures" }, ...figures);
}

// Failures by cause

// What a group's cases have in common is the first clue to the fault.
function extentOf(members) {
  const few = (items, key, noun) => {
    const names = [...groupBy(items, key).keys()];
    return names.length > 3 ? counted(names.length, noun) : names.join(", ");
  };
  if (members[0].own) return few(members.map(withPlace), "name", "test function");
  const scenarios = members.filter((item) => item.format === "scenario");
  const others = members.filter((item) => item.format !== "scenario");
  const variants = new Set(members.map((item) => item.id.split("/")[4]));
  const parts = [
    others.length && `${few(others, "format", "format")} on ${few(others, "target", "target")}`,
    few(scenarios, "target", "scenario"),
    variants.size <= 3 && !variants.has(undefined) && `only ${[...variants].join(", ")}`,
  ];
  return parts.filter((part) => part).join(" · ");
}

function drawGroup([number, members], position) {
  const [first] = members;
  const { style, sign } = STANDINGS[first.standing];
  const [cause, note] = data.groups[number];
  const summary = [
    tag(style, `${sign} ${members.length.toLocaleString("en")} ${first.standing}`),
    make("b", {}, cause),
    make("span", {}, `on ${first.route}`),
    ...markTags(first.route),
    first.blame && make("span", {}, `blame: ${first.blame}`),
    make("span", { className: "quiet" }, "· ", extentOf(members)),
    note && make("span", {}, `note: ${note}`),
  ];
  const inside = () => {
    const list = make("div", {});
    showInPages(list, members, GROUP_CASES_AT_ONCE, (item, index) => drawCase(item, index === 0));
    return list;
  };
  return foldable("group", summary, inside, position === 0 && first.standing === "failed");
}

function showGroups(shown) {
  const groups = [...groupBy(shown.filter((item) => item.group !== null), "group")];
  groups.sort(([a], [b]) => a - b);
  const none = shown.length === cases.length ? "No case failed." : "No failure matches the filters.";
  byId("group-list").replaceChildren(groups.length ? "" : make("p", { className: "quiet" }, none));
  showInPages(byId("group-list"), groups, GROUPS_AT_ONCE, drawGroup);
}

// The user's own tests

function drawFile([file, tests]) {
  const standings = groupBy(tests, "standing");
  const counts = inOrder(standings.keys(), Object.keys(STANDINGS)).map((standing) => {
    const { style, sign, label } = STANDINGS[standing];
    return tag(style, `${sign} ${standings.get(standing).length.toLocaleString("en")} ${label}`);
  });
  const inside = () => {
    const list = make("div", {});
    showInPages(list, tests, CASES_AT_ONCE, (item) => drawCase(item));
    return list;
  };
  return foldable("group", [make("code", {}, file), ...counts], inside, false);
}

function showOwnTests(shown) {
  const files = [...groupBy(shown.filter((item) => item.own).map(withPlace), "file")];
  byId("own-list").replaceChildren(files.length ? "" : make("p", { className: "quiet" }, "No test matches."));
  showInPages(byId("own-list"), files, GROUPS_AT_ONCE, drawFile);
}

// The matrix

function drawCell(members, chosen) {
  if (!members) return make("td", {});
  const { route, format, target } = members[0];
  const groups = groupBy(members, "standing");
  const count = (standing) => groups.get(standing)?.length ?? 0;
  let [style, text] = ["good", count("unsupported") ? "◐" : "✓"];
  if (count("failed")) [style, text] = ["bad", `✗${count("failed")}`];
  else if (count("known")) [style, text] = ["warn", `(${count("known")})`];
  else if (count("unsupported") === members.length) [style, text] = ["quiet", "–"];
  const counts = [...groups.keys()].map((standing) => `${count(standing)} ${STANDINGS[standing].label}`);
  const title = `${format}, ${target}: ${counts.join(", ")}`;
  const button = make("button", { className: `mark ${style}`, title, ariaLabel: title, tabIndex: -1 }, text);
  if (chosen.format === format && chosen.target === target) button.ariaCurrent = "true";
  button.onclick = () => {
    setFilters({ ...chosen, route, format, target });
    byId("cases").scrollIntoView();
    byId("cases").focus();
  };
  return make("td", {}, button);
}

function drawMatrix(route, members, chosen) {
  const formats = groupBy(members, "format");
  const scenarios = formats.get("scenario");
  formats.delete("scenario");
  const section = make("section", {}, make("h3", {}, route, ...markTags(route)));
  if (formats.size) {
    const used = groupBy([...formats.values()].flat(), "target");
    const targets = inOrder(used.keys(), data.targetOrder);
    const rows = inOrder(formats.keys(), data.formatOrder).map((format) => {
      const cells = groupBy(formats.get(format), "target");
      return [format, targets.map((target) => drawCell(cells.get(target), chosen))];
    });
    section.append(drawGrid(`${route}: formats by target`, targets, rows));
  }
  if (scenarios) {
    const failed = scenarios.filter((item) => item.group !== null).length;
    const rows = () => [...groupBy(scenarios, "target")].map(([name, items]) => [name, [drawCell(items, chosen)]]);
    const title = `${counted(scenarios.length, "scenario")}${failed ? `, ${failed} failing` : ""}`;
    const open = chosen.format === "scenario" || !formats.size;
    section.append(foldable("", [title], () => drawGrid(`${route}: scenarios`, [], rows()), open));
  }
  return section;
}

function drawGrid(ariaLabel, columns, rows) {
  const heads = columns.map((name) => make("th", { scope: "col" }, make("span", {}, name)));
  const lines = rows.map(([name, cells]) => make("tr", {}, make("th", { scope: "row" }, name), ...cells));
  const head = heads.length && make("thead", {}, make("tr", {}, make("td", {}), ...heads));
  const table = make("table", { ariaLabel, onkeydown: moveInGrid }, head, make("tbody", {}, ...lines));
  table.querySelector("button").tabIndex = 0; // One tab stop for the whole grid.
  return table;
}

function moveInGrid(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (!step || event.altKey) return;
  event.preventDefault();
  const { rows } = event.currentTarget;
  let cell = event.target.parentNode;
  do {
    cell = rows[cell.parentNode.rowIndex + step[0]]?.cells[cell.cellIndex + step[1]];
  } while (cell && !cell.querySelector("button"));
  if (!cell) return;
  event.currentTarget.querySelector("[tabindex='0']").tabIndex = -1;
  cell.firstChild.tabIndex = 0;
  cell.firstChild.focus();
}

function showMatrices(shown, chosen) {
  const open = [...groupBy(shown, "route")].filter(([name]) => routes.get(name)?.available !== false);
  byId("matrices").replaceChildren(...open.map(([name, members]) => drawMatrix(name, members, chosen)));
}

// Filters

function matching(chosen) {
  const words = chosen.text.toLowerCase().replace(/\S*::/g, "").split(/\s+/).filter((word) => word);
  return cases.filter((item) => {
    if (chosen.route && item.route !== chosen.route) return false;
    if (chosen.blame && item.blame !== chosen.blame) return false;
    if (chosen.result && item.status !== chosen.result && item.standing !== chosen.result) return false;
    if (!words.length) return true;
    item.searched ??= `${item.id} ${item.diagnosis} ${data.groups[item.group]?.join(" ") ?? ""} ${item.gate}`.toLowerCase();
    return words.every((word) => item.searched.includes(word));
  });
}

function refresh() {
  const chosen = Object.fromEntries(new FormData(form));
  // The matrix ignores its own two axes, so that it still leads to the other cells.
  const inMatrix = matching(chosen);
  const shown = inMatrix.filter((item) => ["format", "target"].every((key) => !chosen[key] || item[key] === chosen[key]));
  showGroups(shown);
  showOwnTests(shown);
  showMatrices(inMatrix.filter((item) => !item.own), chosen);
  byId("case-list").replaceChildren(shown.length ? "" : make("p", { className: "quiet more" }, "No case matches."));
  showInPages(byId("case-list"), shown, CASES_AT_ONCE, (item) => drawCase(item, shown.length === 1));
  const part = shown.length === cases.length ? "" : `${shown.length.toLocaleString("en")} of `;
  byId("shown").textContent = part + counted(cases.length, "case");
  const query = new URLSearchParams(Object.entries(chosen).filter(([, value]) => value)).toString();
  if (query || location.hash.includes("=")) history.replaceState(null, "", `#${query}`);
}

function setFilters(chosen) {
  for (const field of form.querySelectorAll("[name]")) field.value = chosen[field.name] ?? "";
  refresh();
}

function start() {
  const values = (key, order = []) => inOrder(groupBy(cases, key).keys(), order).filter((value) => value);
  const choices = {
    route: values("route"),
    format: values("format", data.formatOrder),
    target: values("target", data.targetOrder),
    result: new Set([...values("standing", Object.keys(STANDINGS)), ...values("status")]),
    blame: values("blame"),
  };
  for (const [name, options] of Object.entries(choices)) {
    for (const value of options) form.elements[name].append(new Option(value, value));
  }
  let typing;
  form.oninput = (event) => {
    clearTimeout(typing);
    if (event.target.name === "text") typing = setTimeout(refresh, 120);
    else refresh();
  };
  form.onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () => setFilters({});
  document.onkeydown = (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    form.elements.text.focus();
  };
  const fromAddress = () => setFilters(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  onhashchange = () => location.hash.includes("=") && fromAddress();
  for (const node of document.querySelectorAll(".of-own-tests")) node.hidden = !ownTests.size;
  for (const node of document.querySelectorAll(".of-the-suite")) node.hidden = cases.every((item) => item.own);
  byId("explorer").hidden = false;
  fromAddress();
}

start();
