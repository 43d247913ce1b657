// Refreshes the page in place. Pages work without it.

const main = document.querySelector("main");
const edited = new Set();
document.addEventListener("input", (event) => event.target.form && edited.add(event.target.form));

const holdsTyping = (node) => [...edited].some((form) => node.contains(form));
const keyOf = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? node.getAttribute?.("data-key") ?? ""}`;

function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  if (edited.has(node)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  updateChildren(node, fresh);
}

// A child is matched by its id or data-key, or else by its order among those of its tag.
function updateChildren(parent, fresh) {
  const unmatched = Map.groupBy(parent.childNodes, keyOf);
  const children = [...fresh.childNodes].map((wanted) => {
    const known = unmatched.get(keyOf(wanted))?.shift();
    if (known) update(known, wanted);
    return known ?? wanted;
  });
  for (const gone of [...unmatched.values()].flat()) if (!holdsTyping(gone)) gone.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

async function refresh() {
  const response = await fetch(location.href, { redirect: "error", signal: AbortSignal.timeout(60_000) });
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!getSelection().isCollapsed) return;
  const focused = document.activeElement;
  updateChildren(main, fresh.querySelector("main"));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.title = fresh.title;
}

while (main.dataset.refresh) {
  await new Promise((resolve) => setTimeout(resolve, main.dataset.refresh * 1000));
  if (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
  document.getElementById("offline").hidden = await refresh().then(
    () => true,
    () => false,
  );
}
