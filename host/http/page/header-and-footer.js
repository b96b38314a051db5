// Wraps every view in the page's header, warning banner and footer.

/** @import { Cluster, ClusterList } from "./api.js" */
/** @import { Route } from "./route.js" */
/** @import { Child } from "./virtual-dom.js" */
import { icon } from "./components/icons.js";
import { callout, muted } from "./components/widgets.js";
import { count, countWithNoun, duration, printable } from "./format.js";
import { linkTo, linkToList } from "./route.js";
import { switchTheme } from "./theme.js";
import { element } from "./virtual-dom.js";

/**
 * While lagline is unreachable or refreshing is paused, `clusterList` and `cluster` are from the last response.
 * @typedef {object} PageState
 * @property {Route} route
 * @property {ClusterList | null} clusterList
 * @property {Cluster | null} cluster
 * @property {string | null} connectionError Why the last request to lagline failed.
 * @property {boolean} needsPassword Whether that is because lagline no longer accepts the browser's credentials.
 * @property {number} receivedAt When `clusterList` arrived, by `performance.now()`.
 * @property {boolean} isLoading Whether a response is overdue.
 * @property {boolean} isPaused Whether refreshing is paused because the tab is hidden.
 */

const SECTION_TITLES = {
  groups: "Groups",
  topics: "Topics",
  alerts: "Alerts",
  pipeline: "Pipeline",
  timeline: "Timeline",
};

/**
 * @param {number} value
 * @param {string} screenReaderText
 */
function counter(value, screenReaderText) {
  if (value === 0) return null;
  return element("span.counter", {}, count(value), element("span.visually-hidden", {}, ` ${screenReaderText}`));
}

/**
 * @param {PageState} state
 * @param {string} section
 */
function tabCounter({ cluster, connectionError }, section) {
  if (!cluster || connectionError) return null;
  if (section === "alerts") return counter(cluster.firing_alerts, "firing");
  if (section === "pipeline") {
    const failingPlugins = cluster.plugins.filter((plugin) => plugin.error !== null);
    const failingOutputs = cluster.outputs.filter((output) => output.failing);
    return counter(cluster.troubles.length + failingPlugins.length + failingOutputs.length, "failing");
  }
  return null;
}

/** @param {PageState} state */
function tabs(state) {
  const { route } = state;
  const links = Object.entries(SECTION_TITLES).map(([section, title]) => {
    const href = linkToList(route, section);
    const props = { key: section, href, "aria-current": section === route.section && "page" };
    return element("a", props, title, tabCounter(state, section));
  });
  return element("nav.tabs", { "aria-label": "Views" }, links);
}

/** @param {PageState} state */
function clusterSelector({ route, clusterList, cluster }) {
  const clusters = clusterList?.clusters ?? [];
  if (clusters.length === 0) return null;
  if (cluster && clusters.length === 1) {
    return cluster.name === "default" ? null : element("span.cluster", {}, printable(cluster.name, 40));
  }
  const options = clusters.map(({ path, name, stale }) =>
    element("option", { key: path, value: path }, `${printable(name, 40)}${stale ? " (stale)" : ""}`),
  );
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => location.assign(linkTo({ cluster: target.value }, route.section));
  return element("select", { "aria-label": "Cluster", value: route.cluster, onchange }, options);
}

/** @param {PageState} state */
function shardLabel({ cluster }) {
  if (!cluster?.shard) return null;
  const { index, count } = cluster.shard;
  return element("span.cluster", { title: "This page shows only this shard's groups" }, `Shard ${index} of ${count}`);
}

/** @param {PageState} state */
function freshness({ cluster, connectionError, needsPassword, receivedAt, isLoading, isPaused }) {
  if (needsPassword) return element("span.freshness.bad", {}, icon("warning"), "Signed out");
  if (connectionError) return element("span.freshness.bad", {}, icon("warning"), "Offline");
  if (isPaused) return element("span.freshness.plain", {}, icon("pause"), "Paused");
  if (!cluster) return null;
  if (cluster.stale) return element("span.freshness.bad", {}, icon("warning"), "Stale");
  const sinceResponse = (performance.now() - receivedAt) / 1000;
  const age = duration(cluster.age_seconds === null ? null : Math.round(cluster.age_seconds + sinceResponse));
  const text = isLoading ? `Loading, data ${age} old` : `Data ${age} old`;
  return element("span.freshness", { class: cluster.up && !isLoading ? "good" : "warn" }, icon("clock"), muted(text));
}

/** @param {PageState} state */
function header(state) {
  const skipButton = element("button.skip.button", { type: "button", onclick: focusHeading }, "Skip to the content");
  const logo = element("img", { src: "page/icon.svg", alt: "" });
  const themeProps = { type: "button", "aria-label": "Switch between light and dark", onclick: switchTheme };
  const topBar = element(
    "div.top",
    {},
    element("a.brand", { href: linkTo(state.route, "groups") }, logo, "lagline"),
    tabs(state),
    clusterSelector(state),
    shardLabel(state),
    freshness(state),
    element("button.theme", themeProps, icon("moon")),
  );
  return element("header", {}, skipButton, topBar);
}

/**
 * @param {Cluster} cluster
 * @param {Child} pipelineLink
 */
function noSnapshotBanner({ age_seconds: age, troubles: errors }, pipelineLink) {
  const title = age === null ? "There is no data yet" : "The data is stale";
  // Screen readers announce a banner whenever its text changes, so the ever-changing age is hidden from them.
  const ageText =
    age !== null && element("span", { "aria-hidden": "true" }, `The last snapshot is ${duration(age)} old. `);
  const lastError = errors.length > 0 && `Last error: ${printable(errors[0])}. `;
  const effect = "No values are shown until there is a fresh snapshot. ";
  return callout("bad", "warning", title, ageText, effect, lastError, pipelineLink);
}

/** @param {PageState} state */
function banner({ route, cluster, connectionError, needsPassword }) {
  if (needsPassword) {
    // The browser asks for the password when it loads the page.
    const button = element("button.button", { type: "button", onclick: () => location.reload() }, "Enter the password");
    return callout("bad", "warning", "lagline needs a password", `${connectionError} `, button);
  }
  if (connectionError) {
    const detail = `${connectionError} No values are shown until lagline responds. The page keeps retrying.`;
    return callout("bad", "warning", "lagline is not responding", detail);
  }
  if (!cluster) return null;

  const { snapshot } = cluster;
  const pipelineLink =
    route.section !== "pipeline" && element("a", { href: linkTo(route, "pipeline") }, "See the pipeline");
  if (!snapshot) return noSnapshotBanner(cluster, pipelineLink);
  if (!cluster.up) {
    const detail = "These values are from the last snapshot. ";
    return callout("warn", "warning", "Kafka is not responding", detail, pipelineLink);
  }

  const gaps = [];
  if (!snapshot.listing_complete) gaps.push("Some groups may be missing. ");
  if (snapshot.unknown_groups > 0) gaps.push(`${countWithNoun(snapshot.unknown_groups, "group")} could not be read. `);
  if (gaps.length === 0) return null;
  return callout("warn", "question", "The data is incomplete", gaps, pipelineLink);
}

/**
 * @param {string[]} keys
 * @param {string} effect
 */
function shortcutHint(keys, effect) {
  const keyCaps = keys.map((key) => element("kbd", {}, key));
  return element("span", {}, keyCaps, effect);
}

/** @param {PageState} state */
function footer({ clusterList }) {
  const hints = [
    shortcutHint(["/"], "search"),
    shortcutHint(["j", "k"], "rows"),
    shortcutHint(["1", "2", "3", "4", "5"], "views"),
  ];
  return element(
    "footer",
    {},
    element("span", {}, `lagline ${clusterList?.version ?? ""}`),
    element("a", { href: "api/v1/openapi.json" }, "API"),
    element("span.hints", {}, hints),
  );
}

/**
 * @param {PageState} state
 * @param {Child[]} content
 */
export function withHeaderAndFooter(state, content) {
  const { route, isPaused, isLoading } = state;
  const bannerArea = element("div.banner", { role: "alert" }, banner(state));
  const view = element("div.view", { key: `${route.cluster}/${route.section}/${route.item}` }, content);
  const mainProps = { class: (isPaused || isLoading) && "outdated", "aria-busy": isLoading && "true" };
  return [header(state), element("main", mainProps, bannerArea, view), footer(state)];
}

export function focusHeading() {
  document.querySelector("h1")?.focus({ preventScroll: true });
}
