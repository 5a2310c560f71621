// Tells the kernel what happens inside the elements of class `target`.
const QUIET_MS = 250;
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** In a question or a sweep, where the browser would not move by itself. */
function neighbour(element, down, across) {
  if (element.type === "radio") {
    const all = [...element.closest(".widget-radio-box").querySelectorAll("input")];
    return all.at((all.indexOf(element) + down + across) % all.length);
  }
  const cell = element.closest(".sweep td");
  const row = cell?.closest("table").rows[cell.parentElement.rowIndex + down];
  return row?.cells[cell.cellIndex + across]?.querySelector("button");
}

export default {
  initialize({ model }) {
    const rootOf = (event) => event.target.closest?.("." + model.get("target"));

    function onClick(event) {
      const element = rootOf(event) && event.target.closest("[data-action]");
      if (!element) return;
      const values = JSON.parse(element.dataset.arguments);
      if ("point" in element.dataset) {
        const box = element.getBoundingClientRect();
        values.push((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
      }
      model.send({ action: element.dataset.action, arguments: values });
    }

    function onKey(event) {
      if (!rootOf(event)) return;
      // JupyterLab would take an arrow for "next cell", and a letter for a command.
      const isChord = event.shiftKey || event.ctrlKey || event.metaKey || event.altKey;
      event.target.toggleAttribute("data-lm-suppress-shortcuts", !isChord && event.key !== "Escape");
      const next = event.key in STEPS && neighbour(event.target, ...STEPS[event.key]);
      if (!next) return;
      event.preventDefault();
      next.focus();
      if (next.type === "radio") next.click();
    }

    function onFocus({ target, relatedTarget }) {
      if (!model.get("reports_returns")) return;
      const notebook = target.closest?.(".jp-Notebook");
      if (notebook && !notebook.contains(relatedTarget)) model.send({ event: "return" });
    }

    let timer;
    model.on("msg:custom", () => {
      clearTimeout(timer);
      timer = setTimeout(() => model.send({ event: "quiet" }), QUIET_MS);
    });
    const listening = new AbortController();
    for (const [type, listener] of [["click", onClick], ["keydown", onKey], ["focusin", onFocus]]) {
      window.addEventListener(type, listener, { capture: true, signal: listening.signal });
    }
    return () => {
      clearTimeout(timer);
      listening.abort();
    };
  },
  render() {},
};
