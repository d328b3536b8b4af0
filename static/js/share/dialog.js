/** The dialog that makes a link to the current view. */

import { saveFile } from "viewer/export/save_file";
import { leftOutForSender, shareable } from "viewer/share/left_out";
import { copy, copyButton, linkList, listLinks } from "viewer/share/links";
import { remainingText } from "viewer/share/remaining";
import { h, icon, iconButton } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";
import { toFragment, viewOf } from "viewer/state/view_state";

/** @import { Asked, Link, Listing, Sharing } from "viewer/share/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const DAY = 86_400;
const EXPIRIES = {
  Never: "",
  "In 1 hour": 3600,
  "In 1 day": DAY,
  "In 7 days": 7 * DAY,
  "In 30 days": 30 * DAY,
};
const WITHOUT_WEIGHTS = "Without them, the copy keeps only scalars and small shape operands.";
const WITH_WEIGHTS = "Readers can see and download every tensor.";

/** @param {ModelPage} page @param {Sharing} sharing */
export async function openShareDialog(page, sharing) {
  const listing = await listLinks();
  const note = h("textarea", { rows: 2, maxlength: 2000, placeholder: "What should they look at?" });
  const weights = h("input", { type: "checkbox" });
  const weightsHint = h("small", null, WITHOUT_WEIGHTS);
  weights.onchange = () => weightsHint.replaceChildren(weights.checked ? WITH_WEIGHTS : WITHOUT_WEIGHTS);
  const leftOut = h("div", { class: "share-left-out" });
  function showLeftOut() {
    const how = { weights: weights.checked, showsRun: document.getElementById("run-note") !== null };
    leftOut.replaceChildren(...leftOutForSender(page.store.state, how).map((line) => h("p", null, line)));
  }
  weights.addEventListener("change", showLeftOut);
  const traces = h("input", { type: "checkbox" });
  const tracesHint = h("small", null, "They can show source code and user names. Module names always stay.");
  const remaining = remainingText(sharing);
  const showText = () => remaining.show({ weights: weights.checked, traces: traces.checked });
  for (const choice of [weights, traces]) choice.addEventListener("change", showText);
  const options = Object.entries(EXPIRIES).map(([label, value]) => h("option", { value }, label));
  const expiry = h("select", { "aria-label": "Expires" }, options);
  const result = h("div", { class: "share-result", role: "status" });
  const links = h("div");
  const isComparison = page.isComparison;
  let made = "";

  /** @returns {Asked} */
  const asked = () => ({
    view: toFragment(shareable(page.store.state)).replace(/^#/, ""),
    note: note.value,
    weights: weights.checked,
    traces: traces.checked,
    expires_in: Number(expiry.value) || null,
  });

  /** @param {Link[]} shares */
  function showLinks(shares) {
    listing.shares = shares;
    const list = linkList(shares, ({ secret }) => {
      if (secret === made) result.replaceChildren();
      showLinks(listing.shares.filter((link) => link.secret !== secret));
      note.focus();
    });
    links.replaceChildren(list);
  }

  async function create() {
    const link = await sharing.create(asked());
    made = link.secret;
    const field = h("input", { readonly: true, value: link.url, "aria-label": "Link" });
    result.replaceChildren(field, copyButton(link.url));
    showLinks([link, ...listing.shares]);
    if (await copy(link.url, field)) result.append(h("small", null, "The link is on your clipboard."));
    field.focus();
    field.setSelectionRange(0, link.url.length, "backward");
  }

  async function savePage() {
    const { view: fragment, note, weights, traces } = asked();
    const file = await page.backend.standaloneHtml?.(viewOf(page.store.state), {
      fragment,
      note,
      weights,
      traces,
    });
    if (!file) return;
    const download = `${page.model.name.replace(/\.[^.]*$/, "")}.html`;
    saveFile(file, download);
    result.replaceChildren(h("small", null, `Saved as ${download}. It opens in a browser, with no server.`));
  }

  /** @param {string} label @param {boolean} isPrimary @param {() => Promise<void>} work */
  function action(label, isPrimary, work) {
    /** @param {{currentTarget: HTMLElement}} event */
    async function onclick({ currentTarget }) {
      for (const button of actions) button.disabled = true;
      result.replaceChildren(h("small", null, "Making a copy of the model as it is now…"));
      await work().catch((error) =>
        result.replaceChildren(h("p", { class: "share-error", role: "alert" }, messageOf(error))),
      );
      for (const button of actions) button.disabled = false;
      // A disabled button loses the focus.
      if (!dialog.contains(document.activeElement)) currentTarget.focus();
    }
    return h("button", { class: isPrimary ? "button primary" : "button", type: "button", onclick }, label);
  }

  /** @type {HTMLButtonElement[]} */
  const actions = [
    ...(isComparison ? [] : [action("Save standalone HTML", !listing.is_team, savePage)]),
    action("Create link", listing.is_team || isComparison, create),
  ];
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { id: "share-dialog", "aria-label": "Share this view", onclose: () => dialog.remove() },
    h(
      "header",
      null,
      h("h1", null, "Share this view"),
      iconButton("close", "Close", () => dialog.close()),
    ),
    h("p", { class: "share-reach" }, icon("info"), reach(listing, isComparison)),
    leftOut,
    h("label", { class: "share-field" }, "Note (optional)", note),
    h("label", { class: "share-choice" }, weights, "Include weights", weightsHint),
    h("label", { class: "share-choice" }, traces, "Include stack traces and local paths", tracesHint),
    remaining.element,
    h("footer", null, h("label", null, "Link expires", expiry), actions),
    result,
    links,
  );
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  showLinks(listing.shares);
  showText();
  showLeftOut();
  document.body.append(dialog);
  dialog.showModal();
  note.focus();
}

/** @param {Listing} listing @param {boolean} isComparison */
function reach({ is_team, address }, isComparison) {
  const seen = isComparison ? "both models as they are" : "this model as it is";
  const instead = isComparison ? "make it on a team server" : "save standalone HTML and send that";
  const [who, more] = is_team
    ? [
        `Anyone who has the link and can reach ${new URL(address).host}`,
        ` can open it, with no sign-in. They see ${seen} now, and nothing else on the server.`,
      ]
    : ["A link opens only on this computer,", ` while viewer runs. To show someone else, ${instead}.`];
  return h("span", null, h("strong", null, who), more);
}
