// The form that follows a clip: one affect, and a number on each scale.

export const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

const MOST_BUTTONS = 11; // a longer scale is a slider

function option(name, value, checked) {
  const input = element("input", { type: "radio", name, value, checked });
  return element("label", {}, input, element("span", { textContent: value }));
}

/** It has no name, and so gives no answer, until it is moved or pressed. */
function slider(name, { low, high, question }, given) {
  const input = element("input", { type: "range", min: low, max: high, ariaLabel: question });
  const shown = element("output", { textContent: "Not answered yet" });
  const choose = () => {
    input.name = name;
    shown.textContent = input.value;
  };
  input.value = given || Math.round((low + high) / 2);
  input.oninput = input.onclick = choose;
  if (given) choose();
  return element("div", { className: "slider" }, shown, input);
}

function scaleField(scale, given = "") {
  const name = `scale:${scale.name}`;
  const points = Array.from({ length: scale.high - scale.low + 1 }, (_, n) => `${scale.low + n}`);
  const buttons = () => points.map((value) => option(name, value, value === given));
  const ends = [scale.low_label, scale.high_label];
  return element(
    "fieldset",
    {},
    element("legend", { textContent: scale.question }),
    points.length > MOST_BUTTONS
      ? slider(name, scale, given)
      : element("div", { className: "points" }, ...buttons()),
    element("div", { className: "ends" }, ...ends.map((text) => element("span", {}, text))),
  );
}

/** Fill in the form for `state`, with an `earlier` answer already chosen. */
export function pose(form, { choices, scales }, earlier = {}) {
  const options = choices.map((value) => option("choice", value, value === earlier.choice));
  form.querySelector("#choices").replaceChildren(...options);
  const fields = scales.map((scale, n) => scaleField(scale, earlier.ratings?.[n]));
  form.querySelector("#scales").replaceChildren(...fields);
  const refresh = () => {
    form.querySelector("#save").disabled = [...new FormData(form)].length <= scales.length;
  };
  form.oninput = form.onclick = refresh;
  refresh();
}

export const answerIn = (form) => Object.fromEntries(new FormData(form));

/** A saved answer in a few words. */
export function inWords({ choice, ratings }, scales) {
  const rated = scales.map(({ name }, n) => ratings[n] && `${name} ${ratings[n]}`);
  return [choice, ...rated].filter(Boolean).join(", ");
}
