// Calls to the console's server, and what the pages share.

export const shared = { user: null, state: { cameras: {}, zones: [], rules: [] }, unsaved: false };
export const mayAct = () => shared.user.role === "operator";

export function query(values) {
  const text = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

export async function send(method, path, body) {
  const options = { method, signal: AbortSignal.timeout(120_000) };
  if (method !== "GET") {
    options.headers = { "Content-Type": "application/json" };
    options.body = JSON.stringify(body ?? {});
  }
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The console does not answer. What you see may be out of date.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  if (response.status === 401 && shared.user) dispatchEvent(new Event("signedout"));
  const message = answer?.error ?? `The console failed with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const get = (path, values = {}) => send("GET", path + query(values));

/** Repeats `work` for as long as `node` is on the page. */
export async function poll(node, everyMs, work, onError) {
  await null; // By then the caller has put it there.
  while (node.isConnected) {
    await work().catch(onError);
    await new Promise((resolve) => setTimeout(resolve, everyMs));
  }
}
