// The steps of a sitting. The server knows which clip is next, so a reload needs nothing from here.
// Text from the server is only ever set as text.

import { MediaProblem, openCamera, recordDuring } from "./media.js";

const PROBLEMS = {
  denied: [
    "The camera is blocked",
    "Allow this page to use the camera, with the icon beside the address bar, and try again.",
  ],
  missing: ["No camera was found", "Connect a camera and try again."],
  busy: [
    "The camera could not be started",
    "Another program may be using it. Close that program and try again.",
  ],
  unsupported: [
    "This browser cannot record video",
    "Please open this address in a recent Chrome, Edge or Firefox.",
  ],
  lost: [
    "The camera stopped",
    "Nothing of this clip was saved. Check that the camera is connected, and try again.",
  ],
  interrupted: [
    "The clip was interrupted",
    "Nothing of it was saved. Please keep this page in view, and let the clip play to its end.",
  ],
  unplayable: [
    "This clip cannot be played",
    "The browser does not know its format, or the file is damaged. You did nothing wrong. " +
      "Please tell the researcher.",
  ],
};
const UNREACHABLE = "The recording program is not answering.";

const $ = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const clips = (count) => `${count} ${count === 1 ? "clip" : "clips"}`;

let state; // as the server last gave it
let camera = null;
let viewing = null; // aborts the clip that is playing
let recording = null; // of the clip just seen, until it is saved

function show(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  $(id).querySelector("h1")?.focus();
}

/** `actions` has a function for each button's label. The first is the usual way on. */
function notice(title, text, actions = {}) {
  $("notice-title").textContent = title;
  $("notice-text").textContent = text;
  const buttons = Object.entries(actions).map(([textContent, onclick], n) =>
    element("button", { textContent, onclick, className: n ? "" : "primary" }),
  );
  $("notice-actions").replaceChildren(...buttons);
  show("notice");
}

/** `step`, with whatever stops it shown as a notice that offers to go on from `retry`. */
function guarded(step, retry) {
  return async () => {
    try {
      await step();
    } catch (error) {
      const actions = { "Try again": retry ?? guarded(step) };
      if (error.kind === "unplayable") actions["Skip this clip"] = skip;
      if (camera) actions.Stop = stop;
      const general = ["Something went wrong", `${error.message} Please ask the researcher.`];
      notice(...(PROBLEMS[error.kind] ?? general), actions);
    }
  };
}

/** Ask the server, whose every reply is the new state. */
async function ask(address, options) {
  const reply = await fetch(address, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!reply.ok) throw new Error(await reply.text());
  const next = await reply.json();
  if (state && next.sitting !== state.sitting) {
    location.reload(); // the server is now another person's, who has not agreed
    await new Promise(() => {});
  }
  state = next;
  $("subject").textContent = state.subject;
  const done = state.total - state.left;
  $("count").textContent = state.left ? `Clip ${done + 1} of ${state.total}` : "";
  Object.assign($("progress"), { max: state.total, value: done });
  document.querySelector("header").hidden = false;
}

function closeCamera() {
  camera?.getTracks().forEach((track) => track.stop());
  camera = $("preview").srcObject = null;
}

function finish() {
  closeCamera();
  const saved = state.answered ? "Your answers are saved, and the" : "The";
  notice("Thank you", `That was the last clip. ${saved} camera is off. You can close this page.`);
}

const welcome = guarded(async () => {
  await ask("state");
  if (!state.clip) return finish();
  const plan = state.answered
    ? `Welcome back. Your answers are saved, and you have ${clips(state.left)} left to watch.`
    : `You will watch ${clips(state.left)}.`;
  $("plan").textContent = `${plan} After each clip, you will be asked how it made you feel.`;
  const paragraphs = state.consent.map((textContent) => element("p", { textContent }));
  $("consent").replaceChildren(...paragraphs);
  show("welcome");
});

async function preview() {
  if (!state.clip) return finish();
  if (!camera?.active) {
    notice("Turning on the camera", "If the browser asks, please allow this page to use it.");
    const opened = await openCamera();
    closeCamera(); // a double click opens two, and the first would never be turned off
    camera = $("preview").srcObject = opened;
  }
  show("ready");
}

const resume = guarded(async () => {
  await ask("state");
  await preview();
});

const skip = guarded(async () => {
  await ask(`clips/${state.clip}/skip`, { method: "POST" });
  await preview();
}, resume);

function indicate(on) {
  $("recording").textContent = on ? "Recording" : "Loading…";
  $("recording").classList.toggle("on", on);
}

const watch = guarded(async () => {
  const { clip } = state;
  const { signal } = (viewing = new AbortController());
  indicate(false);
  show("watch");
  try {
    const started = () => indicate(true);
    recording = await recordDuring($("clip"), `clips/${clip}`, camera, signal, started);
  } catch (error) {
    if (signal.aborted) return;
    await ask("state"); // a server that is gone, or has moved on, is not the clip's fault
    if (state.clip !== clip) return preview();
    throw error instanceof MediaProblem ? error : new MediaProblem("lost");
  }
  question();
}, resume);

function question() {
  const options = state.choices.map((value) => {
    const label = element("label");
    const input = element("input", { type: "radio", name: "choice", value });
    label.append(input, element("span", { textContent: value }));
    return label;
  });
  $("choices").replaceChildren(...options);
  $("save").disabled = true;
  show("question");
}

async function save() {
  const query = new URLSearchParams(new FormData($("answer")));
  notice("Saving…", "This takes a moment.");
  try {
    await ask(`clips/${state.clip}/answer?${query}`, { method: "POST", body: recording });
  } catch ({ message }) {
    // The recording is kept, so a server that is mended or restarted can still have it.
    const text = `${message} Please keep this page open, and ask the researcher.`;
    const actions = { "Try again": save, "Watch the clip again": discard, Stop: stop };
    return notice("Your answer is not saved yet", text, actions);
  }
  recording = null;
  await guarded(preview, resume)();
}

function discard() {
  recording = null;
  resume();
}

function stop() {
  viewing?.abort();
  recording = null;
  closeCamera();
  const kept = state.answered ? "Only the clips that you answered were saved" : "Nothing was saved";
  notice("You have stopped", `The camera is off. ${kept}. Please tell the researcher.`, {
    "Go back": welcome,
  });
}

$("agree").onclick = resume;
$("play").onclick = watch;
for (const button of [$("decline"), ...document.querySelectorAll(".stop")]) button.onclick = stop;
$("answer").onchange = () => ($("save").disabled = false);
$("answer").onsubmit = (event) => {
  event.preventDefault();
  save();
};
addEventListener("beforeunload", (event) => recording && event.preventDefault());
welcome();
