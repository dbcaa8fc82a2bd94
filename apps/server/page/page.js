// Whatever a model or the server says goes into the page as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const conversation = [];
let work = null; // The AbortController of the reply or the transcript under way.
let canChat = false;
let canTranscribe = false;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// ---- Requests ----

let keyRequest = null;

function askForKey(problem) {
  keyRequest ??= new Promise((resolve) => {
    byId("key-problem").textContent = problem;
    byId("lock").onclose = () => keyRequest && byId("lock").showModal(); // Nothing works without it.
    byId("lock").showModal();
    byId("unlock").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("key", byId("key").value.trim());
      byId("key").value = "";
      keyRequest = null;
      byId("lock").close();
      resolve();
    };
  });
  return keyRequest;
}

async function request(path, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem("key");
    const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const response = await fetch(path, { ...options, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("the server cannot be reached");
    });
    if (response.ok) return response;
    if (response.status !== 401) throw new Error((await response.json()).error.message);
    await askForKey(key ? "That is not the key." : "");
  }
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = ""; ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("the server stopped in the middle of its answer");
    const events = (unread + value).split("\n\n");
    unread = events.pop();
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const event = JSON.parse(data);
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
}

// ---- Devices ----

function placementOf(model, devices) {
  const size = model.weight_bytes >= 1e9 ? `${(model.weight_bytes / 1e9).toFixed(2)} GB` : `${(model.weight_bytes / 1e6).toFixed(1)} MB`;
  const role = model.kind === "speech" ? "speech to text" : `${model.context_length.toLocaleString("en")} tokens of context`;
  // The list of devices has the reasons that hold for every model.
  const events = model.events.filter((event) => !devices.some((device) => device.reason === event.reason));
  return element("section", "card",
    element("h3", "", model.id),
    element("span", "badge chosen", model.device),
    element("p", "", model.reason),
    element("p", "faint", `${size} · ${role}`),
    ...events.map((event) => element("p", event.kind === "failover" ? "problem" : "faint",
      `${event.kind} ${event.device}`.trim() + `: ${event.reason}`)));
}

function deviceOf(device, models) {
  const isChosen = models.some((model) => model.device.split("+").includes(device.id));
  const verdict = isChosen ? "in use" : device.usable ? "usable" : "unusable";
  return element("section", "device",
    element("h3", "", device.id, element("span", isChosen ? "badge chosen" : "badge", verdict)),
    element("p", "faint", [device.name, device.reason].filter(Boolean).join(" · ")));
}

async function showDevices() {
  const { models, devices } = await (await request("devices")).json();
  byId("placements").replaceChildren(...models.map((model) => placementOf(model, devices)));
  byId("machine").replaceChildren(...devices.map((device) => deviceOf(device, models)));
  return models;
}

// ---- Turns ----

function showControls() {
  byId("stop").hidden = !work;
  byId("send").hidden = Boolean(work) || !canChat;
  byId("send").disabled = !canChat;
  byId("message").disabled = byId("message").hidden = !canChat;
  byId("choose").hidden = !canTranscribe;
  byId("choose").disabled = Boolean(work);
}

// Keeps the end in view, unless the reader has scrolled away from it.
const view = byId("scroller");
let follows = true;
let lastTop = 0;
view.onscroll = () => {
  follows = view.scrollHeight - view.scrollTop - view.clientHeight < 40 || (follows && view.scrollTop >= lastTop);
  lastTop = view.scrollTop;
};
new ResizeObserver(() => follows && view.scrollTo(0, view.scrollHeight)).observe(byId("turns"));

function addTurn(kind, ...children) {
  const turn = element("article", `turn ${kind}`, ...children);
  byId("turns").append(turn);
  follows = true;
  return turn;
}

// `fill` is given the signal to stop at, and returns the turn's footnote.
async function run(turn, fill) {
  work = new AbortController();
  turn.ariaBusy = "true";
  showControls();
  const footnote = await fill(work.signal).then(
    (note) => element("p", "faint", note),
    (error) => (error.name === "AbortError" ? element("p", "faint", "stopped") : element("p", "problem", error.message)));
  turn.append(footnote);
  turn.ariaBusy = "false";
  work = null;
  showControls();
  showDevices().catch(() => {}); // A GPU may have failed meanwhile. If the server has gone, the turn says so.
}

function footnoteOf(usage, finish, seconds) {
  const tokens = usage.completion_tokens;
  const parts = [`${tokens} ${tokens === 1 ? "token" : "tokens"}`];
  if (tokens > 1 && seconds > 0.05) parts.push(`${((tokens - 1) / seconds).toFixed(1)} tokens/s`);
  if (finish === "length") parts.push("cut short, as the context is full");
  return parts.join(" · ");
}

async function chat(content) {
  const question = { role: "user", content };
  addTurn("user", element("p", "text", content));
  const answer = element("p", "text", "");
  const thinking = element("p", "text", "");
  const thoughts = element("details", "faint", element("summary", "", "Thinking"), thinking);
  const turn = addTurn("assistant", answer);
  await run(turn, async (signal) => {
    const body = JSON.stringify({
      model: byId("language-model").value,
      messages: [...conversation, question],
      stream: true,
      stream_options: { include_usage: true },
    });
    const headers = { "Content-Type": "application/json" };
    let start, finish, usage;
    for await (const event of eventsOf(await request("v1/chat/completions", { method: "POST", headers, body, signal }))) {
      const { delta = {}, finish_reason } = event.choices[0] ?? {};
      start ??= performance.now();
      finish ??= finish_reason;
      usage = event.usage;
      if (delta.reasoning_content && !thoughts.isConnected) turn.prepend(thoughts);
      thinking.firstChild.appendData(delta.reasoning_content ?? "");
      answer.firstChild.appendData(delta.content ?? "");
    }
    return footnoteOf(usage, finish, (performance.now() - start) / 1000);
  });
  if (turn.isConnected && answer.textContent) conversation.push(question, { role: "assistant", content: answer.textContent });
}

async function transcribe(file) {
  const text = element("p", "text");
  await run(addTurn("transcript", element("h3", "", file.name), text), async (signal) => {
    if (!canTranscribe) throw new Error("this server has no Whisper model to transcribe with");
    const body = new FormData();
    body.set("model", byId("speech-model").value);
    body.set("stream", "true");
    body.set("file", file);
    const start = performance.now();
    for await (const event of eventsOf(await request("v1/audio/transcriptions", { method: "POST", body, signal }))) {
      text.append(event.delta ?? "");
    }
    return text.textContent ? `transcribed in ${((performance.now() - start) / 1000).toFixed(1)} s` : "no speech was found";
  });
}

async function transcribeEach(files) {
  for (const file of files) if (!work) await transcribe(file);
}

// ---- Controls ----

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  const content = byId("message").value.trim();
  if (!content || work) return;
  byId("message").value = "";
  chat(content);
};
byId("message").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
byId("stop").onclick = () => work?.abort();
byId("clear").onclick = () => {
  work?.abort();
  conversation.length = 0;
  byId("turns").replaceChildren();
  byId("message").focus();
};
byId("show-devices").onclick = ({ target }) => {
  target.ariaExpanded = byId("devices").classList.toggle("shown");
};
byId("choose").onclick = () => byId("recording").click();
byId("recording").onchange = ({ target }) => {
  transcribeEach([...target.files]);
  target.value = "";
};

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
document.ondragover = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = work ? "none" : "copy";
  byId("drop").hidden = Boolean(work);
};
byId("drop").ondragleave = () => (byId("drop").hidden = true);
document.ondrop = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  byId("drop").hidden = true;
  transcribeEach([...event.dataTransfer.files]);
};

try {
  const models = await showDevices();
  [canChat, canTranscribe] = ["language", "speech"].map((kind) => {
    const options = models.filter((model) => model.kind === kind).map((model) => new Option(model.id, model.id));
    byId(`${kind}-model`).append(...options);
    byId(`${kind}-model`).hidden = options.length < 2;
    return options.length > 0;
  });
  byId("welcome").textContent = !canTranscribe ? "Ask anything."
    : canChat ? "Ask anything, or drop a recording here to transcribe it." : "Drop a recording here to transcribe it.";
  showControls();
  byId("message").focus();
} catch (error) {
  byId("welcome").replaceChildren(element("span", "problem", error.message));
}
