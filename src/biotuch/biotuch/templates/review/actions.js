// Sends the review's actions to the server: the data-action of a button that is clicked or whose key is pressed, and
// the times that are picked on a timeline.
if (!window.reviewActions) {
  const send = (window.reviewActions = (value) => {
    const uuid = document.getElementById("review-channel")?.dataset.id;
    if (uuid) window.__viserMutable.sendMessage({ type: "GuiUpdateMessage", uuid, updates: { value } });
    const remark = document.getElementById("remark"); // The server draws it anew after every action.
    setTimeout(() => {
      if (!remark?.isConnected || remark.textContent.endsWith("…")) return;
      remark.textContent = "No answer yet, so the last action is not saved. Is the review still running?";
      remark.classList.add("error");
    }, 3000);
  });
  const moves = {
    ArrowLeft: "step -1", ArrowRight: "step 1", "Shift+ArrowLeft": "step -10", "Shift+ArrowRight": "step 10",
    ArrowUp: "move -1", ArrowDown: "move 1",
  };
  const keys = {
    ...moves, Home: "jump start", End: "jump end", " ": "play", a: "accept", x: "exclude", f: "clear", i: "start", o: "end",
    n: "add", s: "swap", u: "undo", l: "hand left", r: "hand right",
  };

  // It listens ahead of the 3D view, which would move its camera on some of these keys.
  window.addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : (event.shiftKey ? "Shift+" : "") + event.key;
    const region = /^\d$/.test(key) && document.querySelector(`.rv [data-key="${key}"]`)?.dataset.region;
    let action = typeof region === "string" ? `region ${region}` : keys[key];
    if (event.ctrlKey || event.metaKey || event.altKey) action = key === "z" && !event.altKey && "undo";
    if (!action || event.target.closest?.("input, textarea")) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat || key in moves) send(action);
  }, true);

  // A press counts when it begins, since the button may be drawn anew before it ends.
  document.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    const action = event.target.closest(".rv [data-action]")?.dataset.action;
    const strip = event.target.closest(".rv .strip");
    if (strip) drag(event, strip, event.target.dataset.end);
    else if (action && event.pointerType === "mouse") send(withShift(action, event));
  });
  document.addEventListener("click", (event) => {
    const action = event.target.closest(".rv [data-action]")?.dataset.action;
    if (action && (event.pointerType ?? "mouse") !== "mouse") send(withShift(action, event));
  });
  const withShift = (action, event) => action + (event.shiftKey && action.startsWith("region") ? " joined" : "");

  const drag = (first, strip, end) => {
    const box = strip.getBoundingClientRect();
    const [startS, endS] = [Number(strip.dataset.startS), Number(strip.dataset.endS)];
    const timeOf = (event) => startS + (endS - startS) * Math.min(Math.max((event.clientX - box.left) / box.width, 0.005), 0.995);
    const dragging = new AbortController();
    const listen = (type, listener) => document.addEventListener(type, listener, { signal: dragging.signal });
    listen("pointermove", (event) => send(`seek ${timeOf(event)}`));
    listen("pointercancel", () => dragging.abort());
    listen("pointerup", (event) => {
      dragging.abort();
      if (end && Math.abs(event.clientX - first.clientX) > 2) send(`${end} ${timeOf(event)}`);
    });
    send(end ? `jump ${end}` : `seek ${timeOf(first)}`);
  };

  let shown;
  new MutationObserver(() => {
    const entry = document.querySelector(".rv .entry.on");
    if (entry && entry.dataset.action !== shown) entry.scrollIntoView({ block: "nearest" });
    shown = entry?.dataset.action;
  }).observe(document.body, { childList: true, subtree: true });
  document.title = "BioTUCH review";
}
