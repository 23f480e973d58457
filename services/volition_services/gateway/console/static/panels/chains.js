// Lays out a tree of causes: the longest chain runs straight down, and the others branch off it.

const keyOf = (cause) => `${cause.agent}/${cause.id}`;

/** Gives links, each a `cause` with its `branches`, which are chains too. No cause comes twice. */
export function chainsOf(tree) {
  // The API tells a cause in full where it is nearest the root, which may cut the longest chain.
  const full = new Map();
  (function index(cause) {
    if (!cause.repeat) full.set(keyOf(cause), cause);
    cause.causes.forEach(index);
  })(tree);
  const causesOf = (cause) => cause.causes.map((it) => full.get(keyOf(it)) ?? it);

  const depths = new Map();
  function depth(cause) {
    if (!depths.has(cause)) {
      depths.set(cause, 0);
      depths.set(cause, 1 + Math.max(0, ...causesOf(cause).map(depth)));
    }
    return depths.get(cause);
  }

  const placed = new Set();
  const isNew = (cause) => !placed.has(cause);
  function chain(cause) {
    placed.add(cause);
    const [next, ...others] = causesOf(cause).filter(isNew).sort((a, b) => depth(b) - depth(a));
    const rest = next ? chain(next) : [];
    return [{ cause, branches: others.flatMap((it) => (isNew(it) ? [chain(it)] : [])) }, ...rest];
  }
  return chain(tree);
}
