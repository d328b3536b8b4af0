/** The breadcrumb and the buttons around the picture. */

import { mountBreadcrumb } from "viewer/shell/breadcrumb";
import { may } from "viewer/shell/capabilities";
import { byId, h, icon, iconButton } from "viewer/shell/dom";
import { moreButton } from "viewer/shell/more_menu";
import { showError, showHint } from "viewer/shell/notices";
import { preferences, remember } from "viewer/state/preferences";

/** @import { ModelPage } from "viewer/shell/model_page" */

export const ZOOM_STEP = 1.4;

export function pickModel() {
  if (may.manage) import("viewer/upload/upload").then((upload) => upload.pickModel());
}

/** Returns the function that brings the controls up to date. @param {ModelPage} page */
export function mountControls(page) {
  const { stage, store } = page;
  const selectedRoot = () => stage.picture?.boxOf(store.state.selection)?.enter;
  const showAlone = h(
    "button",
    {
      id: "show-alone",
      class: "button",
      hidden: true,
      title: "Show alone (Shift+Enter)",
      "aria-label": "Show alone",
      onclick: () => page.enter(selectedRoot() ?? ""),
    },
    icon("enter"),
    h("span", null, "Show alone"),
  );
  byId("actions").before(showAlone, moreButton());
  byId("actions").after(iconButton("panel", "Show or hide the inspector (I)", () => page.side.toggle()));
  byId("actions").append(
    ...(may.manage ? [iconButton("folder", "Open another model (O)", pickModel)] : []),
    ...(location.protocol === "about:"
      ? []
      : [iconButton("link", "Copy a link to this view", () => copyLink(page))]),
  );

  const zoomLevel = h("button", {
    class: "zoom-level",
    title: "Actual size (0)",
    onclick: () => stage.zoomBy(1 / stage.camera.zoom),
  });
  byId("zoom-controls").append(
    iconButton("minus", "Zoom out (-)", () => stage.zoomBy(1 / ZOOM_STEP)),
    zoomLevel,
    iconButton("plus", "Zoom in (+)", () => stage.zoomBy(ZOOM_STEP)),
    iconButton("fit", "Fit the whole graph (F)", () => stage.fit()),
    wheelSwitch(),
  );

  const showCrumbs = mountBreadcrumb(page);
  let crumbsOf = stage.picture;
  return () => {
    const percent = stage.camera.zoom * 100;
    const level = `${percent < 1 ? percent.toPrecision(1) : Math.round(percent)}%`;
    if (zoomLevel.textContent !== level) zoomLevel.textContent = level;
    showAlone.hidden = !selectedRoot();
    if (crumbsOf !== stage.picture) showCrumbs();
    crumbsOf = stage.picture;
  };
}

function wheelSwitch() {
  const button = iconButton("mouse", "Zoom with the wheel", () => {
    remember({ wheelZooms: !preferences.wheelZooms });
    button.ariaPressed = String(preferences.wheelZooms);
    showHint(
      preferences.wheelZooms ? "The wheel zooms. Drag to pan." : "The wheel scrolls. Ctrl+wheel zooms.",
    );
  });
  button.ariaPressed = String(preferences.wheelZooms);
  return button;
}

/** @param {ModelPage} page */
async function copyLink({ store }) {
  store.flush();
  try {
    await navigator.clipboard.writeText(location.href);
    showHint("Link copied");
  } catch {
    showError("The browser would not copy the link", "Copy it from the address bar: it holds this view.");
  }
}
