// One timed choice.

/**
 * Call `show` at the start of a frame, and wait for one of `keys` ({action: letter}). The time is in seconds, from that
 * frame to the moment the key went down, both on the browser's monotonic clock. Held keys and earlier presses never count.
 */
export function timedChoice(keys, show) {
  return new Promise((resolve) => {
    requestAnimationFrame(() => {
      show();
      const onset = performance.now();
      addEventListener("keydown", function listen(event) {
        const action = Object.keys(keys).find((name) => isKey(event, keys[name]));
        if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
        event.preventDefault();
        if (event.repeat || event.timeStamp < onset) return;
        removeEventListener("keydown", listen);
        resolve({ action, rt: Math.round((event.timeStamp - onset) * 1000) / 1e6 });
      });
    });
  });
}

// A layout without Latin letters, such as Russian, is understood by the key's place.
function isKey(event, letter) {
  const typed = (event.key ?? "").toUpperCase();
  return typed === letter || (!/^[ -~]$/.test(typed) && event.code === `Key${letter}`);
}
