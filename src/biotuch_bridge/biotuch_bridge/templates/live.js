// The live page. The viewer sends the parts that have changed, and each goes to the function of its name in `show`.
// Whatever comes from the viewer is set as text, never as markup.
"use strict";

const SILENT_MS = 2000; // the viewer sends a beat five times a second
const RETRY_MS = 500;
// Of viser's own page, only the 3D view is wanted.
const SCENE_ALONE = `
  html, body { background: #111218 !important }
  body * { visibility: hidden !important }
  body canvas { visibility: visible !important }`;
const $ = (id) => document.getElementById(id);
const parts = {};
let socket, silence, playing;

function send(name, value = "") {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ name, value: String(value) }));
}

function setText(element, text = "") {
  if (element.textContent !== text) element.textContent = text; // so that a selection in it lasts
}

function made(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

const cellsOf = (texts) => texts.map((text) => made("td", "", text));
const sentence = (text) => (text ? text[0].toUpperCase() + text.slice(1) : "");
const bands = (spans, height) => spans.map(([x, width]) => `M${x} 0h${width}v${height}h-${width}z`).join("");

function showMode() {
  const paused = parts.paused;
  setText($("mode"), paused ? paused.text : `Live ${parts.clock ?? ""}`);
  $("mode").className = paused ? "warn" : "good";
}

function showWhetherRecorded() {
  $("prompt-unrecorded").hidden = !parts.prompt?.is_asking || parts.take?.state === "recording";
}

function markChosenTouch() {
  for (const row of $("rows").rows) row.classList.toggle("chosen", Number(row.dataset.number) === parts.paused?.touch);
}

const show = {
  beat() {
    document.body.classList.remove("stopped");
    document.querySelector("main").inert = false;
    document.title = "BioTUCH";
    clearTimeout(silence);
    silence = setTimeout(() => sayStopped("The viewer has frozen, or cannot be reached"), SILENT_MS);
  },

  clock: showMode,

  status({ tone, title, detail, badges }) {
    const [heading, line] = $("status").children;
    $("status").className = `card ${tone}`;
    setText(heading, title);
    setText(line, detail);
    $("badges").replaceChildren(...badges.map((text) => made("span", "", text)));
  },

  signal({ line, contacts, unknowns, top_ohm, bottom_ohm, size_px: [width, height], span_s }) {
    document.querySelector(".plot svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
    $("line").setAttribute("d", line);
    $("contacts").setAttribute("d", bands(contacts, height));
    $("unknowns").setAttribute("d", bands(unknowns, height));
    setText($("span"), `last ${span_s} s`);
    setText($("top"), line ? `${Number(top_ohm.toPrecision(4))} Ω` : "no signal");
    setText($("bottom"), line ? `${Number(bottom_ohm.toPrecision(4))} Ω` : "");
  },

  take({ state, title, holds, bag, warning }) {
    if ($("take").className === "idle" && state === "recording") $("name").value = "";
    $("take").className = state;
    setText($("take-title"), title);
    setText($("record"), state === "recording" ? "Stop" : "Record");
    $("record").disabled = state === "unknown";
    setText($("holds"), holds);
    setText($("bag"), bag);
    setText($("take-warning"), sentence(warning));
    $("note-form").hidden = state !== "recording";
    showWhetherRecorded();
  },

  remarks(remarks) {
    for (const [name, { text, tone }] of Object.entries(remarks)) {
      setText($(`${name}-remark`), text);
      $(`${name}-remark`).className = tone;
    }
  },

  offset(text) {
    $("offset-form").hidden = text === null;
    $("offset").value = text === null ? "" : Number(text) + 0;
  },

  prompt(prompt) {
    $("prompt").hidden = !prompt;
    setText($("prompt-text"), prompt?.text);
    setText($("prompt-about"), prompt?.about);
    $("redo").disabled = !prompt?.is_asking;
    showWhetherRecorded();
  },

  problems(cards) {
    const cardOf = ({ tone, node, text }) => made("div", `card ${tone}`, made("strong", "", `${node}: `), text);
    $("problems").replaceChildren(...cards.map(cardOf));
  },

  nodes(rows) {
    $("nodes").replaceChildren(...rows.map(({ tone, cells }) => made("tr", tone, ...cellsOf(cells))));
  },

  // Rows are changed in place, so that a click is not lost. A reader who has scrolled down stays at the same row.
  touches({ count, rows }) {
    const body = $("rows");
    const old = new Map([...body.rows].map((row) => [Number(row.dataset.number), row]));
    const anchor = $("list").scrollTop > 0 && body.rows[0];
    const anchorTop = anchor && anchor.offsetTop;
    setText($("count"), count);
    rows.forEach(({ number, cells, is_open, is_kept }, index) => {
      const row = old.get(number) ?? made("tr", "", ...cellsOf(cells));
      old.delete(number);
      row.dataset.number = number;
      cells.forEach((text, column) => setText(row.cells[column], text));
      row.classList.toggle("touch", is_open);
      row.classList.toggle("kept", is_kept);
      row.tabIndex = is_kept ? 0 : -1;
      row.title = is_kept ? "See it again" : "Its frames were not kept: it is old, or no page was open";
      if (body.rows[index] !== row) body.insertBefore(row, body.rows[index] ?? null);
    });
    old.forEach((row) => row.remove());
    if (anchor && anchor.isConnected) $("list").scrollTop += anchor.offsetTop - anchorTop;
    markChosenTouch();
  },

  paused(paused) {
    $("seeking").hidden = !paused;
    setText($("paused-detail"), paused?.detail);
    setText($("camera-title"), paused ? "Camera, paused" : "Camera");
    setText($("pause"), paused ? "Go live" : "Pause");
    $("pause").className = paused ? "main" : "";
    if (paused) $("seek").max = paused.count - 1;
    if (paused && !$("seek").matches(":active")) $("seek").value = paused.index;
    if (!paused) stopPlaying();
    showMode();
    markChosenTouch();
  },

  view({ overlay, turn, is_close }) {
    $("overlay").checked = overlay;
    if (!$("turn").matches(":active")) $("turn").value = turn;
    setText($("close"), is_close ? "Both bodies" : "Zoom in");
  },
};

async function showPicture(jpeg) {
  const image = await createImageBitmap(jpeg);
  Object.assign($("picture"), { width: image.width, height: image.height });
  $("picture").getContext("2d").drawImage(image, 0, 0);
  image.close();
}

function sayStopped(heading) {
  if (!("beat" in parts)) return; // it is still connecting
  const [title, line] = $("stopped").children;
  const wasRecording = parts.take?.state === "recording";
  const take = wasRecording ? ` A take was under way in ${parts.take.bag}: the terminal says what became of it.` : "";
  setText(title, heading);
  setText(line, `Nothing on this page is live. It carries on by itself if the graph comes back.${take}`);
  document.body.classList.add("stopped");
  document.querySelector("main").inert = true;
  document.title = "BioTUCH (stopped)";
  for (const row of $("rows").querySelectorAll(".touch")) setText(row.cells[2], "?");
  stopPlaying();
}

function connect() {
  socket = new WebSocket(new URL("live", location.href.replace(/^http/, "ws")));
  socket.onopen = () => $("scene").contentWindow.location.replace(`index.html${location.search}`);
  socket.onmessage = ({ data }) => {
    if (data instanceof Blob) return showPicture(data);
    const changes = JSON.parse(data);
    const wasStopped = "beat" in changes && document.body.classList.contains("stopped");
    Object.assign(parts, changes);
    for (const name of Object.keys(wasStopped ? parts : changes)) show[name](parts[name]);
    socket.send('"more"');
  };
  socket.onclose = () => {
    clearTimeout(silence);
    sayStopped("The graph has stopped, or its viewer has crashed");
    setTimeout(connect, RETRY_MS);
  };
}

function stopPlaying() {
  playing = clearInterval(playing);
  setText($("play"), "Play");
}

function togglePlaying() {
  if (playing) return stopPlaying();
  setText($("play"), "Hold");
  playing = setInterval(() => send("seek", (parts.paused.index + 1) % parts.paused.count), 1000 * parts.paused.step_s);
}

function onSubmit(id, act) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    act();
  };
}

function chooseTouch(event) {
  const row = event.target.closest("tr.kept");
  if (row) send("touch", row.dataset.number);
}

const togglePause = () => send(parts.paused ? "live" : "pause");

function onKey(event) {
  if (event.repeat || event.target.matches("input:not([type])")) return;
  if (event.key === "PageDown" && parts.prompt) send("prompt", "next");
  else if (event.key === " " && !event.target.matches("button, input")) togglePause();
  else if (event.key === "Enter" && event.target.matches("tr")) chooseTouch(event);
  else return;
  event.preventDefault();
}

onSubmit("take-form", () => {
  send(parts.take.state === "recording" ? "stop" : "start", $("name").value);
  document.activeElement.blur(); // or the space bar would stop the take
});
onSubmit("note-form", () => {
  send("note", $("note").value);
  $("note").value = "";
});
onSubmit("offset-form", () => send("offset", $("offset").value));
for (const button of document.querySelectorAll("[data-move]")) button.onclick = () => send("prompt", button.dataset.move);
$("rows").onclick = chooseTouch;
$("pause").onclick = togglePause;
$("play").onclick = togglePlaying;
$("close").onclick = () => send("close", !parts.view.is_close);
$("overlay").onchange = () => send("overlay", $("overlay").checked);
$("turn").oninput = () => send("turn", $("turn").value);
$("seek").oninput = () => {
  stopPlaying();
  send("seek", $("seek").value);
};
document.onkeydown = onKey;

$("scene").onload = () => {
  const scene = $("scene").contentDocument;
  scene?.head.append(made("style", "", SCENE_ALONE));
  scene?.addEventListener("keydown", onKey);
};
connect();
