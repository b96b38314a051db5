// Loads the view that the URL names, and keeps it current.

/** @import { Cluster, Overview } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Situation } from "./frame.js" */
/** @import { Place } from "./place.js" */
import { alertsView } from "./alerts.js";
import { Refusal, Unreachable, ask } from "./api.js";
import { draw, element } from "./dom.js";
import { legible } from "./format.js";
import { focusHeading, frame } from "./frame.js";
import { groupView } from "./group.js";
import { groupsView } from "./groups.js";
import { handleKey } from "./keys.js";
import { emptyState } from "./parts.js";
import { pipelineView } from "./pipeline.js";
import { currentPlace, linkTo, linkWith } from "./place.js";
import { restoreTheme } from "./theme.js";
import { topicView, topicsView } from "./topics.js";

/** @typedef {{place: Place, retype: (link: string) => void}} Context */
/** @typedef {Context & {cluster: Cluster, ask: (path: string) => Promise<any>}} Source */
/** @typedef {{title: string, content: Child[], loadedFor?: string}} Screen */
/**
 * `head` is what stays when there are no figures to show.
 * @typedef {{head: (context: Context) => Child[], load: (source: Source) => Promise<Screen>, worksWhenStale?: boolean}} View
 */

const REFRESH_MS = 2000;
const TYPING_PAUSE_MS = 150;

/** @type {Map<string, {list: View, one?: View}>} */
const VIEWS = new Map([
  ["groups", { list: groupsView, one: groupView }],
  ["topics", { list: topicsView, one: topicView }],
  ["alerts", { list: alertsView }],
  ["pipeline", { list: pipelineView }],
]);

/** @type {{situation: Situation, screen: Screen} | null} */
let shown = null;
let pending = new AbortController();
let timer = 0;

/** An answer that is under way must not overwrite what happened since. */
function cancel() {
  pending.abort();
  clearTimeout(timer);
}

/** @param {string} link */
function retype(link) {
  cancel();
  history.replaceState(null, "", link);
  timer = setTimeout(refresh, TYPING_PAUSE_MS);
}

/** @param {Place} place */
function viewAt({ section, item }) {
  return VIEWS.get(section)?.[item ? "one" : "list"];
}

/**
 * @param {Place} place
 * @param {string} title
 * @param {...Child} detail
 * @returns {Screen}
 */
function withoutFigures(place, title, ...detail) {
  const head = viewAt(place)?.head({ place, retype }) ?? [];
  return { title, content: [...head, element("section.card", {}, emptyState(title, ...detail))] };
}

/**
 * @param {Place} place
 * @param {Refusal} refusal
 */
function refused(place, { status, message, shard }) {
  const title = { 404: "Not found", 421: `Shard ${shard} has this`, 503: "Not known at present" }[status];
  const retry = status === 400 && element("a", { href: linkTo(place, place.section) }, "Start over");
  return withoutFigures(place, title ?? "This link does not work", `${legible(message, 500)}. `, retry);
}

/**
 * @param {Place} place
 * @param {Cluster | null} cluster
 * @param {AbortSignal} signal
 * @returns {Promise<Screen>}
 */
async function load(place, cluster, signal) {
  const view = viewAt(place);
  if (!cluster) return withoutFigures(place, "There is no such cluster", "Choose one at the top.");
  if (!view) return withoutFigures(place, "There is no such view", "Choose one at the top.");
  const source = {
    place,
    retype,
    cluster,
    ask: (/** @type {string} */ path) => ask(`clusters/${cluster.path}/${path}`, signal),
  };
  if (view.worksWhenStale) return view.load(source);
  if (!cluster.snapshot) return withoutFigures(place, "No current figures");
  // A large group is not fetched again until there is a new snapshot.
  const loadedFor = `${cluster.snapshot.as_of} ${linkWith(place, {})}`;
  return shown?.screen.loadedFor === loadedFor ? shown.screen : { ...(await view.load(source)), loadedFor };
}

/**
 * @param {Situation} situation
 * @param {Screen} screen
 */
function show(situation, screen) {
  const [before, now] = [shown?.situation.place, situation.place];
  const hasMoved = before && linkTo(before, before.section, before.item) !== linkTo(now, now.section, now.item);
  const hasTurnedPage = before && !now.item && before.query.get("offset") !== now.query.get("offset");
  shown = { situation, screen };
  document.title = `${screen.title} · lagline`;
  draw(document.body, frame(situation, screen.content));
  if (hasMoved || hasTurnedPage) scrollTo(0, history.state?.scroll ?? 0);
  if (hasMoved && !document.activeElement?.matches("select")) focusHeading();
}

async function refresh() {
  cancel();
  const { signal } = (pending = new AbortController());
  const place = currentPlace();
  const { overview = null, cluster = null } = shown?.situation ?? {};
  /** @type {Situation} */
  const situation = { place, overview, cluster, unreachable: null, isPaused: document.hidden };
  let screen;
  try {
    const { clusters } = (situation.overview = /** @type {Overview} */ (await ask("clusters", signal)));
    place.cluster ||= clusters[0].path;
    situation.cluster = clusters.find(({ path }) => path === place.cluster) ?? null;
    screen = await load(place, situation.cluster, signal);
  } catch (error) {
    if (error instanceof Refusal && situation.overview) {
      screen = refused(place, error);
    } else if (error instanceof Refusal || error instanceof Unreachable) {
      situation.unreachable = legible(error.message);
      screen = withoutFigures(place, "No current figures");
    } else {
      reportError(error);
      screen = withoutFigures(place, "This view could not be drawn", "If lagline was upgraded, reload the page.");
    }
  }
  if (signal.aborted) return;
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
  show(situation, screen);
}

function pause() {
  cancel();
  // The figures stay dimmed until fresh ones have come.
  if (shown) show({ ...shown.situation, isPaused: true }, shown.screen);
}

restoreTheme();
// A view is not there yet when the browser would scroll it.
history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ scroll: scrollY }, ""));
addEventListener("hashchange", refresh);
addEventListener("keydown", handleKey);
document.addEventListener("visibilitychange", () => (document.hidden ? pause() : refresh()));
refresh();
