// The steps of a sitting. The server knows which clip is next, so a reload needs nothing from here.
// Text from the server is only ever set as text.

import { watchFraming } from "./framing.js";
import { MediaProblem, openCamera, recordDuring, recordFor } from "./media.js";
import { answerIn, element, inWords, pose } from "./question.js";
import { Unreachable, moveTo, newAddress, request } from "./server.js";
import { ADVICE, FAULTS, PROBLEMS, counted } from "./words.js";

const TRY_FIRST = 3000; // milliseconds before a person may go on with a poor picture
const HEARTBEAT = 2000; // after the last answer, the server ends if it hears nothing

const $ = (id) => document.getElementById(id);

let state; // as the server last gave it
let camera = null;
let turn = null; // the clip in hand, and which viewing of it this is
let recording = null; // of the clip just seen, until it is saved
let section = new AbortController(); // stops what the section on show is doing
let framed = false; // whether the picture has been found good
let waived = false; // whether the person has chosen to go on without that
let agreed = false;
let over = false;

function show(id) {
  if (over) return;
  section.abort();
  section = new AbortController();
  for (const each of document.querySelectorAll("section")) each.hidden = each.id !== id;
  $(id).querySelector("h1")?.focus();
}

/** `actions` has a function for each button's label. The first is the usual way on. */
function notice(title, text, actions = {}) {
  if (over) return;
  $("notice-title").textContent = title;
  $("notice-text").textContent = text;
  const buttons = Object.entries(actions).map(([textContent, onclick], n) =>
    element("button", { textContent, onclick, className: n ? "" : "primary" }),
  );
  $("notice-actions").replaceChildren(...buttons);
  $("moved").hidden = true;
  show("notice");
}

/** Below a notice, ask for the address of a program that was restarted on another port. */
function offerMove(retry) {
  $("moved").hidden = false;
  $("moved").onsubmit = (event) => {
    event.preventDefault();
    if (moveTo($("address").value)) return retry();
    $("address").setCustomValidity("That is not the address for this participant.");
    $("address").reportValidity();
  };
}

/** `step`, with whatever stops it shown as a notice that offers to go on from `retry`. */
function guarded(step, retry) {
  return async () => {
    try {
      await step();
    } catch (error) {
      const again = retry ?? guarded(step);
      const actions = { "Try again": again };
      if (error.kind === "unplayable") actions["Skip this clip"] = skip;
      if (camera) actions.Stop = stop;
      const general = ["Something went wrong", `${error.message} Please ask the researcher.`];
      notice(...(PROBLEMS[error.kind] ?? general), actions);
      if (error instanceof Unreachable) offerMove(again);
    }
  };
}

/** Ask the server for something to which it replies with the new state. */
async function ask(path, options) {
  state = await request(path, options);
  if (over) return;
  $("subject").textContent = state.subject;
  const done = state.total - state.left;
  $("count").textContent = state.left ? `Clip ${done + 1} of ${state.total}` : "";
  Object.assign($("progress"), { max: state.total, value: done });
  $("withdraw").hidden = !(agreed || state.saved);
  document.querySelector("header").hidden = false;
}

const tell = (path, query = {}, body = null) =>
  ask(`${path}?${new URLSearchParams(query)}`, { method: "POST", body });

const isRest = ({ clip }) => clip === state.rest.clip;

function closeCamera() {
  camera?.getTracks().forEach((track) => track.stop());
  camera = $("preview").srcObject = null;
}

function end(title, text) {
  recording = null;
  closeCamera();
  notice(title, text);
  $("withdraw").hidden = over = true;
}

const welcome = guarded(async () => {
  await ask("state");
  if (newAddress() || !(state.clip || state.poor)) return goOn();
  const left = counted(state.left, "clip");
  const plan = !state.answered
    ? `You will watch ${left}.`
    : state.left
      ? `Welcome back. Your answers are saved, and you have ${left} left to watch.`
      : "Welcome back. Your answers are saved, but a recording did not work.";
  $("plan").textContent = `${plan} After each clip, you will be asked how it made you feel.`;
  $("points").replaceChildren(...state.consent.points.map((text) => element("li", {}, text)));
  $("consent").replaceChildren(...state.consent.paragraphs.map((text) => element("p", {}, text)));
  show("welcome");
});

const agree = guarded(async () => {
  notice("One moment", "");
  await tell("agree", { text: state.consent.digest });
  agreed = true;
  $("withdraw").hidden = false;
  await guarded(goOn, resume)();
}, welcome);

/** To whatever `state` says is next. */
async function goOn() {
  if (newAddress()) return location.replace(newAddress());
  if (!state.clip && !state.poor) return review();
  if (!agreed) return welcome();
  if (state.poor) return offerAgain(state.poor);
  await prepare({ clip: state.rest.due ? state.rest.clip : state.clip, viewing: 1 });
}

const resume = guarded(async () => {
  await ask("state");
  await goOn();
});

const tellAndGoOn = (action, { clip }) =>
  guarded(async () => {
    await tell(`clips/${clip}/${action}`);
    await goOn();
  }, resume);

const skip = () => tellAndGoOn("skip", turn)();

function offerAgain(poor) {
  const cause = FAULTS[poor.problem] ?? "Your face could not be seen well.";
  const again = guarded(() => {
    framed = waived = false;
    if (poor.problem === "stalled") closeCamera();
    return prepare({ ...poor, viewing: poor.viewing + 1 });
  }, resume);
  const [title, offer, label] = isRest(poor)
    ? ["The resting recording", "Would you try once more?", "Record it again"]
    : [
        `The recording of clip ${poor.number}`,
        "Your answer is saved. Would you watch the clip once more?",
        "Watch it again",
      ];
  $("count").textContent = "";
  notice(`${title} did not work`, `${cause} You did nothing wrong. ${offer}`, {
    [label]: again,
    "Go on without": tellAndGoOn("accept", poor),
  });
}

async function prepare(next) {
  turn = next;
  if (!camera?.active) {
    notice("Turning on the camera", "If the browser asks, please allow this page to use it.");
    const opened = await openCamera();
    closeCamera(); // a double click opens two, and the first would never be turned off
    camera = $("preview").srcObject = opened;
    if (over) return closeCamera();
  }
  const resting = isRest(turn);
  $("task").textContent = resting
    ? `First we record your face at rest. For ${counted(state.rest.seconds, "second")}, look ` +
      "at the cross and let your face relax. Blink as usual."
    : "Sit so that your whole face is in the picture and well lit. Then just watch as you " +
      "normally would.";
  $("play").textContent = resting ? "Start" : "Play the clip";
  $("no-rest").hidden = !resting;
  if (resting) $("count").textContent = "";
  else if (turn.number) $("count").textContent = `Clip ${turn.number} again`;
  const last = turn.viewing === 1 && state.answers.at(-1);
  $("last").replaceChildren(...(last ? [answerLine(last)] : []));
  show("ready");
  guide();
}

/** Say what to do about the picture, and hold the clip back while it is poor. */
function guide() {
  const say = (text, className) => {
    $("advice").className = className;
    if ($("advice").textContent !== text) $("advice").textContent = text;
  };
  let poorSince = null;
  say("Checking the picture…", "");
  $("play").disabled = !(framed || waived);
  $("anyway").hidden = $("restart").hidden = true;
  watchFraming($("preview"), section.signal, ({ problem, faces }) => {
    const wasPoor = poorSince !== null;
    poorSince = problem ? (poorSince ?? performance.now()) : null;
    if (problem && framed && !wasPoor) return; // one poor look may be a passing hand
    framed = !problem;
    const crowd = faces > 1 ? " Someone else seems to be in the picture too." : "";
    if (framed) say(`Good: your face is in view and well lit.${crowd}`, "good");
    else say(ADVICE[problem], "poor");
    $("play").disabled = !(framed || waived);
    $("anyway").hidden = framed || waived || performance.now() - poorSince < TRY_FIRST;
    $("restart").hidden = problem !== "stalled";
  });
}

function indicate(on) {
  $("recording").textContent = on ? "Recording" : "Loading…";
  $("recording").classList.toggle("on", on);
}

const watch = guarded(
  async () => {
    const resting = isRest(turn);
    $("cross").hidden = !resting;
    $("clip").hidden = resting;
    indicate(false);
    show("watch");
    const { signal } = section;
    const started = () => indicate(true);
    try {
      recording = await (resting
        ? recordFor(state.rest.seconds, camera, signal, started)
        : recordDuring($("clip"), `clips/${turn.clip}`, camera, signal, started));
    } catch (error) {
      if (signal.aborted) return;
      await ask("state"); // a server that is gone is not the clip's fault
      if (error.kind === "lost") closeCamera(); // it may be live, and yet give no frames
      throw error instanceof MediaProblem ? error : new MediaProblem("lost");
    }
    if (resting) return save({});
    question("How did you feel?", {}, save);
  },
  resume,
);

/** With an `earlier` answer, it is a correction. */
function question(title, earlier, onAnswer) {
  $("prompt").textContent = title;
  $("unchanged").hidden = !earlier.clip;
  $("question").querySelector(".stop").hidden = Boolean(earlier.clip);
  pose($("answer"), state, earlier);
  $("answer").onsubmit = (event) => {
    event.preventDefault();
    onAnswer(answerIn($("answer")));
  };
  show("question");
}

async function save(answer) {
  notice("Saving…", "The recording is being checked. This takes a moment.");
  try {
    await ask("state"); // the recording goes to no other program that has taken the port
    const query = { ...answer, viewing: turn.viewing, seconds: recording.seconds };
    await tell(`clips/${turn.clip}/answer`, query, recording.video);
  } catch (error) {
    // The recording is kept, so a server that is mended or restarted can still have it.
    const again = () => save(answer);
    const text = `${error.message} Please keep this page open, and ask the researcher.`;
    const [what, redo] = isRest(turn)
      ? ["The recording", "Record it again"]
      : ["Your answer", "Watch the clip again"];
    notice(`${what} is not saved yet`, text, { "Try again": again, [redo]: discard, Stop: stop });
    return error instanceof Unreachable && offerMove(again);
  }
  recording = null;
  if (!over) await guarded(goOn, resume)();
}

function answerLine(saved) {
  const correct = (answer) =>
    guarded(async () => {
      await tell(`clips/${saved.clip}/correct`, answer);
      await goOn();
    })();
  const onclick = () => question(`How did you feel during clip ${saved.number}?`, saved, correct);
  const ariaLabel = `Change the answer for clip ${saved.number}`;
  return element(
    "li",
    {},
    element("span", {}, `Clip ${saved.number}: `, element("b", {}, inWords(saved, state.scales))),
    element("button", { onclick, ariaLabel, className: "quiet" }, "Change"),
  );
}

function review() {
  closeCamera();
  $("answers").replaceChildren(...state.answers.map(answerLine));
  show("review");
}

async function finish() {
  await tell("finish").catch(() => {}); // all is saved, even if the server has ended
  const saved = state.answered ? "Your answers are saved, and the" : "The";
  end("Thank you", `${saved} camera is off. You can close this page.`);
}

function discard() {
  recording = null;
  resume();
}

function stop() {
  recording = null;
  closeCamera();
  const kept = state.saved
    ? "What you finished is saved. To have it deleted, choose Withdraw at the top"
    : "Nothing was recorded";
  notice("You have stopped", `The camera is off. ${kept}. Please tell the researcher.`, {
    "Go back": welcome,
  });
}

const withdraw = guarded(async () => {
  recording = null;
  closeCamera();
  notice("Deleting…", "This takes a moment.");
  const { whole } = await request("withdraw", { method: "POST" }).catch((error) => {
    error.message = `Your recordings are not deleted yet. ${error.message}`;
    throw error;
  });
  document.querySelector("header").hidden = true;
  const fate = whole
    ? "Your recordings and answers have been deleted"
    : "Some of your files could not be deleted, so please ask the researcher to delete them";
  end("You have withdrawn", `${fate}. The camera is off. You can close this page.`);
});

$("agree").onclick = agree;
$("play").onclick = watch;
$("anyway").onclick = () => {
  waived = true;
  watch();
};
$("restart").onclick = guarded(() => {
  closeCamera();
  return prepare(turn);
}, resume);
$("no-rest").onclick = skip;
$("unchanged").onclick = resume;
$("finish").onclick = finish;
$("withdraw").onclick = () => $("leaving").showModal();
$("stay").onclick = () => $("leaving").close();
$("leave").onclick = () => {
  $("leaving").close();
  withdraw();
};
$("address").oninput = () => $("address").setCustomValidity("");
for (const button of [$("decline"), ...document.querySelectorAll(".stop")]) button.onclick = stop;
addEventListener("beforeunload", (event) => recording && event.preventDefault());
setInterval(() => state && !state.left && !over && request("state").catch(() => {}), HEARTBEAT);
welcome();
