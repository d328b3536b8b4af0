/** The button that ends this browser's session. */

import { request } from "viewer/backend/request";
import { h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";

export function signOutButton() {
  return h("button", { id: "sign-out", class: "button", onclick: signOut }, "Sign out");
}

async function signOut() {
  try {
    await request("api/session", { method: "DELETE" });
    location.reload();
  } catch (error) {
    showError("You are still signed in", error);
  }
}
