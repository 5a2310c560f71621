// Steps through a film in the page itself, so that no step waits for the kernel.
const STEPS_PER_SECOND = 6;
const LONGEST_PLAY_SECONDS = 60;
const QUIET_MS = 150;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const legend = (items) =>
  `<div class="legend">${Object.entries(items).map(([kind, text]) => `<span><i class="${kind}"></i>${text}</span>`).join("")}</div>`;

const PAGE = `<div class="stepper">
  <div class="row"><span data-is="title"></span><span class="where">
    <label data-is="launchLabel">launch <input data-is="launch" type="number" min="1"></label>
    <label data-is="blockLabel">block <input data-is="block" type="number" min="0"></label></span></div>
  <div class="row">
    <button data-is="back">◀ Back</button><button data-is="step" class="primary">Step ▶</button>
    <button data-is="play"></button><button data-is="barrier">Next barrier</button>
    <button data-is="write"></button><span class="count" data-is="count"></span></div>
  <div class="track"><span data-is="marks"></span><input data-is="time" type="range" min="0" aria-label="Step"></div>
  <div class="told" data-is="told"><p aria-live="polite"><span data-is="sentence"></span>
    <button data-is="gap">Show them</button></p><p class="faint" data-is="next"></p></div>
  <div class="row" data-is="race"><button data-is="order"></button><span data-is="outcome" role="status"></span></div>
  <div class="stage"><div class="source" data-is="source" tabindex="0" aria-label="Source"></div><div class="side"><div>
    <div class="warps" data-is="warps" tabindex="0" role="group" aria-label="Warps. The arrow keys choose a thread."></div>
    ${legend({ runs: "running", ready: "ready", masked: "masked off", waits: "waiting", done: "finished" })}</div>
    <div><b data-is="thread"></b><p class="access" data-is="access"></p><div class="variables" data-is="variables"></div></div></div></div>
  <div class="grids" data-is="grids"></div>
  <p data-is="readout" role="status"></p>
  ${legend({ unset: "unset", given: "as it began", written: "written", right: "final, right", wrong: "final, wrong", read: "being read", write: "being written" })}
</div>`;

function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

// Only what differs is touched, which keeps a step quick among thousands of cells.
function set(element, property, value) {
  if (element["last" + property] !== value) element[property] = element["last" + property] = value;
}

function shortened(text) {
  const number = Number(text);
  if (text.length <= 5) return text.replace(/\.0$/, "");
  if (!Number.isFinite(number)) return "…";
  const forms = [3, 2, 1].map((digits) => String(Number(number.toPrecision(digits))));
  forms.push(...[1, 0].map((digits) => number.toExponential(digits).replace("+", "")));
  return forms.find((form) => form.length <= 5) ?? forms.at(-1);
}

function ranges(numbers) {
  const parts = numbers.map((n, at) => (numbers[at - 1] !== n - 1 ? `,${n}` : numbers[at + 1] !== n + 1 ? `–${n}` : ""));
  const text = parts.join("").slice(1);
  return text.length > 9 ? `${text.slice(0, 9).replace(/[,–]\d*$/, "")}…` : text;
}

function keepInView(box, element) {
  const top = element.offsetTop - box.scrollTop;
  if (top < 0 || top + element.offsetHeight > box.clientHeight) box.scrollTop = element.offsetTop - box.clientHeight / 2;
}

class Stepper {
  constructor(model, root) {
    root.className = "pitfalls tex2jax_ignore mathjax_ignore";
    root.innerHTML = PAGE;
    this.model = model;
    this.ui = Object.fromEntries([...root.querySelectorAll("[data-is]")].map((each) => [each.dataset.is, each]));
    this.listen();
    this.load();
  }

  ask(action, ...values) {
    this.model.send({ action, arguments: values });
  }

  listen() {
    const { ui } = this;
    const move = (step) => { this.pause(); if (step !== undefined) this.go(step); };
    ui.time.oninput = () => move(ui.time.valueAsNumber);
    ui.back.onclick = () => move(this.step - 1);
    ui.step.onclick = () => move(this.step + 1);
    ui.barrier.onclick = () => move(this.nextBarrier());
    ui.write.onclick = () => move(this.nextWrite());
    ui.marks.onclick = (event) => move(event.target.step);
    ui.play.onclick = () => (this.timer ? this.pause() : this.play());
    ui.gap.onclick = () => this.ask("show_gap", this.film.gaps[this.step]);
    ui.order.onclick = () => this.ask("swap");
    for (const [box, action, first] of [[ui.launch, "show_launch", 1], [ui.block, "show_block", 0]]) {
      // Until another film comes, it goes on naming the one on show.
      box.onchange = () => {
        if (box.value && box.value !== box.defaultValue) this.ask(action, Math.trunc(box.valueAsNumber) - first);
        box.value = box.defaultValue;
      };
      box.onkeydown = (event) => event.key === "Enter" && box.onchange();
    }
    ui.warps.onclick = ({ target }) => target.place && this.chooseThread(...target.place);
    ui.warps.onkeydown = (event) => this.onArrow(event, (down, right) => this.chooseThread(this.warp + down, this.lane + right));
    ui.grids.onclick = ({ target }) => target.number >= 0 && this.chooseCell(target.number);
    ui.grids.onkeydown = (event) => this.onArrow(event, (down, right) => {
      const { first, count, columns } = event.target.grid;
      const isHere = this.cell >= first && this.cell < first + count;
      const wanted = isHere ? this.cell + down * columns + right : first;
      if (wanted >= first && wanted < first + count) this.chooseCell(wanted);
    });
  }

  onArrow(event, action) {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    action(...ARROWS[event.key]);
  }

  load() {
    const { ui } = this;
    const film = (this.film = JSON.parse(this.model.get("film")));
    this.pause();
    this.last = film.sentences.length - 1;
    this.perBlock = Math.ceil(film.threads / 32);
    this.cell = film.cell ?? -1;
    ui.title.innerHTML = film.title;
    ui.time.max = this.last;
    Object.assign(ui.launch, { max: film.launch[1], defaultValue: film.launch[0] + 1, value: film.launch[0] + 1 });
    Object.assign(ui.block, { max: film.blockCount - 1, defaultValue: film.blocks[0][0], value: film.blocks[0][0] });
    ui.launchLabel.hidden = film.launch[1] < 2 || film.order === "other";
    ui.blockLabel.hidden = film.blockCount <= film.blocks.length || film.order === "other";
    ui.race.hidden = !film.order;
    ui.order.textContent = film.order === "other" ? "Back to the first order" : "Try the other order";
    ui.outcome.innerHTML = film.outcome;
    ui.barrier.hidden = !film.barriers.length;
    for (const part of [ui.marks, ui.source, ui.warps, ui.grids]) part.replaceChildren();
    film.marks.forEach((step, n) => {
      const mark = Object.assign(add(ui.marks, "button", "", n + 1), { step });
      mark.title = mark.ariaLabel = `Step ${step}: ${Object.assign(document.createElement("p"), { innerHTML: film.sentences[step] }).textContent}`;
      mark.style.setProperty("--at", step / this.last);
    });
    ui.source.innerHTML = film.lines.map(([n, html]) => `<div><span class="here"></span><i>${n}</i><span>${html}</span></div>`).join("");
    this.warpRows = film.blocks.flatMap(([, name], block) => this.addBlock(name, block));
    this.cells = [];
    film.grids.forEach((grid) => this.addGrid(grid));
    this.takeThread(film.thread);
    this.go(this.model.get("step"));
  }

  // It opens below the button that was pressed, which may be at the foot of the window.
  comeForward() {
    if (!document.activeElement?.dataset.action?.startsWith("watch")) return;
    this.ui.step.focus({ preventScroll: true });
    this.ui.title.scrollIntoView({ block: "start", behavior: "smooth" });
  }

  addBlock(name, block) {
    add(add(this.ui.warps, "div"), "span", `pin ${block ? "second" : ""}`, `warps of ${name}`);
    return Array.from({ length: this.perBlock }, (_, w) => {
      const row = add(this.ui.warps, "div", "warp");
      add(row, "span", "", w);
      const length = Math.min(32, this.film.threads - 32 * w);
      row.lanes = Array.from({ length }, (_, lane) => Object.assign(add(row, "i"), { place: [block * this.perBlock + w, lane] }));
      return row;
    });
  }

  addGrid(grid) {
    const whole = add(this.ui.grids, "div");
    add(whole, "code", "", grid.nameText);
    add(whole, "span", "faint", ` ${grid.aboutText}`);
    const isRoomy = grid.hasNumbers && grid.columns <= 16 && grid.count <= 128;
    const box = Object.assign(add(whole, "div", `cells ${isRoomy ? "roomy" : ""}`), { tabIndex: 0, role: "group", grid });
    box.ariaLabel = `${grid.nameText}. The arrow keys choose a cell.`;
    box.style.setProperty("--columns", grid.columns);
    const stride = Math.min(...grid.rows.slice(1).map((row, at) => row - grid.rows[at]));
    grid.rowsText.forEach(([prefix, start], row) => {
      if (row && grid.rows[row] - grid.rows[row - 1] > stride) add(box, "hr");
      add(box, "span", "", prefix.slice(grid.nameText.length) || (start ?? ""));
      for (let at = row * grid.columns; at < Math.min((row + 1) * grid.columns, grid.count); at++) {
        const name = start === null ? prefix : `${prefix}[${start + (at % grid.columns)}]`;
        const number = grid.first + at;
        this.cells[number] = Object.assign(add(box, "i"), { number, name, isRoomy, size: grid.size });
      }
    });
  }

  takeThread(thread) {
    this.thread = thread;
    [this.warp, this.lane] = [thread.warp, thread.lane];
  }

  chooseThread(warp, lane) {
    if (!this.warpRows[warp]?.lanes[lane]) return;
    [this.warp, this.lane] = [warp, lane];
    this.draw();
    keepInView(this.ui.warps, this.warpRows[warp]);
    this.askForThread();
  }

  // One question at a time, so that a held key does not queue a replay for each lane.
  askForThread() {
    if (this.isAsking || this.hasThread()) return;
    this.isAsking = true;
    this.ask("follow", this.warp, this.lane);
  }

  onThread(thread) {
    this.isAsking = false;
    if (!thread) return;
    this.thread = thread;
    this.draw();
    this.askForThread();
  }

  hasThread() {
    return this.thread.warp === this.warp && this.thread.lane === this.lane;
  }

  chooseCell(number) {
    this.cell = number;
    this.draw();
  }

  play() {
    const stride = Math.ceil(this.last / (STEPS_PER_SECOND * LONGEST_PLAY_SECONDS));
    if (this.step === this.last) this.go(0);
    this.timer = setInterval(() => {
      const mark = this.film.marks.find((step) => step > this.step) ?? this.last;
      this.go(Math.min(this.step + stride, mark));
      if (this.step === mark) this.pause();
    }, 1000 / STEPS_PER_SECOND);
    this.ui.play.textContent = "Pause";
  }

  pause() {
    this.timer = clearInterval(this.timer);
    this.ui.play.textContent = "Play";
  }

  go(step) {
    this.step = this.ui.time.value = Math.max(0, Math.min(step, this.last));
    const { warp, line } = this.draw();
    if (warp >= 0) keepInView(this.ui.warps, this.warpRows[warp]);
    if (line >= 0) keepInView(this.ui.source, this.ui.source.children[line]);
    clearTimeout(this.quiet);
    this.quiet = setTimeout(() => this.ask("rest_at", this.step), QUIET_MS);
  }

  nextBarrier() {
    return this.film.barriers.find((step) => step > this.step);
  }

  nextWrite() {
    const [steps, cells] = this.film.changes;
    const change = steps.find((step, at) => step > this.step && cells[at] === this.cell);
    for (let step = this.step + 1; step < (change ?? this.last); step++) {
      if (this.film.writes[step] && this.cellsAt(step).includes(this.cell)) return step;
    }
    return change;
  }

  // A vector's access covers the cells that follow each lane's first.
  cellsAt(step) {
    const firsts = (this.film.touched[step] ?? []).filter((number) => number >= 0);
    const length = Math.ceil(this.film.widths[step] / this.cells[firsts[0]]?.size);
    return length > 1 ? firsts.flatMap((first) => Array.from({ length }, (_, n) => first + n)) : firsts;
  }

  draw() {
    const { ui, film, step } = this;
    const able = (button, can) => set(button, "ariaDisabled", String(!can));
    set(ui.count, "textContent", `step ${step.toLocaleString("en")} of ${this.last.toLocaleString("en")}`);
    set(ui.told, "className", `told ${film.marks.includes(step) ? "matters" : ""}`);
    const next = step < this.last ? `Next: ${film.sentences[step + 1]}` : "";
    set(ui.next, "innerHTML", (step === film.marks.at(-1) && film.finding) || next);
    set(ui.write, "textContent", `Next write of ${this.cells[this.cell]?.name ?? "a chosen cell"}`);
    ui.gap.hidden = !(step in film.gaps);
    able(ui.back, step > 0);
    able(ui.step, step < this.last);
    able(ui.barrier, this.nextBarrier());
    able(ui.write, this.cell >= 0 && this.nextWrite());
    set(ui.sentence, "innerHTML", film.sentences[step]);
    this.drawVariables();
    this.drawMemory();
    return this.drawWarps();
  }

  drawWarps() {
    const { film, step } = this;
    const poses = [];
    for (const [from, warp, line, ...masks] of film.poses) {
      if (from > step) break;
      poses[warp] = [line < 0 ? (poses[warp]?.[0] ?? -1) : line, ...masks];
    }
    const now = film.isMove[step] ? film.warps[step] : -1;
    const tags = film.lines.map(() => [[], []]);
    this.warpRows.forEach((row, warp) => {
      const [line, lanes, alive, waiting] = poses[warp] ?? [0, -1, -1, 0];
      set(row, "className", warp === now ? "warp now" : "warp");
      if (line >= 0 && (alive || warp === now)) tags[line][Math.floor(warp / this.perBlock)].push(warp % this.perBlock);
      // Lanes that were masked off are next, once those that ran have finished or wait.
      const running = lanes & alive & ~waiting || (warp === now ? 0 : -1);
      row.lanes.forEach((element, lane) => {
        const has = (mask) => (mask >>> lane) & 1;
        const kind = !has(alive) ? "done" : has(waiting) ? "waits" : !has(running) ? "masked" : warp === now ? "runs" : "ready";
        set(element, "className", warp === this.warp && lane === this.lane ? `${kind} chosen` : kind);
      });
    });
    const line = now < 0 ? -1 : poses[now][0];
    [...this.ui.source.children].forEach((element, at) => {
      const tag = (warps, block) => {
        const kinds = `${block ? "second" : ""} ${at === line && block === Math.floor(now / this.perBlock) ? "now" : ""}`;
        return warps.length ? `<span class="pin ${kinds}" title="warps ${warps.join(", ")}">${ranges(warps)}</span>` : "";
      };
      set(element, "className", at === line ? "now" : "");
      set(element.firstChild, "innerHTML", tags[at].map(tag).join(""));
    });
    return { warp: now, line };
  }

  drawMemory() {
    const { film, step } = this;
    const [steps, cells, values] = film.changes;
    const held = new Int32Array(this.cells.length);
    const kinds = new Array(this.cells.length).fill("given");
    for (let at = 0; steps[at] <= step; at++) {
      held[cells[at]] = values[at];
      if (steps[at]) kinds[cells[at]] = "written";
    }
    for (let past = 1; past <= step; past++) {
      if (film.writes[past]) for (const number of film.touched[past] ?? []) kinds[number] = "written";
    }
    for (const [from, number, isWrong] of film.verdicts) if (from <= step) kinds[number] = isWrong ? "wrong" : "right";
    const touched = new Set(this.cellsAt(step));
    this.cells.forEach((element, number) => {
      const mark = touched.has(number) ? (film.writes[step] ? "write" : "read") : "";
      set(element, "className", `${held[number] ? kinds[number] : "unset"} ${mark} ${number === this.cell ? "chosen" : ""}`);
      if (element.held === held[number]) return;
      const text = film.valuesText[(element.held = held[number])];
      element.title = `${element.name}: ${text}`;
      if (element.isRoomy) element.textContent = held[number] ? shortened(text) : "";
    });
    const chosen = this.cells[this.cell];
    const verdict = { right: ", which is right", wrong: ", which is wrong" }[kinds[this.cell]] ?? "";
    set(this.ui.readout, "textContent", chosen ? `${chosen.name} is ${film.valuesText[held[this.cell]]}${verdict}.` : "Choose a cell for its value, or a lane for its variables.");
  }

  drawVariables() {
    const { ui, step } = this;
    const views = this.hasThread() ? this.thread.viewsText : [];
    const at = views.findLastIndex(([from]) => from <= step);
    const [from, variables, access] = views[at] ?? [-1, [], ""];
    const before = new Set((views[at - 1]?.[1] ?? []).map(String));
    set(ui.thread, "textContent", this.hasThread() ? this.thread.nameText : "…");
    ui.variables.replaceChildren();
    for (const [name, value] of variables) {
      const isNew = from === step && !before.has(String([name, value]));
      add(ui.variables, "span", isNew ? "new" : "", name);
      add(ui.variables, "span", `${isNew ? "new" : ""} ${/^(unset|not |garbage)/.test(value) ? "none" : ""}`, value);
    }
    const changed = ui.variables.querySelector(".new");
    if (changed) keepInView(ui.variables, changed);
    if (at < 0 && this.hasThread()) add(ui.variables, "span", "none", "has not begun");
    set(ui.access, "innerHTML", from === step ? access : "");
  }
}

export default {
  render({ model, el }) {
    const stepper = new Stepper(model, add(el, "div"));
    // It has no size until it is on the page.
    const observer = new ResizeObserver(() => {
      if (!el.offsetWidth) return;
      observer.disconnect();
      stepper.go(stepper.step);
      stepper.comeForward();
    });
    observer.observe(el);
    const load = () => stepper.load();
    const onMessage = ({ thread }) => stepper.onThread(thread && JSON.parse(thread));
    model.on("change:film", load);
    model.on("msg:custom", onMessage);
    return () => {
      stepper.pause();
      observer.disconnect();
      clearTimeout(stepper.quiet);
      model.off("change:film", load);
      model.off("msg:custom", onMessage);
    };
  },
};
