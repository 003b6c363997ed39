// The places of one level, at one setting of the slider.

// Each counted row is in exactly one entry: its place's, or the rest of the nearest wider one, or `elsewhere`.
function fold(places, totals, level, step, fewest) {
  const isListed = (place) => place.level <= level && step < place.n.length;
  const countsOf = (place) => ({ n: place.n[step], right: place.right?.[step] ?? 0 });
  const left = places.map((place) => isListed(place) && countsOf(place));
  const elsewhere = countsOf(totals);
  const entries = [];
  for (let at = places.length - 1; at >= 0; at--) {
    const place = places[at];
    if (!left[at]) continue;
    const isRest = place.level < level;
    if (left[at].n < fewest) continue;
    const wider = [];
    for (let parent = place.parent; parent >= 0; parent = places[parent].parent) wider.push(parent);
    for (const counts of [...wider.map((parent) => left[parent]), elsewhere]) {
      counts.n -= left[at].n;
      counts.right -= left[at].right;
    }
    entries.push({ ...place, ...left[at], isRest, wider: wider.map((parent) => places[parent].name) });
  }
  entries.sort((one, other) => one.isRest - other.isRest || other.n - one.n || one.name.localeCompare(other.name));
  return { entries, elsewhere };
}

const nameOf = (entry) => (entry.isRest ? `Rest of ${entry.name}` : entry.name);
