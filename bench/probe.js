/** Runs in every page before its own scripts. Each measurement is reported as a line on the console. */

(() => {
  const log = console.debug.bind(console);
  const report = (value) => log(`bench:${JSON.stringify(value)}`);
  const frame = () => new Promise(requestAnimationFrame);
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));
  /** Awaited within a frame's callbacks, it ends once that frame has been painted. */
  const painted = () => scheduler.postTask(() => {}, { priority: "user-blocking" });

  const FRAMES = 12;
  const FEWEST_FRAMES = 2;
  const PATIENCE_MS = 600;
  const QUIET_MS = 300;

  function wheel(surface, deltaY) {
    const at = { clientX: innerWidth * 0.4, clientY: innerHeight / 2 };
    const how = { bubbles: true, cancelable: true, ctrlKey: true, view: window };
    return !document.querySelector(surface).dispatchEvent(new WheelEvent("wheel", { deltaY, ...at, ...how }));
  }

  window.bench = {
    /** Reports the time of day at which the graph was painted, or null if the page gave up. */
    async firstPicture(drawn, failed) {
      if (window !== top) return;
      do await frame();
      while (!drawn() && !failed());
      await painted();
      report(failed() ? null : Date.now() / 1000);
    },

    /** Reports the time of day at which something has become true. */
    async until(condition) {
      while (!condition()) await pause(10);
      report(Date.now() / 1000);
    },

    /** Reports the seconds until an edit has been painted, or null if it was refused. */
    async edit(edit) {
      const start = performance.now();
      try {
        await (await import("viewer/edit/list")).add(edit);
      } catch {
        return report(null);
      }
      await frame();
      await painted();
      report((performance.now() - start) / 1000);
    },

    /** Asks for what an edit form shows. */
    async openForm() {
      await Reflect.get(window, "viewer").backend.query("editable", { key: "" });
      report(0);
    },

    /** Turns the wheel out by `notches`, then in and out once a frame. Reports the mean frame time. */
    async zoom(surface, notches) {
      for (let notch = 0; notch < notches; notch++) wheel(surface, 20);
      await frame();
      await frame();
      const start = performance.now();
      let count = 0;
      while (count < FEWEST_FRAMES || (count < FRAMES && performance.now() - start < PATIENCE_MS)) {
        if (!wheel(surface, count++ % 2 ? 4 : -4)) return report(null);
        await frame();
      }
      report((performance.now() - start) / count);
    },

    /** Reports the time from the next input to the paint after the last change that follows from it. */
    async response() {
      const plainFetch = window.fetch;
      let [underWay, start, end, lastSign] = [0, 0, 0, 0];
      window.fetch = async (...request) => {
        underWay++;
        try {
          return await plainFetch(...request);
        } finally {
          underWay--;
          lastSign = performance.now();
        }
      };
      const begin = (event) => {
        start ||= event.timeStamp;
      };
      for (const type of ["pointerup", "keydown", "beforeinput"]) addEventListener(type, begin, true);
      const changes = new MutationObserver(async () => {
        lastSign = performance.now();
        await frame();
        await painted();
        end = performance.now();
      });
      changes.observe(document.body, {
        subtree: true,
        childList: true,
        attributes: true,
        characterData: true,
      });
      const busy = () => underWay || document.body.dataset.state === "loading";
      while (!start || busy() || performance.now() - Math.max(start, end, lastSign) < QUIET_MS)
        await pause(50);
      changes.disconnect();
      window.fetch = plainFetch;
      report(end > start ? end - start : null);
    },
  };
})();
