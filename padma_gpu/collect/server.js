// Talking to the recording program. The page's own address holds the secret that it wants.

const UNREACHABLE = "The recording program is not answering.";
let base = new URL(".", location.href);

export class Unreachable extends Error {}

export async function request(path, options) {
  const reply = await fetch(new URL(path, base), options).catch(() => null);
  if (!reply) throw new Unreachable(UNREACHABLE);
  // Another program may have the port by now, and its words are not for the person.
  const isOurs = reply.headers.get("X-Padma") === "collect";
  if (!isOurs) throw new Unreachable(UNREACHABLE);
  if (reply.status === 403) throw new Unreachable(await reply.text());
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/** Go on with a program that was restarted on another port. Returns whether it is this person's. */
export function moveTo(typed) {
  const [, port, path] = typed.match(/(?:127\.0\.0\.1|localhost):(\d{1,5})(\/[0-9a-f]+)/) ?? [];
  if (`${path}/` !== base.pathname || port > 65535) return false;
  base = new URL(`http://127.0.0.1:${port}${path}/`);
  return true;
}

/** The page's new address, if the program has moved. */
export const newAddress = () => (base.origin === location.origin ? null : base.href);
