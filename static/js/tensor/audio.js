/** Draws a waveform and plays it. Web Audio loads no URL, so the page's policy need not admit media. */

import { h } from "viewer/shell/dom";
import { bytesOf } from "viewer/tensor/bitmaps";

/** @import { Offered, Sound } from "viewer/tensor/types" */

const DEFAULT_RATE = 16000;
const [WIDTH, HEIGHT] = [1600, 400];

/** @param {Sound} sound @param {Offered} offered It keeps the rate that the user types. */
export function player(sound, offered) {
  const samples = new Float32Array(bytesOf(sound.bytes).buffer);
  const length = samples.length / sound.channels;
  const canvas = h("canvas", { width: WIDTH, height: HEIGHT, role: "img", "aria-label": "Waveform" });
  const cursor = h("i", { hidden: true });
  const button = h("button", { class: "button", type: "button" }, "Play");
  const rate = h("input", { type: "number", min: 8000, max: 96000, required: true });
  const about = h("span");
  const remarks = [
    sound.peak > 1 && `Divided by its peak, ${sound.peak.toPrecision(3)}.`,
    sound.broken && `${sound.broken} NaN or infinite samples are silent.`,
    length < sound.length && `Only the first ${length} samples are played.`,
  ];
  /** @type {AudioContext | undefined} */
  let playing;

  function stop() {
    void playing?.close();
    playing = undefined;
    cursor.hidden = true;
    button.textContent = "Play";
  }
  function play() {
    const context = new AudioContext();
    const buffer = context.createBuffer(sound.channels, length, rate.valueAsNumber);
    for (let at = 0; at < sound.channels; at++)
      buffer.copyToChannel(samples.subarray(at * length, (at + 1) * length), at);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.onended = () => playing === context && stop();
    source.start();
    playing = context;
    cursor.hidden = false;
    button.textContent = "Stop";
    const timer = setInterval(() => {
      if (playing === context && !canvas.checkVisibility()) stop();
      if (playing !== context) return clearInterval(timer);
      cursor.style.left = `${Math.min(100, (100 * context.currentTime) / buffer.duration)}%`;
    }, 30);
  }
  function describe() {
    const source = offered.rate ? offered.rate_source : "by default, since the model states no rate";
    about.textContent = `${source} · ${(length / rate.valueAsNumber).toFixed(2)} s`;
  }
  button.onclick = () => (playing ? stop() : rate.reportValidity() && play());
  rate.value = String(offered.rate || DEFAULT_RATE);
  rate.oninput = () => {
    if (!rate.checkValidity()) return;
    Object.assign(offered, { rate: rate.valueAsNumber, rate_source: "as set" });
    describe();
  };
  describe();
  paint(canvas, samples.subarray(0, length));
  const legend = h("span", { class: "tensor-legend" }, remarks.filter(Boolean).join(" "));
  return [
    h("div", { class: "tensor-wave" }, canvas, cursor),
    h("footer", null, button, h("label", null, "Rate", rate, "Hz"), about, legend),
  ];
}

/** Draws the range of the samples under each column. @param {HTMLCanvasElement} canvas @param {Float32Array} samples */
function paint(canvas, samples) {
  const context = canvas.getContext("2d");
  if (!context) return;
  const reach = HEIGHT / 2 / (samples.reduce((peak, each) => Math.max(peak, Math.abs(each)), 0) || 1);
  context.fillStyle = getComputedStyle(document.body).getPropertyValue("--accent");
  for (let x = 0; x < WIDTH; x++) {
    const part = samples.subarray((x * samples.length) / WIDTH, ((x + 1) * samples.length) / WIDTH + 1);
    const [low, high] = [Math.min(...part), Math.max(...part)];
    context.fillRect(x, HEIGHT / 2 - high * reach, 1, Math.max(1, (high - low) * reach));
  }
}
