/**
 * Stores the user's preferences, which links do not include. Without localStorage, they last until the page
 * closes.
 */

/** The template reads the theme too, before the first paint. */
const DEFAULTS = {
  theme: "",
  wheelZooms: false,
  inspectorWidth: 380,
  inspectorHidden: false,
  answersHeight: Math.round(innerHeight * 0.44),
};

/** @type {Readonly<typeof DEFAULTS>} */
export const preferences = { ...DEFAULTS };

for (const [name, fallback] of Object.entries(DEFAULTS)) {
  try {
    const stored = JSON.parse(localStorage.getItem(`viewer.${name}`) ?? "null");
    if (typeof stored === typeof fallback) Reflect.set(preferences, name, stored);
  } catch {
    // The default value is kept.
  }
}

/** @param {Partial<typeof DEFAULTS>} change */
export function remember(change) {
  Object.assign(preferences, change);
  try {
    for (const [name, value] of Object.entries(change))
      localStorage.setItem(`viewer.${name}`, JSON.stringify(value));
  } catch {
    // Storage is denied or full.
  }
}
