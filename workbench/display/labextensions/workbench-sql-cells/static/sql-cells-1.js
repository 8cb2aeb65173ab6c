// A JupyterLab extension that gives %%sql cells JupyterLab's own SQL editor. It imports nothing, so it needs no build.
// Browsers keep an extension's files for good. So when this file changes, change the number in its name: here, in
// package.json and in light/pyproject.toml.
(() => {
  const NAME = "workbench-sql-cells";
  const SQL = "text/x-sql";

  function follow(cell, notebook) {
    if (cell.type !== "code") return;
    const update = () => {
      if (/^\s*%%sql\b/.test(cell.sharedModel.getSource())) cell.mimeType = SQL;
      else if (cell.mimeType === SQL) cell.mimeType = notebook.codeMimetype;
    };
    cell.contentChanged.connect(update);
    // The notebook sets every cell to the kernel's language when a kernel starts. This goes after it has finished.
    cell.mimeTypeChanged.connect(() => queueMicrotask(() => cell.isDisposed || update()));
    update();
  }

  function createNew(panel, { model }) {
    const followAll = (cells) => Array.from(cells).forEach((cell) => follow(cell, panel.content));
    followAll(model.cells);
    model.cells.changed.connect((_, change) => followAll(change.newValues), panel);
  }

  const plugin = {
    id: `${NAME}:plugin`,
    autoStart: true,
    activate: (app) => void app.docRegistry.addWidgetExtension("Notebook", { createNew }),
  };
  // The two functions through which JupyterLab loads a prebuilt extension.
  (window._JUPYTERLAB ??= {})[NAME] = { init() {}, get: async () => () => ({ __esModule: true, default: plugin }) };
})();
