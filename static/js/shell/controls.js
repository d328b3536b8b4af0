/** The breadcrumb and the buttons around the picture. */

import { may } from "viewer/shell/capabilities";
import { byId, h, icon, iconButton } from "viewer/shell/dom";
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
      title: "Shift+Enter",
      onclick: () => page.enter(selectedRoot() ?? ""),
    },
    icon("enter"),
    "Show alone",
  );
  byId("actions").append(
    showAlone,
    ...(may.manage ? [iconButton("folder", "Open another model (O)", pickModel)] : []),
    ...(location.protocol === "about:"
      ? []
      : [iconButton("link", "Copy a link to this view", () => copyLink(page))]),
    iconButton("panel", "Show or hide the inspector (I)", () => page.side.toggle()),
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

  let crumbsOf = stage.picture;
  return () => {
    const percent = stage.camera.zoom * 100;
    const level = `${percent < 1 ? percent.toPrecision(1) : Math.round(percent)}%`;
    if (zoomLevel.textContent !== level) zoomLevel.textContent = level;
    showAlone.hidden = !selectedRoot();
    if (crumbsOf !== stage.picture) showCrumbs(page);
    crumbsOf = stage.picture;
  };
}

/** @param {ModelPage} page */
function showCrumbs(page) {
  const { crumbs: path = [], branches = [] } = page.stage.picture?.scene ?? {};
  // The branch switch names such a body, so the model's name keeps the room.
  const crumbs = path.length === 2 && branches.some(({ root }) => root === path[1].root) ? [path[0]] : path;
  const items = crumbs.map(({ root, title }, depth) => {
    const text = depth ? title : page.model.name;
    return depth === crumbs.length - 1
      ? [h("span", { class: "crumb", title: text, "aria-current": "page" }, text)]
      : [
          h("button", { class: "crumb", title: text, onclick: () => page.enter(root) }, text),
          icon("chevron-right"),
        ];
  });
  byId("breadcrumb").replaceChildren(...items.flat());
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
