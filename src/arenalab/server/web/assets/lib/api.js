// Talks to the server. Every failure is thrown as { message, hint }, with the Lab's `code` if it has one.
const UNREACHABLE = {
  disconnected: true,
  message: "The server does not answer.",
  hint: "Start it again with `arenalab serve`. This page reconnects by itself.",
};
const SIGNED_OUT = {
  disconnected: true,
  message: "This page is signed out.",
  hint: "Run `arenalab token --link` in a terminal, and open the new link that it prints.",
};

export async function request(url, options, read = (response) => response.json()) {
  const unreachable = () => Promise.reject(UNREACHABLE);
  const response = await fetch(url, options).catch(unreachable);
  if (response.status === 401) throw SIGNED_OUT;
  const body = await (response.ok ? read(response) : response.json()).catch(unreachable);
  if (body.error) throw body.error;
  return body;
}

/** Run an operation to its end. While it takes its time, `onProgress` gets its job, with `job_id` and `progress`. */
export async function run(operation, parameters = {}, onProgress = () => {}) {
  const posted = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(parameters) };
  let body = await request(`/api/run/${operation}`, posted);
  while (body.job_id) {
    onProgress(body);
    body = await request(`/api/jobs/${body.job_id}`);
  }
  return body;
}

/** A job that has just ended cannot be cancelled, and its result then arrives as usual. */
export const cancel = (job) => request(`/api/jobs/${job.job_id}`, { method: "DELETE" }).catch(() => {});

/** Send files, and return the id that stands for them in one import or comparison. */
export async function upload(files, onProgress) {
  const { upload: id } = await request("/api/uploads", { method: "POST" });
  for (const [done, file] of files.entries()) {
    onProgress({ progress: { done, total: files.length > 1 ? files.length : 0, message: `Reading ${file.name}` } });
    await file.slice(0, 1).arrayBuffer().catch(() =>
      Promise.reject({ message: `${file.name} was changed or moved after you chose it.`, hint: "Choose it again." }));
    await request(`/api/uploads/${id}?${new URLSearchParams({ name: file.name })}`, { method: "PUT", body: file });
  }
  return id;
}
