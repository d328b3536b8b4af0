/**
 * Stores the user's preferences. Each is a cookie, because a restarted server may have another port, and
 * localStorage belongs to one port. localStorage has a copy for pages without cookies, such as a local file.
 */

const KEPT_SECONDS = 400 * 24 * 3600;

/** The template reads the theme and the options too, before the first paint. */
const DEFAULTS = {
  theme: "",
  wheelZooms: false,
  inspectorWidth: 380,
  inspectorHidden: false,
  answersHeight: Math.round(innerHeight * 0.44),
  /** The View's options, separated by commas, for an address that records no view. */
  options: "",
  minimap: true,
};

/** @type {Readonly<typeof DEFAULTS>} */
export const preferences = { ...DEFAULTS };

for (const [name, fallback] of Object.entries(DEFAULTS)) {
  const value = stored(name);
  if (typeof value === typeof fallback) Reflect.set(preferences, name, value);
}

/** @param {string} name @returns {unknown} Null if there is none, or if it cannot be read. */
function stored(name) {
  try {
    const cookie = document.cookie.match(`(?:^|; )viewer\\.${name}=([^;]*)`);
    const text = cookie ? decodeURIComponent(cookie[1]) : localStorage.getItem(`viewer.${name}`);
    return JSON.parse(text ?? "null");
  } catch {
    return null;
  }
}

/** @param {Partial<typeof DEFAULTS>} change */
export function remember(change) {
  Object.assign(preferences, change);
  try {
    for (const [name, value] of Object.entries(change)) {
      const text = JSON.stringify(value);
      // biome-ignore lint/suspicious/noDocumentCookie: The Cookie Store API needs HTTPS.
      document.cookie = `viewer.${name}=${encodeURIComponent(text)}; Path=/; Max-Age=${KEPT_SECONDS}; SameSite=Lax`;
      localStorage.setItem(`viewer.${name}`, text);
    }
  } catch {
    // Storage is denied or full.
  }
}

/** Returns the fields of the view state that are remembered. @returns {{options: string[], minimap: "" | "off"}} */
export const rememberedView = () => ({
  options: preferences.options.split(",").filter(Boolean),
  minimap: preferences.minimap ? "" : "off",
});

/** Remembers one option, and not the others that a link may have set. @param {string} option @param {boolean} isOn */
export function rememberOption(option, isOn) {
  // Another tab may have changed the options since this one opened.
  const others = `${stored("options") ?? preferences.options}`
    .split(",")
    .filter((each) => each && each !== option);
  remember({ options: [...others, ...(isOn ? [option] : [])].join(",") });
}
