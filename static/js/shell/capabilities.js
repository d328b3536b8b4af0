/** Decides which features the page offers. This only hides controls: the server checks each request itself. */

/** @import { Backend } from "viewer/backend/interface" */
/** @typedef {ReturnType<typeof capabilitiesOf>} Capabilities */

const boot = Reflect.get(globalThis, "boot");

/** The visitor's permissions. @type {{manage: boolean, weights: boolean}} */
export const may = { manage: true, weights: true, ...boot?.may };

/**
 * Combines what the back end offers, what the visitor may do, and whether one model or a comparison is open.
 * @param {Backend} backend @param {boolean} isComparison
 * @param {{is_onnx?: boolean, takes_sizes?: boolean}} [scene] It tells what the model's format allows.
 */
export function capabilitiesOf(backend, isComparison, { is_onnx: isOnnx = true, takes_sizes = true } = {}) {
  const isOneModel = !isComparison;
  const isLive = !backend.isPrecomputed;
  const managesModel = may.manage && isOneModel && !boot?.share;
  return {
    /** Lay out any view, and not only the views that were stored in advance. */
    layOut: isLive,
    listChanges: isComparison,
    listFindings: isOneModel && isOnnx && (isLive || backend.hasQuery("findings")),
    trySizes: takes_sizes,
    searchWeights: isLive && may.weights,
    checkTarget: Boolean(backend.decodeText) && isOneModel && isOnnx,
    run: Boolean(backend.runTask) && may.manage && (isOnnx || isComparison),
    profile: Boolean(backend.runTask) && may.manage && isOneModel && isOnnx,
    edit: Boolean(backend.drafts) && managesModel && isOnnx,
    compare: Boolean(backend.compare) && managesModel,
    showEditReport: Boolean(backend.modelFile) && may.manage,
    openOthers: isLive && may.manage,
    addDataFiles: isLive && may.manage,
    downloadModel: Boolean(backend.modelFile && boot?.is_upload),
    exportImage: Boolean(backend.image),
    exportDot: Boolean(backend.image) && isOneModel,
    exportScript: Boolean(backend.script) && isOneModel && isOnnx,
    exportStandalone: Boolean(backend.standaloneHtml) && isOneModel,
  };
}
