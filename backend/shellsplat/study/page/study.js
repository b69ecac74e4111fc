// The whole session is one object, stored after every step, so a reload goes on where it was.
const STORAGE = `shellsplat-study-${STUDY.id}`;
const state = JSON.parse(localStorage.getItem(STORAGE)) ?? { answers: [] };
const find = (selector) => document.querySelector(selector);
const video = find("video");
let askedAt = 0;

function shuffled(clips) {
  const draws = crypto.getRandomValues(new Uint32Array(clips.length));
  return clips.map((clip, index) => [draws[index], clip]).sort((a, b) => a[0] - b[0]).map(([, clip]) => clip);
}

function show(name) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name;
  find("footer").hidden = !["consent", "finished"].includes(name);
}

function store(changes) {
  localStorage.setItem(STORAGE, JSON.stringify(Object.assign(state, changes)));
}

function advance(changes = {}) {
  store(changes);
  if (!state.participant) show("consent");
  else if (!state.about) show("about");
  else if (state.answers.length === state.order.length) show("finished");
  else if (state.viewing) ask();
  else prepare();
}

function prepare() {
  const done = state.answers.length;
  const practice = STUDY.practice.length;
  find("#place").textContent =
    done < practice ? `Practice ${done + 1} of ${practice}` : `Clip ${done - practice + 1} of ${STUDY.main.length}`;
  find("progress").value = done / state.order.length;
  find("#play").disabled = true;
  video.src = `clips/${state.order[done]}.mp4`;
  video.load();
  show("ready");
}

function ask() {
  video.removeAttribute("src");
  video.load();
  askedAt = performance.now();
  show("question");
}

function answer(choice) {
  const clip = state.order[state.answers.length];
  const row = [clip, choice, Math.round(performance.now() - askedAt), state.viewing === "ended" ? "no" : "yes"];
  advance({ answers: [...state.answers, row], viewing: null });
}

function save() {
  const header = "participant,screen,age,gender,trial,clip,choice,response_ms,interrupted";
  const { screen, age, gender } = state.about;
  const rows = state.answers.map((row, index) => [state.participant, screen, age, gender, index + 1, ...row].join());
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([[header, ...rows, ""].join("\r\n")], { type: "text/csv" }));
  link.download = `responses-${state.participant}.csv`;
  link.click();
  find("#next").hidden = false;
}

find("#agree").onclick = () =>
  advance({
    participant: `p${crypto.getRandomValues(new Uint32Array(1))[0]}`,
    order: [...shuffled(STUDY.practice), ...shuffled(STUDY.main)],
  });
find("form").onsubmit = (event) => {
  event.preventDefault();
  advance({ about: Object.fromEntries(new FormData(event.target)) });
};
find("#play").onclick = async () => {
  const narrow = document.documentElement.clientWidth < 1040;
  find("#problem").textContent = narrow ? "The clips need a window at least 1040 pixels wide." : "";
  if (narrow) return;
  await video.play();
  store({ viewing: "started" });
  show("viewing");
};
video.oncanplaythrough = () => (find("#play").disabled = false);
video.onended = () => advance({ viewing: "ended" });
video.onerror = () => (find("#problem").textContent = "The clip did not load. Reload the page to go on.");
for (const side of ["left", "right"]) find(`#${side}`).onclick = () => answer(side);
find("#save").onclick = save;
find("#next").onclick = () => {
  if (!confirm("Erase these answers from this browser and start again?")) return;
  localStorage.removeItem(STORAGE);
  location.reload();
};
addEventListener("storage", () => location.reload()); // another tab has moved on
advance();
