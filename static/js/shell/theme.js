/** Switches between the light and dark themes. The page follows the system until the user chooses. */

import { icon, iconButton } from "viewer/shell/dom";
import { preferences, remember } from "viewer/state/preferences";

export function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (preferences.theme ? preferences.theme === "dark" : system.matches);
  const button = iconButton("moon", "Switch between light and dark", () => {
    const dark = !isDark();
    // If the user chooses the system's theme, the page follows the system again.
    remember({ theme: dark === system.matches ? "" : dark ? "dark" : "light" });
    apply();
  });
  function apply() {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    button.replaceChildren(icon(isDark() ? "sun" : "moon"));
  }
  system.addEventListener("change", apply);
  apply();
  return button;
}
