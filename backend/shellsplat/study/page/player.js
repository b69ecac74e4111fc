// Loads a clip whole, plays it once, and tells whether the participant could see all of it.

const CLIP_WIDTH = 1040;
const CLIP_HEIGHT = 440;
const SLOW_MS = 5000;
const video = document.querySelector("video");
let loading = new AbortController();
let playing = new AbortController();

// The visible width and height in CSS pixels, and the screen's pixels to each of those. Pinching changes all three.
function display() {
  const pinch = visualViewport.scale;
  return [Math.round(innerWidth / pinch), Math.round(innerHeight / pinch), Number((devicePixelRatio * pinch).toFixed(2))];
}

// What keeps the clips from being shown as intended, by the id of its warning.
function obstacles() {
  const [width, height, ratio] = display();
  return {
    small: width < CLIP_WIDTH || height < CLIP_HEIGHT,
    zoomed: ratio < 1,
    unplayable: !video.canPlayType('video/mp4; codecs="avc1.640028"'),
  };
}

// Calls `report` with "slow", "failed" or "loaded". A clip that is all in memory cannot stall when the network does.
async function loadClip(clip, report) {
  unloadClip();
  loading = new AbortController();
  const { signal } = loading;
  const timer = setTimeout(() => signal.aborted || report("slow"), SLOW_MS);
  const settle = (status) => {
    clearTimeout(timer);
    if (!signal.aborted) report(status);
  };
  video.addEventListener("canplaythrough", () => settle("loaded"), { signal });
  video.addEventListener("error", () => settle("failed"), { signal });
  try {
    const address = await localAddress(`clips/${clip}.mp4`, signal);
    signal.throwIfAborted();
    video.src = address;
    video.load();
  } catch {
    settle("failed");
  }
}

async function localAddress(address, signal) {
  if (location.protocol === "file:") return address; // which browsers do not let a page fetch
  const response = await fetch(address, { signal });
  if (!response.ok) throw new Error(response.statusText);
  return URL.createObjectURL(await response.blob());
}

// Calls `done` once: with true at the clip's end, or with false as soon as anything disturbs it.
function playClip(done) {
  playing = new AbortController();
  const { signal } = playing;
  const initial = display().join();
  const stop = () => {
    if (signal.aborted) return;
    const whole = video.ended && !document.hidden;
    unloadClip();
    done(whole);
  };
  const stopIfResized = () => display().join() === initial || stop();
  for (const type of ["ended", "pause", "error"]) video.addEventListener(type, stop, { signal });
  for (const type of ["blur", "pagehide"]) window.addEventListener(type, stop, { signal });
  for (const target of [window, visualViewport]) target.addEventListener("resize", stopIfResized, { signal });
  document.addEventListener("visibilitychange", stop, { signal });
  video.play().catch(stop);
}

function unloadClip() {
  loading.abort();
  playing.abort();
  const address = video.src;
  video.removeAttribute("src");
  video.load();
  URL.revokeObjectURL(address);
}
