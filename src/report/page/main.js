// Puts the page together.

function heading(run) {
  const files = run.files.rows.flat();
  document.title = files[0]?.split("/").at(-1) ?? document.title;
  const facts = [
    ["mode", run.mode],
    ["seed", run.seed],
    run.chip_cycles !== null && ["chip cycles", shown(run.chip_cycles)],
    run.link_cycles !== null && ["link cycles", shown(run.link_cycles)],
    ["jubic", run.version],
  ];
  const fact = ([name, value]) => html("li", {}, `${name} `, html("b", {}, value));
  return html("header", {}, html("h1", {}, document.title), html("ul", {}, facts.filter(Boolean).map(fact)));
}

function failure(error) {
  return error !== null && card("failure wide", "The run did not finish", html("pre", { class: "sheet" }, error));
}

/** Each row is a name, a value and perhaps a remark. */
function values(kind, title, rows, leftOut) {
  const entry = ([name, value, remark]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value, remark && html("small", {}, remark)));
  return rows.length > 0 &&
    card(kind, title, html("dl", {}, rows.map(entry)), notes(leftOut > 0 && `${shown(leftOut)} more are left out.`));
}

/** A parameter goes by the shortest name that `--set` would take. */
function parameters({ parameters: { rows, left_out }, agents }) {
  const plain = (name) => name.split(".").at(-1);
  const isUnique = (name) => rows.filter(([other]) => plain(other) === plain(name)).length === 1;
  const row = ([name, value, usual]) => [isUnique(name) ? plain(name) : name, value, value !== usual && `default ${usual}`];
  const all = [...rows.map(row), ...agents.rows.map(([agent]) => ["agent", agent])];
  return values("parameters", "Parameters", all, left_out + agents.left_out);
}

function picturesFigure({ shown: pictures, drawn }) {
  const click = ({ currentTarget }) => currentTarget.classList.toggle("enlarged");
  const picture = ({ name, png }) => html("figure", {},
    html("button", { click }, html("img", { src: `data:image/png;base64,${png}`, alt: name })), html("figcaption", {}, name));
  return drawn > 0 && card("pictures wide", "Pictures", html("div", {}, pictures.map(picture)),
    notes(pictures.length < drawn && `Sampled: ${pictures.length} of ${shown(drawn)} pictures. The others are in this page's folder.`));
}

function advice({ series, films, rasters }, figures) {
  const incomplete = Object.entries({ series, "layers of maps": films, rasters }).filter(([, it]) => it.is_incomplete);
  return html("footer", {}, notes(
    incomplete.map(([kind, { tracks }]) => `Only the first ${tracks.length} ${kind} are shown.`),
    series.tracks.length + rasters.tracks.length > 0 && "Drag across a chart to zoom in, or use the keys +, −, ← and →.",
    figures.length === 0 && 'Nothing was recorded. A line such as Report.series("energy", energy) in a loop draws a chart here.',
  ));
}

function main() {
  const { run, recording, pictures } = JSON.parse(document.getElementById("data").textContent);
  const figures = [
    run.profile && profileFigure(run.profile, run.sources),
    byFigure(recording.films.tracks).map(mapFigure),
    recording.rasters.tracks.map(rasterFigure),
    byFigure(recording.series.tracks).map(seriesFigure),
    messagesFigure(recording.messages.sample),
    picturesFigure(pictures),
  ].flat().filter(Boolean);
  const summary = html("div", { class: "summary wide" },
    values("results", "Results", run.results.rows, run.results.left_out), parameters(run));
  const cards = html("main", {}, failure(run.error), summary, figures, sourceFigure(run.sources));
  document.body.append(heading(run), cards, advice(recording, figures), tip);
}

main();
