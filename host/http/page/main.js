// Loads the view that the URL names, and refreshes it while the tab is visible.

/** @import { Cluster, ClusterList } from "./api.js" */
/** @import { PageState } from "./header-and-footer.js" */
/** @import { Route } from "./route.js" */
/** @import { LoadedView, View } from "./views/view-types.js" */
/** @import { Child } from "./virtual-dom.js" */
import { ApiError, NO_RESPONSE, REQUEST_TIMEOUT_MS, UnauthorizedError, UnreachableError, getJson } from "./api.js";
import { emptyState } from "./components/widgets.js";
import { printable } from "./format.js";
import { withHeaderAndFooter } from "./header-and-footer.js";
import { handleKeyDown } from "./keyboard-shortcuts.js";
import { currentRoute, linkTo, linkWithQuery, rememberList } from "./route.js";
import { resetScrollAndFocus, takeOverScrolling } from "./scrolling.js";
import { restoreTheme } from "./theme.js";
import { alertListView } from "./views/alert-list.js";
import { groupListView } from "./views/group-list.js";
import { groupView } from "./views/group.js";
import { pipelineView } from "./views/pipeline.js";
import { timelineView } from "./views/timeline.js";
import { topicListView } from "./views/topic-list.js";
import { topicView } from "./views/topic.js";
import { element, render } from "./virtual-dom.js";

const REFRESH_INTERVAL_MS = 2000;
const SEARCH_DEBOUNCE_MS = 150;
/** A response that takes longer than this is shown to be loading. */
const LOADING_TICK_MS = 700;

/** @type {Map<string, {list: View, item?: View}>} */
const VIEWS = new Map([
  ["groups", { list: groupListView, item: groupView }],
  ["topics", { list: topicListView, item: topicView }],
  ["alerts", { list: alertListView }],
  ["pipeline", { list: pipelineView }],
  ["timeline", { list: timelineView }],
]);

/** @type {{state: PageState, view: LoadedView} | null} */
let shown = null;
let currentRefresh = new AbortController();
let refreshTimer = 0;
/** Runs while a response is awaited. A click starts a new request, but does not start this timer again. */
let loadingTimer = 0;
/** @type {Array<() => void> | null} What to do once the results of the typed search are shown. `null` if they are. */
let afterSearchActions = null;

/** Keeps a response that is still in flight from overwriting newer state. */
function cancelRefresh() {
  currentRefresh.abort();
  clearTimeout(refreshTimer);
}

/** @param {string} link The current view's link with the new search text. */
function onSearch(link) {
  cancelRefresh();
  history.replaceState(null, "", link);
  refreshTimer = setTimeout(refresh, SEARCH_DEBOUNCE_MS);
  afterSearchActions = [];
}

/** @param {() => void} action */
function afterSearch(action) {
  if (afterSearchActions) afterSearchActions = [action];
  else action();
}

/** @param {Route} route */
function viewFor({ section, item }) {
  const views = VIEWS.get(section);
  return item ? views?.item : views?.list;
}

/**
 * Shows a message in place of a view's data.
 * @param {Route} route
 * @param {string} title
 * @param {...Child} detail
 * @returns {LoadedView}
 */
function messageView(route, title, ...detail) {
  const header = viewFor(route)?.header({ route, onSearch }) ?? [];
  return { title, content: [...header, element("section.card", {}, emptyState(title, ...detail))] };
}

/**
 * @param {Route} route
 * @param {ApiError} error
 */
function apiErrorView(route, { status, message, shard }) {
  const title = { 404: "Not found", 421: `This belongs to shard ${shard}`, 503: "Temporarily unavailable" }[status];
  const resetLink = status === 400 && element("a", { href: linkTo(route, route.section) }, "Start over");
  return messageView(route, title ?? "This link does not work", `${printable(message, 500)}. `, resetLink);
}

/**
 * @param {Route} route
 * @param {Cluster | null} cluster
 * @param {AbortSignal} signal
 * @returns {Promise<LoadedView>}
 */
async function loadView(route, cluster, signal) {
  const view = viewFor(route);
  if (!cluster) return messageView(route, "There is no such cluster", "Choose a cluster at the top of the page.");
  if (!view) return messageView(route, "There is no such view", "Choose a view at the top of the page.");

  /** @param {string} path */
  const get = (path) => getJson(`clusters/${cluster.path}/${path}`, signal);
  const context = { route, onSearch, cluster, get };
  if (view.worksWithoutSnapshot) return view.load(context);
  if (!cluster.snapshot) return messageView(route, "No current data");

  // A group can be megabytes of JSON, so a view is fetched again only for a new snapshot or a new URL.
  const cacheKey = `${cluster.snapshot.as_of} ${linkWithQuery(route, {})}`;
  if (shown?.view.cacheKey === cacheKey) return shown.view;
  return { ...(await view.load(context)), cacheKey };
}

/**
 * @param {PageState} state
 * @param {LoadedView} view
 */
function show(state, view) {
  const previousRoute = shown?.state.route;
  shown = { state, view };
  rememberList(state.route);
  document.title = `${view.title} · lagline`;
  render(document.body, withHeaderAndFooter(state, view.content));
  if (previousRoute) resetScrollAndFocus(previousRoute, state.route);
}

/** @returns {PageState} */
function stateBeforeResponse() {
  return {
    route: currentRoute(),
    clusterList: shown?.state.clusterList ?? null,
    cluster: shown?.state.cluster ?? null,
    receivedAt: shown?.state.receivedAt ?? 0,
    connectionError: null,
    needsPassword: false,
    isLoading: false,
    isPaused: document.hidden,
  };
}

/** Shows that a response is late, and in the end that lagline is not responding. */
function startLoadingTimer() {
  const began = performance.now();
  loadingTimer ||= setInterval(() => {
    const state = stateBeforeResponse();
    state.route.cluster ||= shown?.state.route.cluster ?? "";
    if (performance.now() - began >= REQUEST_TIMEOUT_MS) {
      show({ ...state, connectionError: NO_RESPONSE }, messageView(state.route, "No current data"));
    } else if (shown) {
      show({ ...shown.state, isLoading: !shown.state.connectionError }, shown.view);
    } else {
      show({ ...state, isLoading: true }, messageView(state.route, "Loading"));
    }
  }, LOADING_TICK_MS);
}

function stopLoadingTimer() {
  clearInterval(loadingTimer);
  loadingTimer = 0;
}

async function refresh() {
  cancelRefresh();
  startLoadingTimer();
  currentRefresh = new AbortController();
  const { signal } = currentRefresh;
  const state = stateBeforeResponse();
  const { route } = state;
  let view;
  try {
    /** @type {ClusterList} */
    const clusterList = await getJson("clusters", signal);
    state.clusterList = clusterList;
    state.receivedAt = performance.now();
    route.cluster ||= clusterList.clusters[0].path;
    state.cluster = clusterList.clusters.find((cluster) => cluster.path === route.cluster) ?? null;
    view = await loadView(route, state.cluster, signal);
  } catch (error) {
    if (error instanceof ApiError && state.clusterList) {
      view = apiErrorView(route, error);
    } else if (error instanceof ApiError || error instanceof UnreachableError || error instanceof UnauthorizedError) {
      state.needsPassword = error instanceof UnauthorizedError;
      state.connectionError = printable(error.message);
      view = messageView(route, "No current data");
    } else {
      reportError(error);
      view = messageView(route, "This view could not be shown", "If lagline was upgraded, reload the page.");
    }
  }
  if (signal.aborted) return;
  stopLoadingTimer();
  // Each further request would make the browser ask for the password again.
  if (!document.hidden && !state.needsPassword) refreshTimer = setTimeout(refresh, REFRESH_INTERVAL_MS);
  show(state, view);
  for (const action of afterSearchActions ?? []) action();
  afterSearchActions = null;
}

function pause() {
  cancelRefresh();
  stopLoadingTimer();
  // When the tab is visible again, the old values stay dimmed until fresh values arrive.
  if (shown) show({ ...shown.state, isPaused: true }, shown.view);
}

restoreTheme();
takeOverScrolling();
addEventListener("hashchange", refresh);
addEventListener("keydown", (event) => handleKeyDown(event, afterSearch));
document.addEventListener("visibilitychange", () => (document.hidden ? pause() : refresh()));
refresh();
