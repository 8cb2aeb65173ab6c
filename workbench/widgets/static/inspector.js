// Follows panel.js. Notes and the search are sent while they are typed, and the arrow keys move between examples.

const PAUSE_MS = 400;

// Each inspector loads this module anew, and one set of listeners serves them all.
if (!document.hasInspectorListeners) {
  document.hasInspectorListeners = true;
  document.addEventListener("input", ({ target }) => {
    if (!target.matches?.(".wb-inspector [data-live]")) return;
    clearTimeout(target.pause);
    target.pause = setTimeout(() => target.dispatchEvent(new Event("change", { bubbles: true })), PAUSE_MS);
  });
  // Leaving the field has sent it, and a late second sending would cut into the user's next action.
  document.addEventListener("change", ({ target }) => clearTimeout(target.pause));
  // These buttons go away with the view that they are in, and would take the user's place on the page with them.
  document.addEventListener("click", ({ target }) => {
    const inspector = target.closest?.('[data-action="correct"], [data-action="back"]')?.closest(".wb-inspector");
    inspector?.focus({ preventScroll: true });
    inspector?.scrollIntoView({ block: "start" });
  });
  document.addEventListener("keydown", (event) => {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const inspector = event.target.closest?.(".wb-inspector");
    if (!way || !inspector || event.altKey || event.metaKey || event.target.closest("input, textarea, select, .wb-scroll, .wb-surface")) return;
    const button = inspector.querySelector(`[data-action="step"][data-argument="${way}"]`);
    event.preventDefault();
    button?.focus({ preventScroll: true });
    button?.click();
  }, true);
}
