// Checking the preview for the face and the light. Its pictures are looked at, and never saved.

import { request } from "./server.js";

const WIDEST = 640;
const EVERY = 300; // milliseconds between looks
const FROZEN = 1500; // and of one picture, which no working camera gives

const pause = () => new Promise((resolve) => setTimeout(resolve, EVERY));

/**
 * Until `signal` aborts, call `onLook` with `{problem, faces}` for what `video` shows. A picture is
 * not called good before it has been seen to move.
 */
export async function watchFraming(video, signal, onLook) {
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d", { willReadFrequently: true });
  let last = null;
  let moved = performance.now();
  for (; !signal.aborted; await pause()) {
    const pixels = video.videoWidth ? draw(video, canvas, context) : null;
    const isNew = Boolean(last && pixels?.some((value, n) => value !== last[n]));
    if (isNew) moved = performance.now();
    last = pixels;
    const look = pixels ? await lookAt(canvas) : { problem: "" };
    if (signal.aborted) return;
    const isFrozen = !isNew && performance.now() - moved > FROZEN;
    if (isFrozen && look.problem !== "dark") onLook({ problem: "stalled" });
    else if (look.problem || isNew) onLook(look);
  }
}

function draw(video, canvas, context) {
  canvas.width = Math.min(video.videoWidth, WIDEST);
  canvas.height = Math.round((video.videoHeight * canvas.width) / video.videoWidth);
  context.drawImage(video, 0, 0, canvas.width, canvas.height);
  return new Uint32Array(context.getImageData(0, 0, canvas.width, canvas.height).data.buffer);
}

async function lookAt(canvas) {
  try {
    await request("state"); // no picture goes to another program that has taken the port
    const body = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.9));
    return await request("look", { method: "POST", body });
  } catch {
    return { problem: "unchecked" };
  }
}
