/**
 * Unpacks and starts the modules of standalone HTML. This is not a module, because the import map must come
 * first.
 */

(async () => {
  const nonce = document.currentScript?.nonce ?? "";
  const boot = Reflect.get(window, "boot");

  /** @param {string} name */
  boot.unpack = (name) => {
    const text = atob(document.getElementById(`chunk-${name}`)?.textContent ?? "");
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
  };

  /** @param {string} type @param {string} textContent */
  const run = (type, textContent) =>
    document.head.append(Object.assign(document.createElement("script"), { type, nonce, textContent }));

  /**
   * Returns a module's URL. A page opened from a file has no origin, so it cannot start a worker from a blob.
   * @param {string} name @param {string} source
   */
  const urlOf = (name, source) =>
    name.endsWith("_worker")
      ? `data:text/javascript,${encodeURIComponent(source)}`
      : URL.createObjectURL(new Blob([source], { type: "text/javascript" }));

  const modules = Object.entries(await boot.unpack("modules").json());
  const imports = Object.fromEntries(
    modules.map(([name, source]) => [`viewer/${name}`, urlOf(name, source)]),
  );
  run("importmap", JSON.stringify({ imports }));
  run("module", 'import "viewer/standalone/main";');
})().catch(() => {
  document.body.dataset.state = "error";
  document
    .getElementById("placeholder")
    ?.replaceChildren("This page could not be unpacked. Open it in a newer browser, or export it again.");
});
