"use strict";
// Text from the results reaches the page as text nodes only, never as markup.

const CASES_AT_ONCE = 100;
const FAULT_CASES_AT_ONCE = 5;
const GROUPS_AT_ONCE = 25;
const COPIED_MILLISECONDS = 2000;
const TEXT_COLUMNS =
  ["route", "format", "target", "status", "standing", "blame", "diagnosis", "gate", "details", "shrunk"];
const CAPTIONS = { difference: "difference (bright: wrong)" };
// A record does not say which of the two kinds its pictures are.
const PICTURES_ORIGIN =
  "A test card (the letters R, G, B) is from a second run of the case, so its values are not those in the details. " +
  "Any other picture is from the first run.";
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
const reproCommands = new Map(data.repro);
const ownTests = new Map(data.own);
const seeds = new Map(data.seeds); // Of repeated cases, where another run than the first is shown.
const otherNames = new Map(data.otherNames);
const form = byId("filters");
const cases = data.rows.map(([id, fault, milliseconds, hasPictures, ...texts]) => {
  const item = { id, fault, milliseconds, hasPictures, own: ownTests.get(id) };
  TEXT_COLUMNS.forEach((name, column) => (item[name] = data.texts[texts[column]]));
  return item;
});
const cells = groupBy(cases, cellOf);
const failures = cases.filter((item) => item.fault !== null);
const faultCases = groupBy(failures, "fault");
let pictures; // Parsed when the first one is shown.
// What the reader did, by element id, so that it outlasts a redraw.
const opened = new Map();
const listLengths = new Map();
let lastFocused; // Outside the filters.

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child));
  return node;
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const tag = (style, text) => make("span", { className: `tag ${style}` }, text);
const marksOf = (route) => routes.get(route)?.marks ?? [];
const marksOfCase = (item) => item.own?.marks ?? marksOf(item.route);
const markTags = (route) => marksOf(route).map((mark) => tag("warn route-mark", mark));
const shellWord = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function cellOf({ route, format, target }) {
  return `${route}/${format}/${target}`;
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const value = typeof key === "function" ? key(item) : item[key];
    if (!groups.has(value)) groups.set(value, []);
    groups.get(value).push(item);
  }
  return groups;
}

function inOrder(names, order) {
  const rank = (name) => (order.includes(name) ? order.indexOf(name) : order.length);
  return [...names].sort((a, b) => rank(a) - rank(b));
}

function showInPages(parent, items, size, draw, start = 0) {
  const end = Math.max(start + size, listLengths.get(parent.id) ?? 0);
  listLengths.set(parent.id, end);
  const nodes = items.slice(start, end).map((item, index) => draw(item, start + index));
  parent.append(...nodes);
  const left = items.length - end;
  if (left > 0) {
    const more = make("button", { className: "action more" }, `Show more (${left.toLocaleString("en")} left)`);
    more.onclick = () => {
      more.remove();
      showInPages(parent, items, CASES_AT_ONCE, draw, end)[0].firstChild.focus();
    };
    parent.append(more);
  }
  return nodes;
}

function foldable(id, className, summary, drawInside, open) {
  const node = make("details", { id, className, open: opened.get(id) ?? open }, make("summary", {}, ...summary));
  const fill = () => node.open && node.children.length === 1 && node.append(drawInside());
  node.ontoggle = () => {
    opened.set(id, node.open);
    fill();
  };
  fill();
  return node;
}

function withPlace(test) {
  const [file, ...names] = test.id.split("[")[0].split("::");
  return { ...test, file, name: names.join("::") };
}

// One case

function drawCase(list, item, open = false) {
  const { style, sign } = STANDINGS[item.standing];
  const prefix = { known: "known ", fixed: "fixed: " }[item.standing] ?? "";
  const summary = [
    tag(style, `${sign} ${prefix}${item.status}`),
    make("code", {}, item.id),
    marksOfCase(item).includes("emulated") && tag("warn route-mark", "emulated"),
    make("span", { className: "quiet" }, item.diagnosis),
  ];
  const inside = () => make("div", { className: "inside" }, drawFacts(item), drawPictures(item));
  return foldable(`${list.id}/${item.id}`, "case", summary, inside, open);
}

function drawFacts(item) {
  const drivers = ((item.own ?? routes.get(item.route))?.drivers ?? []).map((line) => make("div", {}, line));
  const reproducible = reproCommands.has(item.route);
  const seed = seeds.has(item.id) ? ` --gpu-seed=${seeds.get(item.id)}` : "";
  return drawList([
    ["Diagnosis", item.diagnosis],
    ["Details", item.details && make("pre", {}, item.details)],
    ["Blame", blames.get(item.blame)],
    ["Gate", item.gate],
    ["Run again", drawCommand(item.own?.again ?? `${commands.get(item.route)} ${shellWord(item.id)}${seed}`)],
    ["As a C file", reproducible && drawCommand(`${reproCommands.get(item.route)} ${shellWord(item.shrunk || item.id)}${seed}`)],
    ["Link", drawLink({ case: item.id }, "this case")],
    ["Drivers", drivers.length && make("div", { className: "drivers" }, ...drivers)],
    ["Time", `${item.milliseconds} ms`],
  ]);
}

function drawList(facts) {
  const rows = facts.filter(([, value]) => value);
  return make("dl", {}, ...rows.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
}

function copyButton(label, text) {
  const button = make("button", { className: "action" }, label);
  button.onclick = () => {
    // navigator.clipboard is missing where CI artifacts are served over plain HTTP.
    const field = make("textarea", { value: text });
    button.after(field);
    field.select();
    if (!document.execCommand("copy")) return; // It stays selected, to be copied by hand.
    field.remove();
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = label), COPIED_MILLISECONDS);
    button.focus();
  };
  return button;
}

function drawCommand(text) {
  return make("div", {}, make("code", { className: "command" }, text), copyButton("Copy", text));
}

function drawLink(view, text) {
  const link = make("a", { href: addressOf(view) }, text);
  return make("div", {}, link, copyButton("Copy link", link.href));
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
  return make("div", { className: "pictures" }, ...figures, !item.own && make("p", {}, PICTURES_ORIGIN));
}

// Faults

function blameOf({ blame, fault }) {
  return blame && `blame: ${blame}${data.faults[fault].unshared ? " (it needs no sharing)" : ""}`;
}

function drawFault([number, members], open) {
  const fault = data.faults[number];
  members.sort((a, b) => (b.id === fault.example) - (a.id === fault.example));
  const [first] = members;
  const { style, sign } = STANDINGS[first.standing];
  const whole = faultCases.get(number).length;
  const summary = [
    tag(style, `${sign} ${members.length < whole ? `${members.length.toLocaleString("en")} of ` : ""}${fault.count}`),
    make("b", {}, fault.name),
    ...[...new Set(members.map((item) => item.route))].flatMap((route) => [make("span", {}, route), ...markTags(route)]),
    first.blame && make("span", {}, blameOf(first)),
    ...fault.facts.map(([name, text]) => make("div", {}, make("span", {}, `${name}: `), text)),
  ];
  const inside = () => {
    const file = data.resultsFile && ` ${shellWord(data.resultsFile.replace(/^-/, "./-"))}`;
    const facts = drawList([
      ["To file it", fault.fileable && drawCommand(`gpuinterop bug ${fault.name}${file}`)],
      ["Link", drawLink({ fault: fault.name }, "this fault")],
    ]);
    const list = make("div", { id: `cases-of-${fault.name}` }, facts);
    showInPages(list, members, FAULT_CASES_AT_ONCE, (item, index) => drawCase(list, item, index === 0));
    return list;
  };
  return foldable(`fault-${fault.name}`, "group fault", summary, inside, open);
}

function showFaults(shown, wanted) {
  const faults = [...groupBy(shown, "fault")];
  faults.sort(([a], [b]) => a - b);
  const none = failures.length ? "No failure matches the filters." : "No case failed.";
  byId("fault-list").replaceChildren(faults.length ? "" : make("p", { className: "quiet" }, none));
  const place = faults.findIndex(([number]) => data.faults[number].name === wanted);
  const alone = faults.length === 1 && faults[0][1][0].standing === "failed";
  showInPages(byId("fault-list"), faults, Math.max(GROUPS_AT_ONCE, place + 1), (fault) => drawFault(fault, alone));
}

// The user's own tests

function drawFile([file, tests]) {
  const standings = groupBy(tests, "standing");
  const counts = inOrder(standings.keys(), Object.keys(STANDINGS)).map((standing) => {
    const { style, sign, label } = STANDINGS[standing];
    return tag(style, `${sign} ${standings.get(standing).length.toLocaleString("en")} ${label}`);
  });
  const inside = () => {
    const list = make("div", { id: `tests-of-${file}` });
    showInPages(list, tests, CASES_AT_ONCE, (item) => drawCase(list, item));
    return list;
  };
  return foldable(`file-${file}`, "group", [make("code", {}, file), ...counts], inside, false);
}

function showOwnTests(shown) {
  const files = [...groupBy(shown.filter((item) => item.own).map(withPlace), "file")];
  byId("own-list").replaceChildren(files.length ? "" : make("p", { className: "quiet" }, "No test matches."));
  showInPages(byId("own-list"), files, GROUPS_AT_ONCE, drawFile);
}

// The matrix

// A filter chooses which cells are shown. Each still tells of all its cases.
function drawCell(matches) {
  if (!matches) return make("td", {});
  const { route, format, target } = matches[0];
  const members = cells.get(cellOf(matches[0]));
  const groups = groupBy(members, "standing");
  const count = (standing) => groups.get(standing)?.length ?? 0;
  let [style, text] = ["good", count("unsupported") ? "◐" : "✓"];
  if (count("failed")) [style, text] = ["bad", `✗${count("failed")}`];
  else if (count("known")) [style, text] = ["warn", `(${count("known")})`];
  else if (count("unsupported") === members.length) [style, text] = ["quiet", "–"];
  const passed = count("pass") + count("fixed");
  if (count("failed") || count("known")) {
    if (passed) text += ` ✓${passed}`;
    else style += " none-passes";
  }
  const counts = [...groups.keys()].map((standing) => `${count(standing)} ${STANDINGS[standing].label}`);
  const title = `${format}, ${target}: ${counts.join(", ")}`;
  const button = make("button", { className: `mark ${style}`, title, ariaLabel: title, tabIndex: -1 }, text);
  button.id = `cell-${cellOf(matches[0])}`;
  button.onclick = () => go({ route, format, target, section: "cases" });
  button.onfocus = () => {
    button.closest("table").querySelector("[tabindex='0']").tabIndex = -1;
    button.tabIndex = 0;
  };
  return make("td", {}, button);
}

function drawMatrix(route, members) {
  const formats = groupBy(members, "format");
  const scenarios = formats.get("scenario");
  formats.delete("scenario");
  const section = make("section", {}, make("h3", {}, route, ...markTags(route)));
  if (formats.size) {
    const used = groupBy([...formats.values()].flat(), "target");
    const targets = inOrder(used.keys(), data.targetOrder);
    const rows = inOrder(formats.keys(), data.formatOrder).map((format) => {
      const row = groupBy(formats.get(format), "target");
      return [format, targets.map((target) => drawCell(row.get(target)))];
    });
    section.append(drawGrid(`${route}: formats by target`, targets, rows));
  }
  if (scenarios) {
    const failed = scenarios.filter((item) => item.fault !== null).length;
    const rows = () => [...groupBy(scenarios, "target")].map(([name, items]) => [name, [drawCell(items)]]);
    const title = `${counted(scenarios.length, "scenario")}${failed ? `, ${failed} failing` : ""}`;
    const open = !formats.size;
    section.append(foldable(`scenarios-${route}`, "", [title], () => drawGrid(`${route}: scenarios`, [], rows()), open));
  }
  return section;
}

function drawGrid(ariaLabel, columns, rows) {
  const heads = columns.map((name) => make("th", { scope: "col" }, make("span", {}, name)));
  const lines = rows.map(([name, cells]) => make("tr", {}, make("th", { scope: "row" }, name), ...cells));
  const head = heads.length && make("thead", {}, make("tr", {}, make("td", {}), ...heads));
  const table = make("table", { ariaLabel, onkeydown: moveInGrid }, head, make("tbody", {}, ...lines));
  table.querySelector("button").tabIndex = 0; // One tab stop for the whole grid.
  return make("div", { className: "scroll" }, table);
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
  cell.firstChild.focus({ preventScroll: true });
  cell.firstChild.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function showMatrices(shown) {
  const open = [...groupBy(shown, "route")].filter(([name]) => routes.get(name)?.available !== false);
  byId("matrices").replaceChildren(...open.map(([name, members]) => drawMatrix(name, members)));
}

// The view: filters, and a case, a fault or a section to go to. The address holds all of it.

function addressOf(view) {
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value));
  return `#${query.toString().replaceAll("%2F", "/")}`;
}

const lowerCase = (...texts) => texts.flat(2).join(" ").toLowerCase();

// Not its drivers or commands: all of a route's cases have those words.
function textOf(item) {
  return (item.searched ??= lowerCase(
    [item.id, item.status, STANDINGS[item.standing].label, marksOfCase(item)],
    [item.diagnosis, item.details, blames.get(item.blame), item.gate],
    [otherNames.get(item.format), otherNames.get(item.target)],
  ));
}

// A word of a fault's heading finds all its cases, unless it is true of only some, as a format may be.
function faultsWith(word, orSpared) {
  return data.faults.map((fault, number) => {
    if (lowerCase(fault.name, fault.causes).includes(word)) return true;
    const facts = fault.facts.filter(([name]) => orSpared || name !== "spares");
    const members = faultCases.get(number);
    const heading = lowerCase(fault.count, blameOf(members[0]), facts);
    return heading.includes(word) && !members.some((item) => textOf(item).includes(word));
  });
}

function matching(items, chosen, orSpared = false) {
  const words = chosen.text.toLowerCase().replace(/\S*::/g, "").split(/\s+/).filter((word) => word);
  const faults = words.map((word) => faultsWith(word, orSpared));
  return items.filter((item) => {
    if (["route", "format", "target", "blame"].some((key) => chosen[key] && item[key] !== chosen[key])) return false;
    if (chosen.result && item.status !== chosen.result && item.standing !== chosen.result) return false;
    return words.every((word, index) => faults[index][item.fault] || textOf(item).includes(word));
  });
}

const viewOf = ({ hash }) => Object.fromEntries(new URLSearchParams(hash.slice(1)));
const filters = () => Object.fromEntries(new FormData(form));

// It gives what the address asks for and this run does not have.
function takeFilters(view) {
  const fields = [...form.querySelectorAll("[name]")];
  for (const field of fields) field.value = view[field.name] ?? "";
  const missing = fields.filter((field) => field.value !== (view[field.name] ?? ""));
  for (const field of missing) field.value = "";
  return missing.map((field) => field.name);
}

function showCases(listed, wayOut) {
  const list = byId("case-list");
  list.replaceChildren(listed.length ? "" : make("p", { className: "quiet more" }, "No case matches."));
  showInPages(list, listed, CASES_AT_ONCE, (item) => drawCase(list, item, listed.length === 1));
  if (wayOut) list.append(make("p", { className: "more" }, make("a", { href: wayOut }, "Show the other cases")));
}

function showNotices(view, missing) {
  const notices = missing.map((name) => [`This run has no ${name} “${view[name]}”, so the address's ${name} is ignored.`]);
  if (view.fault && !missing.includes("fault") && !byId(`fault-${view.fault}`)) {
    const link = make("a", { href: addressOf({ fault: view.fault }) }, "Clear them and show it");
    notices.push([`The filters hide the fault “${view.fault}”. `, link]);
  }
  byId("ignored").replaceChildren(...notices.map((parts) => make("p", { className: "banner warn" }, ...parts)));
}

function show(view) {
  const missing = takeFilters(view);
  const chosen = filters();
  const shown = matching(cases, chosen);
  const linked = cases.find((item) => item.id === view.case);
  if (view.case && !linked) missing.push("case");
  if (view.fault && !data.faults.some(({ name }) => name === view.fault)) missing.push("fault");
  showFaults(matching(failures, chosen, true), view.fault);
  showOwnTests(shown);
  showMatrices(shown.filter((item) => !item.own));
  showCases(linked ? [linked] : shown, linked && addressOf({ ...chosen, section: "cases" }));
  showNotices(view, missing);
  const part = shown.length === cases.length ? "" : `${shown.length.toLocaleString("en")} of `;
  byId("shown").textContent = part + counted(cases.length, "case");
  for (const link of form.querySelectorAll("nav a")) {
    link.href = addressOf({ ...chosen, case: linked?.id, section: link.dataset.section });
  }
}

function measureBars() {
  const height = getComputedStyle(form).position === "sticky" ? form.offsetHeight : 0;
  document.documentElement.style.setProperty("--bar", `${height}px`);
  document.documentElement.style.setProperty("--notices", `${byId("notices").offsetHeight}px`);
}

function focusOn(id) {
  const node = byId(id)?.querySelector(":scope > summary") ?? byId(id);
  node?.focus({ preventScroll: true });
  return node;
}

// After Back, `leftAt` is what had the focus, and the browser then restores the page's scroll position.
function followAddress(leftAt) {
  const view = viewOf(location);
  const goal = view.section ?? (view.case ? `case-list/${view.case}` : `fault-${view.fault}`);
  if (!leftAt) opened.set(goal, true);
  show(view);
  measureBars();
  if (byId(leftAt)) focusOn(leftAt).scrollIntoView({ block: "nearest" }); // A matrix may scroll by itself.
  else focusOn(goal)?.scrollIntoView();
}

function go(view, replace = addressOf(view) === location.hash) {
  history.replaceState({ lastFocused }, "");
  history[replace ? "replaceState" : "pushState"](null, "", addressOf(view));
  followAddress();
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
    // One search is one step back, however many keys it took.
    if (event.target.name === "text") typing = setTimeout(() => go(filters(), /[#&]text=/.test(location.hash)), 120);
    else go(filters());
  };
  form.onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () => go({});
  document.onkeydown = (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    form.elements.text.focus();
  };
  addEventListener("click", (event) => {
    if (!event.target.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(viewOf(event.target));
  });
  addEventListener("focusin", ({ target }) => {
    if (!form.contains(target)) lastFocused = target.closest("[id]")?.id;
  });
  onpopstate = (event) => followAddress(event.state?.lastFocused);
  for (const node of document.querySelectorAll(".scripted")) node.hidden = false;
  for (const node of document.querySelectorAll(".of-own-tests")) node.hidden = !ownTests.size;
  for (const node of document.querySelectorAll(".of-the-suite")) node.hidden = cases.every((item) => item.own);
  for (const bar of [form, byId("notices")]) new ResizeObserver(measureBars).observe(bar);
  followAddress();
}

start();
