// A JupyterLab extension. It imports nothing, so it needs no build.
(() => {
  const CPP = "text/x-c++src";
  // As the magics do, these allow comments above the first line.
  const MAGIC = /^(?:\s*(?:# |\/\/).*\n)*\s*%%(fix|cuda)\b *(\S*)/;
  const RESULT = /^(\S+)\.(?:check|show)\(/m;
  const PYTHON = /^(?:def|import|from) /m;
  const watched = new WeakSet();
  const dressed = new WeakSet();

  /** Errors and findings name a cell's lines, so the cell numbers them. */
  function dress(notebook, cell, text) {
    const isOurs = MAGIC.test(text);
    if (!isOurs && !dressed.delete(cell)) return;
    if (isOurs) dressed.add(cell);
    const lineNumbers = isOurs || Boolean(notebook.editorConfig.code.lineNumbers);
    cell.model.mimeType = isOurs && !PYTHON.test(text) ? CPP : notebook.codeMimetype;
    if (cell.editorConfig.lineNumbers !== lineNumbers) cell.updateEditorConfig({ lineNumbers });
  }

  /** The kernel cannot know of an edit that was not run, so the results below it are told here. */
  function review(notebook) {
    const isEdited = new Map(); // by the name of a lab
    for (const cell of notebook.widgets.filter((each) => each.model.type === "code")) {
      const text = cell.model.sharedModel.getSource();
      const [, magic, lab] = MAGIC.exec(text) ?? [];
      if (magic === "fix") isEdited.set(lab || "lab", cell.model.isDirty);
      cell.toggleClass("pitfalls-unrun", Boolean(isEdited.get(RESULT.exec(text)?.[1])));
      dress(notebook, cell, text);
    }
  }

  /** A reloaded page gets its widgets back, but JupyterLab forgets which outputs to update. */
  function keepSaving(notebook, { header, content: { data, metadata } }) {
    const name = header.msg_type === "update_display_data" && metadata.cuda_pitfalls;
    if (!name) return;
    for (const { outputs } of notebook.model.cells) {
      for (let index = 0; index < (outputs?.length ?? 0); index++) {
        const output = outputs.get(index);
        if (output.metadata.cuda_pitfalls === name && output.data["text/html"] !== data["text/html"]) {
          outputs.set(index, { output_type: "display_data", data, metadata });
        }
      }
    }
  }

  function watch(panel) {
    const notebook = panel?.content;
    if (!notebook?.modelContentChanged || watched.has(panel)) return;
    watched.add(panel);
    // Later than JupyterLab, which sets every cell's language when the kernel names its own.
    const soon = () => queueMicrotask(() => notebook.isDisposed || review(notebook));
    notebook.modelContentChanged.connect(soon);
    panel.context.ready.then(soon);
    panel.sessionContext.iopubMessage.connect((_, message) => keepSaving(notebook, message));
  }

  const plugin = {
    id: "cuda-pitfalls:cells",
    autoStart: true,
    activate({ shell, restored }) {
      shell.currentChanged.connect(() => watch(shell.currentWidget));
      restored.then(() => [...shell.widgets("main")].forEach(watch));
    },
  };
  (window._JUPYTERLAB ??= {})["cuda-pitfalls"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
