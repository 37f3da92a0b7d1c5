// The camera, and recording it for exactly as long as a clip plays.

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
 * Play `address` in `video` and resolve to the camera's recording of that time. `onStart` is called
 * when both have begun. Anything short of one unbroken viewing rejects, as does aborting `signal`.
 */
export async function recordDuring(video, address, camera, signal, onStart) {
  const recorder = new MediaRecorder(camera, {
    mimeType: format(),
    videoBitsPerSecond: BITS_PER_SECOND,
  });
  const listening = new AbortController();
  const on = (target, type, act) =>
    target.addEventListener(type, act, { signal: listening.signal });
  const parts = [];
  try {
    await new Promise((resolve, reject) => {
      const fail = (kind) => reject(new MediaProblem(kind));
      on(signal, "abort", () => reject(signal.reason));
      on(document, "visibilitychange", () => {
        if (document.hidden && !video.ended) fail("interrupted");
      });
      on(video, "pause", () => video.ended || fail(video.error ? "unplayable" : "interrupted"));
      on(video, "error", () => fail("unplayable"));
      // A browser that knows only the sound's codec would play the clip with no picture.
      on(video, "loadedmetadata", () => video.videoWidth || fail("unplayable"));
      on(video, "playing", () => {
        if (recorder.state !== "inactive") return;
        if (!camera.active) return fail("lost");
        recorder.start(1000);
        onStart();
      });
      on(video, "ended", () => recorder.stop());
      on(recorder, "dataavailable", ({ data }) => parts.push(data));
      on(recorder, "error", () => fail("lost"));
      on(recorder, "stop", () => (video.ended ? resolve() : fail("lost")));
      video.src = address;
      video.play().catch(({ name }) => {
        fail(name === "NotSupportedError" ? "unplayable" : "interrupted");
      });
    });
  } finally {
    listening.abort();
    if (recorder.state !== "inactive") recorder.stop();
    video.removeAttribute("src");
    video.load();
  }
  const recording = new Blob(parts, { type: format() });
  if (!recording.size) throw new MediaProblem("lost");
  return recording;
}
