// What the page says when something is amiss.

/** A title and a text, by the `kind` of a MediaProblem. */
export const PROBLEMS = {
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

/** What to do about each problem of the picture. */
export const ADVICE = {
  dark: "It is too dark. Check that nothing covers the camera, and put a light in front of you.",
  bright: "Your face is too bright. Turn the light down, or away from you.",
  "no face": "Your face is not in the picture. Sit in front of the camera, and uncover its lens.",
  small: "You are too far away. Please move closer to the camera.",
  edge: "Part of your face is outside the picture. Move to the middle, or tilt the camera.",
  turned: "Your head is turned away from the camera. Please face it.",
  blurred: "The picture is blurred. Sit still for a moment, or wipe the lens.",
  covered: "Something seems to cover your mouth. If you can, please take it away.",
  stalled: "The camera's picture is frozen. Please restart the camera, or ask the researcher.",
  unchecked: "The picture cannot be checked: the recording program is not answering.",
};

/** What had gone wrong, by the same names. */
export const FAULTS = {
  dark: "The picture was too dark, or the camera was covered.",
  bright: "Your face was too brightly lit.",
  "no face": "Your face was out of the picture for much of the time.",
  small: "You were too far from the camera.",
  edge: "Part of your face was outside the picture.",
  turned: "Your head was turned away for most of the time.",
  blurred: "The picture was blurred.",
  covered: "Your mouth was covered for most of the time.",
  stalled: "The camera's picture froze.",
};

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
