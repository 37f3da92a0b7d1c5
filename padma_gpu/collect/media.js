// The camera, and recording it for exactly as long as a clip plays, or the person rests.

// VP8 comes first because a laptop can encode it in real time beside a playing clip.
const FORMATS = ["video/webm;codecs=vp8", "video/webm", "video/mp4"];
const BITS_PER_SECOND = 4_000_000;
const PICTURE = { width: { ideal: 1280 }, height: { ideal: 720 }, frameRate: { ideal: 30 } };

/** Its `kind` says what went wrong; the page has the words for each. */
export class MediaProblem extends Error {
  constructor(kind) {
    super(kind);
    this.kind = kind;
  }
}

const format = () => FORMATS.find((type) => window.MediaRecorder?.isTypeSupported(type));

export async function openCamera() {
  if (!navigator.mediaDevices || !format()) throw new MediaProblem("unsupported");
  try {
    return await navigator.mediaDevices.getUserMedia({
      audio: false,
      video: { ...PICTURE, facingMode: "user" },
    });
  } catch ({ name }) {
    const kinds = { NotAllowedError: "denied", SecurityError: "denied", NotFoundError: "missing" };
    throw new MediaProblem(kinds[name] ?? "busy");
  }
}

/**
 * Resolve to `{video, seconds}`, the camera's recording of the time from `start` to `stop`, which
 * `direct` is given along with `on`, to listen for events, and `fail`. `onStart` is called when it
 * has begun. Anything short of one unbroken recording rejects, as does aborting `signal`.
 */
async function record(camera, signal, onStart, direct) {
  const recorder = new MediaRecorder(camera, {
    mimeType: format(),
    videoBitsPerSecond: BITS_PER_SECOND,
  });
  const listening = new AbortController();
  const on = (target, type, act) =>
    target.addEventListener(type, act, { signal: listening.signal });
  const parts = [];
  let began = null;
  let seconds = null;
  try {
    await new Promise((resolve, reject) => {
      const fail = (kind) => reject(new MediaProblem(kind));
      const start = () => {
        if (began !== null) return;
        if (!camera.active) return fail("lost");
        recorder.start(1000);
        began = performance.now();
        onStart();
      };
      const stop = () => {
        seconds = (performance.now() - began) / 1000;
        if (recorder.state !== "inactive") recorder.stop();
      };
      on(signal, "abort", () => reject(signal.reason));
      on(document, "visibilitychange", () => {
        if (document.hidden && seconds === null) fail("interrupted");
      });
      on(recorder, "dataavailable", ({ data }) => parts.push(data));
      on(recorder, "error", () => fail("lost"));
      on(recorder, "stop", () => (seconds === null ? fail("lost") : resolve()));
      direct({ on, fail, start, stop });
    });
  } finally {
    listening.abort();
    if (recorder.state !== "inactive") recorder.stop();
  }
  const video = new Blob(parts); // with no type, so that it can be sent to another port as it is
  if (!video.size) throw new MediaProblem("lost");
  return { video, seconds };
}

/** Play `address` in `video`, and `record` for as long as that takes. */
export function recordDuring(video, address, camera, signal, onStart) {
  const viewing = record(camera, signal, onStart, ({ on, fail, start, stop }) => {
    on(video, "pause", () => video.ended || fail(video.error ? "unplayable" : "interrupted"));
    on(video, "error", () => fail("unplayable"));
    // A browser that knows only the sound's codec would play the clip with no picture.
    on(video, "loadedmetadata", () => video.videoWidth || fail("unplayable"));
    on(video, "playing", start);
    on(video, "ended", stop);
    video.src = address;
    video.play().catch(({ name }) => {
      fail(name === "NotSupportedError" ? "unplayable" : "interrupted");
    });
  });
  return viewing.finally(() => {
    video.removeAttribute("src");
    video.load();
  });
}

export function recordFor(seconds, camera, signal, onStart) {
  return record(camera, signal, onStart, ({ start, stop }) => {
    start();
    setTimeout(stop, 1000 * seconds);
  });
}
