"use strict";
// Text from the results reaches the page as text nodes only, never as markup.

const CASES_AT_ONCE = 100;
const FAULT_CASES_AT_ONCE = 5;
const GROUPS_AT_ONCE = 25;
const TEXT_COLUMNS =
  ["route", "format", "target", "status", "standing", "blame", "diagnosis", "gate", "details", "shrunk"];
const CAPTIONS = { difference: "difference (bright: wrong)" };
// A record does not say which of the two kinds its pictures are.
const PICTURES_ORIGIN =
  "A test card (the letters R, G, B) is from a second run of the case, so its values are not those in the details. " +
  "Any other picture is from the run that failed.";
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
const otherNames = new Map(data.otherNames);
const form = byId("filters");
const cases = data.rows.map(([id, fault, milliseconds, hasPictures, ...texts]) => {
  const item = { id, fault, milliseconds, hasPictures, own: ownTests.get(id) };
  TEXT_COLUMNS.forEach((name, column) => (item[name] = data.texts[texts[column]]));
  return item;
});
const cells = groupBy(cases, cellOf);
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
  const reproducible = reproCommands.has(item.route);
  return drawList([
    ["Diagnosis", item.diagnosis],
    ["Details", item.details && make("pre", {}, item.details)],
    ["Blame", blames.get(item.blame)],
    ["Gate", item.gate],
    ["Run again", drawCommand(item.own?.again ?? `${commands.get(item.route)} ${shellWord(item.id)}`)],
    ["As a C file", reproducible && drawCommand(`${reproCommands.get(item.route)} ${shellWord(item.shrunk || item.id)}`)],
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

function drawFault([number, members], open) {
  const fault = data.faults[number];
  members.sort((a, b) => (b.id === fault.example) - (a.id === fault.example));
  const [first] = members;
  const { style, sign } = STANDINGS[first.standing];
  const whole = cases.filter((item) => item.fault === number).length;
  const summary = [
    tag(style, `${sign} ${members.length < whole ? `${members.length.toLocaleString("en")} of ` : ""}${fault.count}`),
    make("b", {}, fault.name),
    ...[...new Set(members.map((item) => item.route))].flatMap((route) => [make("span", {}, route), ...markTags(route)]),
    first.blame && make("span", {}, `blame: ${first.blame}${fault.unshared ? " (it needs no sharing)" : ""}`),
    ...fault.facts.map(([name, text]) => make("div", {}, make("span", {}, `${name}: `), text)),
  ];
  const inside = () => {
    const file = data.resultsFile && ` ${shellWord(data.resultsFile.replace(/^-/, "./-"))}`;
    const facts = drawList([
      ["To file it", fault.fileable && drawCommand(`gpuinterop bug ${fault.name}${file}`)],
      ["Link", drawLink({ fault: fault.name }, "this fault")],
    ]);
    const list = make("div", {}, facts);
    showInPages(list, members, FAULT_CASES_AT_ONCE, (item, index) => drawCase(item, index === 0));
    return list;
  };
  return Object.assign(foldable("group fault", summary, inside, open), { id: `fault-${fault.name}` });
}

function showFaults(shown, wanted) {
  const faults = [...groupBy(shown.filter((item) => item.fault !== null), "fault")];
  faults.sort(([a], [b]) => a - b);
  const none = shown.length === cases.length ? "No case failed." : "No failure matches the filters.";
  byId("fault-list").replaceChildren(faults.length ? "" : make("p", { className: "quiet" }, none));
  const place = faults.findIndex(([number]) => data.faults[number].name === wanted);
  const alone = faults.length === 1 && faults[0][1][0].standing === "failed";
  const draw = (fault, index) => drawFault(fault, alone || index === place);
  showInPages(byId("fault-list"), faults, Math.max(GROUPS_AT_ONCE, place + 1), draw);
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

// A filter chooses which cells are shown. Each still tells of all its cases.
function drawCell(matches, chosen) {
  if (!matches) return make("td", {});
  const { route, format, target } = matches[0];
  const members = cells.get(cellOf(matches[0]));
  const groups = groupBy(members, "standing");
  const count = (standing) => groups.get(standing)?.length ?? 0;
  let [style, text] = ["good", count("unsupported") ? "◐" : "✓"];
  if (count("failed")) [style, text] = ["bad", `✗${count("failed")}`];
  else if (count("known")) [style, text] = ["warn", `(${count("known")})`];
  else if (count("unsupported") === members.length) [style, text] = ["quiet", "–"];
  const counts = [...groups.keys()].map((standing) => `${count(standing)} ${STANDINGS[standing].label}`);
  const title = `${format}, ${target}: ${counts.join(", ")}`;
  const button = make("button", { className: `mark ${style}`, title, ariaLabel: title, tabIndex: -1 }, text);
  button.onclick = () => {
    history.replaceState(null, "", addressOf({ ...chosen, section: "matrix" })); // For Back.
    go({ route, format, target, section: "cases" });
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
      const row = groupBy(formats.get(format), "target");
      return [format, targets.map((target) => drawCell(row.get(target), chosen))];
    });
    section.append(drawGrid(`${route}: formats by target`, targets, rows));
  }
  if (scenarios) {
    const failed = scenarios.filter((item) => item.fault !== null).length;
    const rows = () => [...groupBy(scenarios, "target")].map(([name, items]) => [name, [drawCell(items, chosen)]]);
    const title = `${counted(scenarios.length, "scenario")}${failed ? `, ${failed} failing` : ""}`;
    const open = !formats.size;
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
  event.currentTarget.querySelector("[tabindex='0']").tabIndex = -1;
  cell.firstChild.tabIndex = 0;
  cell.firstChild.focus({ preventScroll: true });
  cell.firstChild.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function showMatrices(shown, chosen) {
  const open = [...groupBy(shown, "route")].filter(([name]) => routes.get(name)?.available !== false);
  byId("matrices").replaceChildren(...open.map(([name, members]) => drawMatrix(name, members, chosen)));
}

// The view: filters, and a case, a fault or a section to go to. The address holds all of it.

function addressOf(view) {
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value));
  return `#${query.toString().replaceAll("%2F", "/")}`;
}

function matching(chosen) {
  const words = chosen.text.toLowerCase().replace(/\S*::/g, "").split(/\s+/).filter((word) => word);
  return cases.filter((item) => {
    if (["route", "format", "target", "blame"].some((key) => chosen[key] && item[key] !== chosen[key])) return false;
    if (chosen.result && item.status !== chosen.result && item.standing !== chosen.result) return false;
    if (!words.length) return true;
    const fault = data.faults[item.fault];
    const names = [item.format, item.target].map((name) => otherNames.get(name));
    item.searched ??= [item.id, item.diagnosis, item.gate, fault?.name, fault?.causes, ...names].join(" ").toLowerCase();
    return words.every((word) => item.searched.includes(word));
  });
}

const filters = () => Object.fromEntries(new FormData(form));

// It gives what the address asks for and this run does not have.
function takeFilters(view) {
  const fields = [...form.querySelectorAll("[name]")];
  for (const field of fields) field.value = view[field.name] ?? "";
  const missing = fields.filter((field) => field.value !== (view[field.name] ?? ""));
  for (const field of missing) field.value = "";
  return missing.map((field) => field.name);
}

// It gives the element to go to, if there is one.
function show(view) {
  const missing = takeFilters(view);
  const chosen = filters();
  const shown = matching(chosen);
  const linked = cases.filter((item) => item.id === view.case);
  const listed = linked.length ? linked : shown;
  showFaults(shown, view.fault);
  showOwnTests(shown);
  showMatrices(shown.filter((item) => !item.own), chosen);
  byId("case-list").replaceChildren(listed.length ? "" : make("p", { className: "quiet more" }, "No case matches."));
  showInPages(byId("case-list"), listed, CASES_AT_ONCE, (item) => drawCase(item, listed.length === 1));
  if (linked.length) {
    byId("case-list").append(make("p", { className: "more" }, make("a", { href: addressOf({ ...chosen, section: "cases" }) }, "Show the other cases")));
  }
  const part = shown.length === cases.length ? "" : `${shown.length.toLocaleString("en")} of `;
  byId("shown").textContent = part + counted(cases.length, "case");
  for (const link of form.querySelectorAll("nav a")) link.href = addressOf({ ...chosen, section: link.dataset.section });
  if (view.case && !linked.length) missing.push("case");
  if (view.fault && !byId(`fault-${view.fault}`)) missing.push("fault");
  const notices = missing.map((name) => `This run has no ${name} “${view[name]}”, so the address's ${name} is ignored.`);
  byId("ignored").replaceChildren(...notices.map((text) => make("p", { className: "banner warn" }, text)));
  if (missing.length) return null;
  if (linked.length) return byId("case-list").querySelector("summary");
  return byId(`fault-${view.fault}`)?.firstChild ?? byId(view.section);
}

function measureBar() {
  const height = getComputedStyle(form).position === "sticky" ? form.offsetHeight : 0;
  document.documentElement.style.setProperty("--bar", `${height}px`);
}

function followAddress() {
  const goal = show(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  measureBar();
  goal?.focus({ preventScroll: true });
  goal?.scrollIntoView();
}

function go(view, replace = false) {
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
  // A link to where the address is already fires no other event.
  addEventListener("click", (event) => event.target.hash === location.hash && setTimeout(followAddress));
  onhashchange = followAddress;
  for (const node of document.querySelectorAll(".scripted")) node.hidden = false;
  for (const node of document.querySelectorAll(".of-own-tests")) node.hidden = !ownTests.size;
  for (const node of document.querySelectorAll(".of-the-suite")) node.hidden = cases.every((item) => item.own);
  new ResizeObserver(measureBar).observe(form);
  followAddress();
}

start();
