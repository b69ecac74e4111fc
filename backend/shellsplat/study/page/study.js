// The screens, and the way from one to the next. The session is stored after every step.

const STATUS = {
  loading: "Loading the clip.",
  slow: "The clip is slow to load. You can wait, or try again.",
  failed: "The clip did not load. Check your connection and try again; your answers are kept.",
  loaded: "The clip plays once. Compare the two figures while it does.",
};
const ARROW_KEYS = { ArrowLeft: "left", ArrowRight: "right" };
const SCREENS_THAT_WARN = ["consent", "about", "ready", "paused"];
const find = (selector) => document.querySelector(selector);
const findAll = (selector) => document.querySelectorAll(selector);
let session = null;
let shown = "loading"; // the id of the screen
let clipStatus = "loading";
let afterKeeping = start; // where "Keep them" leads

function show(name) {
  if (name !== "viewing") unloadClip();
  shown = name;
  for (const section of findAll("section")) section.hidden = section.id !== name;
  for (const link of findAll("[data-screens]")) link.hidden = !link.dataset.screens.split(" ").includes(name);
  for (const label of findAll(".participant")) label.textContent = session?.participant ?? "";
  find("footer").hidden = false;
  find("#list").hidden ||= allSessions().length === 0;
  find("form").reset();
  // A heading takes the focus, so that a second Enter neither consents nor answers.
  find(`#${name} h1`)?.setAttribute("tabindex", -1);
  find(`#${name} h1`)?.focus();
  scrollTo(0, 0);
  refresh();
}

// Updates the warnings, and the buttons that wait for them or for the clip.
function refresh() {
  const warnings = { ...obstacles(), unstored: !storageWorks() };
  for (const [id, applies] of Object.entries(warnings)) {
    find(`#${id}`).hidden = !(applies && SCREENS_THAT_WARN.includes(shown));
  }
  const [width, height] = display();
  const blocked = Object.values(obstacles()).includes(true);
  find("#window").textContent = `${width} by ${height}`;
  find("#problem").textContent = STATUS[clipStatus];
  find("#agree").disabled = blocked;
  find("#play").disabled = blocked || clipStatus !== "loaded";
  find("#retry").hidden = !["slow", "failed"].includes(clipStatus);
  if (shown === "ready" && !find("footer").contains(document.activeElement)) {
    find(find("#retry").hidden ? "#play" : "#retry").focus();
  }
}

// Whoever opens the page may not be the one who left it, so a session never goes on unasked.
function start() {
  session = allSessions().find((each) => isOfThisStudy(each) && !each.setAside) ?? null;
  if (!session) show("consent");
  else if (isFinished(session)) show("finished");
  else pause();
}

function store(changes) {
  storeSession(Object.assign(session, changes));
}

function advance(changes = {}) {
  store(changes);
  if (!session.about) show("about");
  else if (isFinished(session)) show("finished");
  else if (session.viewing) ask();
  else prepare();
}

function pause() {
  find("#answered").textContent = `${session.answers.length} of ${session.order.length}`;
  show("paused");
}

function setAside() {
  store({ setAside: true });
  start();
}

function prepare() {
  const done = session.answers.length;
  const practice = STUDY.practice.length;
  find("#place").textContent =
    done < practice ? `Practice ${done + 1} of ${practice}` : `Clip ${done - practice + 1} of ${STUDY.main.length}`;
  find("progress").value = done / session.order.length;
  clipStatus = "loading";
  show("ready");
  loadClip(session.order[done], (status) => {
    clipStatus = status;
    refresh();
  });
}

function play() {
  store({ viewing: "started", display: display() });
  show("viewing");
  playClip((whole) => advance(whole ? { viewing: "ended" } : {}));
}

function ask() {
  store({ askedAt: session.askedAt ?? Date.now() });
  find("#interrupted").hidden = session.viewing === "ended";
  show("question");
}

function answer(choice) {
  const clip = session.order[session.answers.length];
  const interrupted = session.viewing === "ended" ? "no" : "yes";
  const row = [clip, choice, Date.now() - session.askedAt, interrupted, ...(session.display ?? ["", "", ""])];
  advance({ answers: [...session.answers, row], viewing: null, display: null, askedAt: null });
}

function confirmErasing(otherwise) {
  afterKeeping = otherwise;
  show("withdrawing");
}

function list() {
  session = null;
  find("table").replaceChildren();
  for (const each of allSessions()) {
    const progress = isFinished(each) ? "finished" : `${each.answers.length} of ${each.order.length}`;
    const row = find("table").insertRow();
    row.insertCell().textContent = each.participant;
    row.insertCell().textContent = isOfThisStudy(each) ? progress : "another study";
    row.insertCell().append(
      isFinished(each) ? rowButton("Save", each, downloadSession) : rowButton("Go on", each, reopen),
      rowButton("Erase", each, () => {
        session = each;
        confirmErasing(list);
      }),
    );
  }
  show("sessions");
}

function rowButton(text, owner, action) {
  const button = document.createElement("button");
  button.className = "link";
  button.textContent = text;
  button.ariaLabel = `${text}: ${owner.participant}`;
  button.onclick = () => action(owner);
  return button;
}

function reopen(chosen) {
  session = chosen;
  store({ setAside: false });
  pause();
}

find("#agree").onclick = () => {
  session = newSession();
  advance();
};
find("#decline").onclick = () => show("declined");
find("form").onsubmit = (event) => {
  event.preventDefault();
  advance({ about: Object.fromEntries(new FormData(event.target)) });
};
find("#play").onclick = play;
find("#retry").onclick = prepare;
for (const side of Object.values(ARROW_KEYS)) find(`#${side}`).onclick = () => answer(side);
find("#pause").onclick = pause;
find("#resume").onclick = () => advance();
find("#new").onclick = setAside;
find("#save").onclick = () => downloadSession(session);
find("#next").onclick = setAside;
find("#withdraw").onclick = () => confirmErasing(shown === "paused" ? pause : advance);
find("#keep").onclick = () => afterKeeping();
find("#erase").onclick = () => {
  eraseSession(session);
  session = null;
  show("withdrawn");
};
find("#list").onclick = list;
for (const button of findAll(".restart")) button.onclick = start;

// The second click of a double click, or a key that is held down, would land on the next screen.
function ignoreSecondClick(event) {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}
for (const type of ["mousedown", "click"]) addEventListener(type, ignoreSecondClick, { capture: true });
addEventListener("keydown", (event) => {
  const modified = event.altKey || event.ctrlKey || event.metaKey;
  if (event.repeat && ["Enter", " "].includes(event.key)) event.preventDefault();
  if (shown === "question" && event.key in ARROW_KEYS && !event.repeat && !modified) answer(ARROW_KEYS[event.key]);
});

for (const target of [window, visualViewport]) target.addEventListener("resize", refresh);
addEventListener("online", () => shown === "ready" && clipStatus === "failed" && prepare());
addEventListener("pageshow", (event) => event.persisted && start()); // Back or Forward has brought the page back
addEventListener("storage", (event) => {
  // Another tab has moved on.
  if (event.key === null || event.key.startsWith(THIS_STUDY)) start();
});
addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());
start();
