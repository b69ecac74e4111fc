// Participants' sessions: where they are kept, and their CSV files.
//
// A session is one object under its own key in the browser's storage:
//   participant  a random id
//   order        the clips' names
//   about        the form's values
//   answers      a row of ANSWER_COLUMNS for each trial
//   viewing      while a trial is open: "started", and "ended" if its clip played through
//   display      the window's width, height and pixel ratio at the start of that clip
//   askedAt      the time of its question
//   setAside     true once the next participant has taken over

const ANY_STUDY = "shellsplat-study-";
const THIS_STUDY = `${ANY_STUDY}${STUDY.id}`;
const ABOUT_COLUMNS = ["screen", "age", "gender"];
const ANSWER_COLUMNS = ["clip", "choice", "response_ms", "interrupted", "window_width", "window_height", "pixel_ratio"];

// What the browser refused to store, because site data is blocked or full. It lasts until the page is closed.
const unstored = new Map();

function shuffled(clips) {
  const draws = crypto.getRandomValues(new Uint32Array(clips.length));
  return clips.map((clip, index) => [draws[index], clip]).sort((a, b) => a[0] - b[0]).map(([, clip]) => clip);
}

// The result of `use(localStorage)`, or undefined if that throws.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function newSession() {
  const participant = `p${crypto.getRandomValues(new Uint32Array(1))[0]}`;
  const order = [...shuffled(STUDY.practice), ...shuffled(STUDY.main)];
  return { key: `${THIS_STUDY}-${participant}`, participant, order, answers: [] };
}

function isFinished(session) {
  return session.answers.length === session.order.length;
}

function isOfThisStudy(session) {
  return session.key.startsWith(THIS_STUDY);
}

// The page of 0.2.0 kept one session, under THIS_STUDY itself, with four columns in its answers. It stays under that key.
function migrated(session) {
  return { ...session, answers: session.answers.map((row) => ANSWER_COLUMNS.map((_, index) => row[index] ?? "")) };
}

function readSession(key) {
  return unstored.get(key) ?? withStorage((storage) => migrated({ ...JSON.parse(storage.getItem(key)), key }));
}

// This study's sessions, and the finished ones of any study that was published at the same address.
function allSessions() {
  const keys = new Set([...(withStorage(Object.keys) ?? []), ...unstored.keys()]);
  const sessions = [...keys].filter((key) => key.startsWith(ANY_STUDY)).sort().map(readSession);
  return sessions.filter((session) => session?.order && (isOfThisStudy(session) || isFinished(session)));
}

function storeSession(session) {
  unstored.set(session.key, session);
  withStorage((storage) => {
    storage.setItem(session.key, JSON.stringify(session));
    unstored.delete(session.key);
  });
}

function eraseSession(session) {
  unstored.delete(session.key);
  withStorage((storage) => storage.removeItem(session.key));
}

function storageWorks() {
  return unstored.size === 0 && withStorage((storage) => storage.length) !== undefined;
}

function csvCell(value) {
  const text = String(value ?? "");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function downloadSession(session) {
  const header = ["participant", ...ABOUT_COLUMNS, "trial", ...ANSWER_COLUMNS];
  const about = ABOUT_COLUMNS.map((name) => session.about[name]);
  const rows = session.answers.map((answer, index) => [session.participant, ...about, index + 1, ...answer]);
  const lines = [header, ...rows].map((row) => `${row.map(csvCell).join()}\r\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  link.download = `responses-${session.participant}.csv`;
  link.click();
}
